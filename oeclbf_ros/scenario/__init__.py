"""Scenario files: their schema, reading, checks and generators."""
