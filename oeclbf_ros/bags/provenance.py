"""What a bag says about the flight that made it."""

import hashlib
import importlib.metadata
import platform
from pathlib import Path

from oeclbf_ros import __version__
from oeclbf_ros.resources import attention_model
from oeclbf_ros.results.folder import as_line
from oeclbf_ros.scenario.schema import Scenario

LIBRARIES = ("numpy", "numba", "onnxruntime", "daqp")


def about(scenario: Scenario, namespace: str) -> dict[str, str]:
    return {"scenario": as_line(scenario), "namespace": namespace, **software(scenario)}


def software(scenario: Scenario) -> dict[str, str]:
    """All that commands depend on, besides the settings and the journal."""
    package = Path(__file__).parent.parent
    sources = sorted(
        path for part in ("core", "baselines") for path in package.glob(f"{part}/**/*.py")
    )
    return {
        "oeclbf_ros": __version__,
        "controller_sha256": _digest(*sources),
        "attention_sha256": _digest(attention_model(scenario.attention_model)),
        "machine": platform.machine(),
        **{name: importlib.metadata.version(name) for name in LIBRARIES},
    }


def _digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
