"""Watching a flight: the live page, what it and RViz draw, and the report."""
