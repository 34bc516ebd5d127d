"""The `oeclbf` command."""
