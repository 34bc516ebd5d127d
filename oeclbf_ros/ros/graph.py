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

from oeclbf_ros.backends.registry import load_backend
from oeclbf_ros.choices import MethodName
from oeclbf_ros.errors import InputError
from oeclbf_ros.preparation import prepare
from oeclbf_ros.results.folder import SCENARIO, begin_flight
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.settings import Settings
from oeclbf_ros.supervision.backend import Backend, Options

PARAMETERS = "parameters.yaml"
MOST_HOSTS = 8  # discovery on localhost silently ignores the 33rd process
MOST_DRONES = 64  # each drone subscribes to every other


@dataclass(frozen=True)
class Process:
    label: str
    arguments: list[str]  # to the Python interpreter
    remappings: list[tuple[str, str]]
    leads: bool  # the flight ends when this one does

    def ends_flight(self, status: int) -> bool:
        """The supervisor copes with any other's death; but 1 or 2 means that it never started."""
        return self.leads or status in (1, 2)


@dataclass(frozen=True)
class Graph:
    folder: Path
    namespace: str
    drones: int
    processes: list[Process]
    parameters: Path
    reservation: filelock.BaseFileLock  # of the namespace, for as long as this object lives

    def command(self, process: Process) -> list[str]:
        remaps = [word for old, new in process.remappings for word in ("-r", f"{old}:={new}")]
        ros_arguments = ["--ros-args", "--params-file", str(self.parameters), *remaps]
        return [sys.executable, *process.arguments, *ros_arguments]


def check_size(scenario: Scenario) -> None:
    if len(scenario.drones) > MOST_DRONES:
        raise InputError(
            f"drones: the ROS graph takes up to {MOST_DRONES}, and {scenario.name} has "
            f"{len(scenario.drones)}; use `oeclbf sim` for it"
        )


@dataclass(frozen=True)
class Request:
    """The launch arguments, which `oeclbf fly` has too."""

    scenario: str
    backend: str = "sim"
    method: MethodName | None = None
    out: Path | None = None
    keep_flying: bool = False
    go: bool = False
    options: Options = Options()  # noqa: RUF009

    def resolve(self, build: bool = True) -> tuple[Scenario, type[Backend]]:
        """The scenario as that backend will fly it. Raises InputError."""
        kind, scenario = load_backend(self.backend), load_scenario(self.scenario)
        if any(self.options) and self.backend in ("sim", "cflib"):
            raise InputError(
                "server, crazyflies and motion_capture are for the backend crazyswarm2; "
                "choose that, or remove them"
            )
        try:
            scenario = kind.adapt(scenario, self.options)
        except InputError as error:
            raise InputError(f"{self.scenario}: {error}") from None
        return prepare(scenario, self.method, self.scenario, build), kind


def describe(request: Request) -> Graph:
    """Claim a folder and a namespace for a flight, and write its nodes' parameters."""
    scenario, kind = request.resolve()
    check_size(scenario)
    simulated = kind.simulated(request.options)
    namespace, reservation = reserve_namespace(simulated)
    folder = begin_flight(request.out, scenario).absolute()
    names = [drone.name for drone in scenario.drones]
    link_seed = scenario.seed if simulated else -1  # a real link has faults enough of its own
    shared = {"drones": names, "link_seed": link_seed, **flatten(scenario.settings())}
    nodes: dict[str, dict[str, Any]] = {
        f"{namespace}/{drone.name}/controller": {**shared, "goal": list(drone.goal)}
        for drone in scenario.drones
    }
    nodes[f"{namespace}/supervisor"] = {
        "scenario": str(folder / SCENARIO),
        "out": str(folder),
        "backend": request.backend,
        "keep_flying": request.keep_flying,
        "go": request.go,
        "use_sim_time": False,  # it keeps the time, by its backend's clock, for all the others
        **request.options._asdict(),
    }
    nodes[f"{namespace}/recorder"] = {
        "scenario": str(folder / SCENARIO),
        "bag": str(folder / "bag"),
    }
    # JSON is YAML with every string quoted, so a drone named `y` stays a string.
    tree = {node: {"ros__parameters": {"use_sim_time": True, **own}} for node, own in nodes.items()}
    (folder / PARAMETERS).write_text(json.dumps(tree, indent=1, ensure_ascii=False), "utf-8")

    def process(label: str, module: str, *words: str) -> Process:
        leads = label == "supervisor"
        remappings = [] if leads else [("/clock", f"{namespace}/clock")]
        return Process(label, ["-m", "oeclbf_ros.ros", module, *words], remappings, leads)

    hosts = min(len(names), max(2, (os.cpu_count() or 2) - 1), MOST_HOSTS)
    processes = [
        process("supervisor", "supervisor_node", namespace),
        process("recorder", "recorder_node", namespace),
        *(
            process(f"drones_{k + 1}", "drone_node", *(f"{namespace}/{n}" for n in names[k::hosts]))
            for k in range(hosts)
        ),
    ]
    return Graph(folder, namespace, len(names), processes, folder / PARAMETERS, reservation)


def flatten(settings: Settings) -> dict[str, Any]:
    """As ROS parameters: {"vehicle.radius": 0.1, ...}."""
    flat = {}
    for key, value in settings.model_dump(mode="json", exclude_none=True).items():
        flat.update(
            {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
        )
    return flat


def reserve_namespace(simulated: bool) -> tuple[str, filelock.BaseFileLock]:
    """/sim for a simulation and /swarm otherwise; /sim2 and so on beside another flight."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    for count in itertools.count(1):
        name = f"{'sim' if simulated else 'swarm'}{count if count > 1 else ''}"
        lock = filelock.FileLock(Path(tempfile.gettempdir()) / f"oeclbf-{domain}-{name}.lock", 0)
        try:
            lock.acquire()
        except (filelock.Timeout, PermissionError):
            continue
        return f"/{name}", lock
    raise AssertionError
