"""Crazyflies over a Crazyradio, through cflib, which is an optional extra under the GPL."""
