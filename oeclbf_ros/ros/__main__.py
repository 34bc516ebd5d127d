"""Runs one of the graph's processes:  python -m oeclbf_ros.ros MODULE NAMESPACE..."""

import importlib
import signal
import sys

# Until a node takes the signal over, Ctrl-C simply ends it: a slow import could swallow it.
signal.signal(signal.SIGINT, signal.SIG_DFL)
importlib.import_module(f"oeclbf_ros.ros.{sys.argv.pop(1)}").main()
