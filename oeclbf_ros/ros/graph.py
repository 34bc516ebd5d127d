"""The one description of a flight's processes, which `oeclbf fly` and the launch file both start.

This module needs no ROS.
"""

import importlib.util
import itertools
import json
import math
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock

from oeclbf_ros.backends.registry import load_backend
from oeclbf_ros.bags.reader import BagReader
from oeclbf_ros.choices import NETWORKED, MethodName
from oeclbf_ros.errors import InputError, needs_extra
from oeclbf_ros.preparation import prepare, require_setpoints
from oeclbf_ros.results.folder import SCENARIO, begin_flight
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.scenario.schema import Drone, Scenario
from oeclbf_ros.settings import Settings
from oeclbf_ros.supervision.backend import Backend, Options

PARAMETERS = "parameters.yaml"
MOST_HOSTS = 16  # discovery on localhost silently ignores the 33rd process
MOST_DRONES = 128
DRONES_A_HOST = 4  # at most, where there are the cores for it


@dataclass(frozen=True)
class Process:
    label: str
    arguments: list[str]  # to the Python interpreter
    remappings: list[tuple[str, str]]
    leads: bool  # the flight ends when this one does

    def ends_flight(self, status: int) -> bool:
        """The supervisor copes with any other's death; but 1 or 2 means that it never started."""
        return self.leads or (status in (1, 2) and self.label != "viewer")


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
    view: bool = False
    share: str = ""  # K/N: this is computer K of N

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
        scenario = scenario.model_copy(update={"method": self.method or scenario.method})
        require_setpoints(scenario, f"the backend {self.backend} takes only")
        return prepare(scenario, None, self.scenario, build), kind


def describe(request: Request) -> Graph:
    """Claim a folder and a namespace for a flight, and write its nodes' parameters."""
    scenario, kind = request.resolve()
    check_size(scenario)
    _check_view(request.view)
    simulated, (share, shares) = kind.simulated(request.options), _share_of(request.share, scenario)
    base = "sim" if simulated else "swarm"
    namespace, reservation = reserve_namespace(f"{base}-{share}" if share else base)
    if shares > 1 and namespace not in (f"/{base}", f"/{base}-{share}"):
        raise InputError(f"share: another flight on this computer has /{base}; end it first")
    namespace = f"/{base}" if share else namespace
    folder = begin_flight(request.out, scenario).absolute()
    layout = _Layout(folder, namespace, scenario, [NETWORKED] if shares > 1 else [])
    if not share:
        layout.add(
            "supervisor",
            out=str(folder),
            backend=request.backend,
            keep_flying=request.keep_flying,
            go=request.go,
            **request.options._asdict(),
        )
        layout.add("recorder", bag=str(folder / "bag"), use_sim_time=True)
        layout.add("viewer", view=request.view)
    link_seed = scenario.seed if simulated else -1  # a real link has faults enough of its own
    layout.add_drones(scenario.drones[share::shares], bool(share), link_seed=link_seed)
    return layout.graph(reservation)


def describe_shadow(bag: Path, method: MethodName | None, out: Path | None, view: bool) -> Graph:
    """Controllers that follow a bag while it is played. There is no supervisor and no backend."""
    reader = BagReader(bag)
    if (recorded := reader.scenario()) is None:
        raise InputError(f"{bag}: it is no bag of ours; use `oeclbf replay` on it")
    clocks = reader.messages(lambda topic, _: topic.endswith("/clock"))
    if (clock := next(clocks, None)) is None:
        raise InputError("; ".join([f"{bag}: it holds no steps", *reader.troubles()]))
    scenario, source = prepare(recorded, method, str(bag)), clock.topic.removesuffix("/clock")
    require_setpoints(scenario, "nodes publish only")
    check_size(scenario)
    _check_view(view)
    namespace, reservation = reserve_namespace("shadow")
    layout = _Layout(begin_flight(out, scenario).absolute(), namespace, scenario, [], source)
    layout.add("viewer", view=view, source=source)
    layout.add_drones(scenario.drones, False, link_seed=scenario.seed, source=source)
    return layout.graph(reservation)


def _check_view(view: bool) -> None:
    with needs_extra("view", "view"):
        if view and not importlib.util.find_spec("viser"):
            raise ModuleNotFoundError(name="viser")


def _share_of(text: str, scenario: Scenario) -> tuple[int, int]:
    """This computer's index from 0, and how many there are."""
    found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text.replace(" ", "") or "1/1")
    if not (found and 1 <= int(found[1]) <= int(found[2]) <= len(scenario.drones)):
        raise InputError(
            f"share: it is {text}; write K/N for computer K of N, such as 1/2, with no more "
            "computers than drones"
        )
    return int(found[1]) - 1, int(found[2])


@dataclass
class _Layout:
    folder: Path
    namespace: str
    scenario: Scenario
    flags: list[str]
    source: str = ""
    drones: int = 0
    nodes: dict[str, dict[str, Any]] = field(default_factory=dict)
    processes: list[Process] = field(default_factory=list)

    def add(self, name: str, **parameters: Any) -> None:
        self.nodes[f"{self.namespace}/{name}"] = {
            "scenario": str(self.folder / SCENARIO),
            **parameters,
        }
        self._start(name, f"{name}_node", [self.namespace], name == "supervisor")

    def add_drones(self, drones: Sequence[Drone], remote: bool, **parameters: Any) -> None:
        """Two processes at least, so that one's death leaves a flight; more where cores allow."""
        names, self.drones = [drone.name for drone in self.scenario.drones], len(drones)
        shared = {"drones": names, **parameters, **flatten(self.scenario.settings())}
        for drone in drones:
            self.nodes[f"{self.namespace}/{drone.name}/controller"] = {
                **shared,
                "goal": list(drone.goal),
            }
        spare = (os.cpu_count() or 2) - 2  # the supervisor and the recorder have a core each
        wanted = min(spare, math.ceil(len(drones) / DRONES_A_HOST), MOST_HOSTS)
        hosts = min(len(drones), max(2, wanted))
        for k in range(hosts):
            self.nodes[f"{self.namespace}/host_{drones[k].name}"] = {"remote": remote}
            hosted = [f"{self.namespace}/{drone.name}" for drone in drones[k::hosts]]
            self._start(f"drones_{k + 1}", "drone_node", hosted, False)

    def _start(self, label: str, module: str, namespaces: list[str], leads: bool) -> None:
        remappings = [] if leads else [("/clock", f"{self.source or self.namespace}/clock")]
        arguments = ["-m", "oeclbf_ros.ros", module, *self.flags, *namespaces]
        self.processes.append(Process(label, arguments, remappings, leads))

    def graph(self, reservation: filelock.BaseFileLock) -> Graph:
        # JSON is YAML with every string quoted, so a drone named `y` stays a string.
        tree = {node: {"ros__parameters": own} for node, own in self.nodes.items()}
        path = self.folder / PARAMETERS
        path.write_text(json.dumps(tree, indent=1, ensure_ascii=False), "utf-8")
        return Graph(self.folder, self.namespace, self.drones, self.processes, path, reservation)


def flatten(settings: Settings) -> dict[str, Any]:
    """As ROS parameters: {"vehicle.radius": 0.1, ...}."""
    flat: dict[str, Any] = {}
    for key, value in settings.model_dump(mode="json", exclude_none=True).items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": part for inner, part in value.items()}
        else:
            flat[key] = value
    return flat


def reserve_namespace(base: str) -> tuple[str, filelock.BaseFileLock]:
    """Such as /sim; or /sim2 and so on beside another flight."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    for count in itertools.count(1):
        name = f"{base}{count if count > 1 else ''}"
        lock = filelock.FileLock(Path(tempfile.gettempdir()) / f"oeclbf-{domain}-{name}.lock", 0)
        try:
            lock.acquire()
        except (filelock.Timeout, PermissionError):
            continue
        return f"/{name}", lock
    raise AssertionError
