"""Safe flight for Crazyflie swarms in unknown space. docs/library.md shows how to use these."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oeclbf_ros.core.controller import Controller
    from oeclbf_ros.core.interface import Mode, Observation, Report, Scan, Setpoint, Step
    from oeclbf_ros.core.safety.filter import SafetyFilter
    from oeclbf_ros.errors import InputError
    from oeclbf_ros.scenario.reading import load_scenario
    from oeclbf_ros.settings import Settings
    from oeclbf_ros.sim.flight import Simulation

__version__ = "0.1.0"
__all__ = [
    "Controller",
    "InputError",
    "Mode",
    "Observation",
    "Report",
    "SafetyFilter",
    "Scan",
    "Setpoint",
    "Settings",
    "Simulation",
    "Step",
    "load_scenario",
]
_HOMES = {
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
    return getattr(
        importlib.import_module(f"{__name__}.{_HOMES.get(name, 'core.interface')}"), name
    )
