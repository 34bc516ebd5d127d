"""The one description of a flight's processes, which `oeclbf fly` and the launch file both start.

This module needs no ROS.
"""

import itertools
import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from oeclbf_ros.errors import InputError
from oeclbf_ros.results.folder import SCENARIO, begin_flight
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.settings import Settings

PARAMETERS = "parameters.yaml"
MOST_HOSTS = 8  # discovery on localhost silently ignores the 33rd process
MOST_DRONES = 64  # each drone subscribes to every other


@dataclass(frozen=True)
class Process:
    label: str
    arguments: list[str]  # to the Python interpreter
    leads: bool = False  # the flight ends when this one does


@dataclass(frozen=True)
class Graph:
    folder: Path
    namespace: str
    processes: list[Process]
    parameters: Path
    remappings: list[tuple[str, str]]
    reservation: filelock.BaseFileLock  # of the namespace, for as long as this object lives

    def command(self, process: Process) -> list[str]:
        remaps = [word for old, new in self.remappings for word in ("-r", f"{old}:={new}")]
        ros_arguments = ["--ros-args", "--params-file", str(self.parameters), *remaps]
        return [sys.executable, *process.arguments, *ros_arguments]


def check_size(scenario: Scenario) -> None:
    if len(scenario.drones) > MOST_DRONES:
        raise InputError(
            f"drones: the ROS graph takes up to {MOST_DRONES}, and {scenario.name} has "
            f"{len(scenario.drones)}; use `oeclbf sim` for it"
        )


def describe(scenario: Scenario, out: Path | None, keep_flying: bool = False) -> Graph:
    """Claim a folder and a namespace for a simulated flight, and write its nodes' parameters."""
    check_size(scenario)
    folder = begin_flight(out, scenario).absolute()
    namespace, reservation = _reserve_namespace()
    names = [drone.name for drone in scenario.drones]
    shared = {"drones": names, "link_seed": scenario.seed, **flatten(scenario.settings())}
    nodes: dict[str, dict[str, Any]] = {
        f"{namespace}/{drone.name}/controller": {**shared, "goal": list(drone.goal)}
        for drone in scenario.drones
    }
    nodes[f"{namespace}/simulator"] = {
        "scenario": str(folder / SCENARIO),
        "out": str(folder),
        "keep_flying": keep_flying,
    }
    nodes[f"{namespace}/recorder"] = {"drones": names, "bag": str(folder / "bag")}
    # JSON is YAML with every string quoted, so a drone named `y` stays a string.
    tree = {node: {"ros__parameters": {"use_sim_time": True, **own}} for node, own in nodes.items()}
    (folder / PARAMETERS).write_text(json.dumps(tree, indent=1, ensure_ascii=False), "utf-8")

    def process(label: str, module: str, *words: str) -> Process:
        return Process(label, ["-m", f"oeclbf_ros.ros.{module}", *words], label == "simulator")

    hosts = min(len(names), max(2, (os.cpu_count() or 2) - 1), MOST_HOSTS)
    processes = [
        process("simulator", "simulator_node", namespace),
        process("recorder", "recorder_node", namespace),
        *(
            process(f"drones_{k + 1}", "drone_node", *(f"{namespace}/{n}" for n in names[k::hosts]))
            for k in range(hosts)
        ),
    ]
    remappings = [("/clock", f"{namespace}/clock")]
    return Graph(folder, namespace, processes, folder / PARAMETERS, remappings, reservation)


def flatten(settings: Settings) -> dict[str, Any]:
    """As ROS parameters: {"vehicle.radius": 0.1, ...}."""
    flat = {}
    for key, value in settings.model_dump(mode="json", exclude_none=True).items():
        flat.update(
            {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
        )
    return flat


def _reserve_namespace() -> tuple[str, filelock.BaseFileLock]:
    """/sim, or /sim2 and so on beside another simulation. No real drone's topics lie there."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    for count in itertools.count(1):
        name = f"sim{count if count > 1 else ''}"
        lock = filelock.FileLock(Path(tempfile.gettempdir()) / f"oeclbf-{domain}-{name}.lock", 0)
        try:
            lock.acquire()
        except (filelock.Timeout, PermissionError):
            continue
        return f"/{name}", lock
    raise AssertionError
