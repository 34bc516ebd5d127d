"""The backend for Crazyswarm2's cpp, cflib and sim servers."""
