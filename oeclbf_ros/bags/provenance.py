"""What a bag says about the flight that made it."""

import importlib.metadata
import platform

from oeclbf_ros import __version__
from oeclbf_ros.resources import attention_model, digest, source_digest
from oeclbf_ros.results.folder import as_line
from oeclbf_ros.scenario.schema import Scenario

LIBRARIES = ("numpy", "numba", "onnxruntime", "daqp")


def about(scenario: Scenario, namespace: str) -> dict[str, str]:
    return {"scenario": as_line(scenario), "namespace": namespace, **software(scenario)}


def software(scenario: Scenario) -> dict[str, str]:
    """All that commands depend on, besides the settings and the journal."""
    return {
        "oeclbf_ros": __version__,
        "controller_sha256": source_digest("core", "baselines"),
        "attention_sha256": digest(attention_model(scenario.attention_model)),
        "machine": platform.machine(),
        **{name: importlib.metadata.version(name) for name in LIBRARIES},
    }
