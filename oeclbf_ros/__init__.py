"""Safe flight for Crazyflie swarms in unknown space. docs/library.md shows how to use these."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oeclbf_ros.bags.reader import BagReader
    from oeclbf_ros.bags.replay import Replay
    from oeclbf_ros.core.controller import Controller
    from oeclbf_ros.core.interface import Mode, Observation, Report, Scan, Setpoint, Step, Velocity
    from oeclbf_ros.core.safety.filter import SafetyFilter
    from oeclbf_ros.errors import InputError
    from oeclbf_ros.scenario.reading import load_scenario, parse_scenario
    from oeclbf_ros.settings import Settings
    from oeclbf_ros.sim.flight import Simulation, simulate

__version__ = "0.2.0"
__all__ = [
    "BagReader",
    "Controller",
    "InputError",
    "Mode",
    "Observation",
    "Replay",
    "Report",
    "SafetyFilter",
    "Scan",
    "Setpoint",
    "Settings",
    "Simulation",
    "Step",
    "Velocity",
    "load_scenario",
    "parse_scenario",
    "simulate",
]
_HOMES = {
    "BagReader": "bags.reader",
    "Replay": "bags.replay",
    "parse_scenario": "scenario.reading",
    "simulate": "sim.flight",
    "Controller": "core.controller",
    "InputError": "errors",
    "SafetyFilter": "core.safety.filter",
    "Settings": "settings",
    "Simulation": "sim.flight",
    "load_scenario": "scenario.reading",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `oeclbf --help` does not wait for Numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = _HOMES.get(name, "core.interface")
    return getattr(importlib.import_module(f"{__name__}.{home}"), name)
