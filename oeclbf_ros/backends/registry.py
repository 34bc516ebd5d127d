"""Finding a backend by name: the three built in, and any that another package registers."""

import warnings
from importlib.metadata import EntryPoint, entry_points

from oeclbf_ros.errors import InputError
from oeclbf_ros.supervision.backend import Backend

GROUP = "oeclbf_ros.backends"
BUILT_IN = {
    "sim": "oeclbf_ros.backends.simulated:SimulatedBackend",
    "cflib": "oeclbf_ros.backends.cflib.backend:CflibBackend",
    "crazyswarm2": "oeclbf_ros.ros.crazyswarm2.backend:Crazyswarm2Backend",
}
_MENDS = {
    "cflib": "in the project's folder, run: pip install '.[cflib]'",
    "crazyswarm2": "source the workspace in which Crazyswarm2 is built",
}


def backends() -> dict[str, EntryPoint]:
    ours = {name: EntryPoint(name, value, GROUP) for name, value in BUILT_IN.items()}
    return {point.name: point for point in entry_points(group=GROUP)} | ours


def load_backend(name: str) -> type[Backend]:
    known = backends()
    if name not in known:
        raise InputError(f"backend: there is no {name}; use one of {', '.join(known)}")
    try:
        with warnings.catch_warnings():  # importing cflib turns on every deprecation warning
            kind: type[Backend] = known[name].load()
    except ModuleNotFoundError as error:
        mend = _MENDS.get(name, "install it")
        raise InputError(f"backend: {name} needs {error.name}; {mend}") from None
    return kind
