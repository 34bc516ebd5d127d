"""Reading a lab's crazyflies.yaml, in any of its file versions. This module needs no ROS."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from oeclbf_ros.backends.radio import for_crazyflies
from oeclbf_ros.choices import Server
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.files import load_yaml
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.supervision.backend import Options
from oeclbf_ros.supervision.watch import OFF_START

CONTROLLERS = {0: "pid", 1: "pid", 2: "mellinger"}  # by stabilizer.controller; 0 is the default


class Robot(NamedTuple):
    """One entry of `robots`, with the settings of its type and of `all` merged in."""

    uri: str = ""
    frame: str = "world"
    controller: int = 2
    logging: dict[str, float] = {}  # noqa: RUF012  Hz by topic
    place: tuple[float, ...] = ()


def read_robots(path: Path) -> dict[str, Robot]:
    content = load_yaml(path)
    try:
        version = int(content.get("fileversion", 1))
        return {
            name: _robot(version, content.get("all"), content["robot_types"][own["type"]], own)
            for name, own in content["robots"].items()
            if _is_true(own["enabled"])
        }
    except KeyError as error:
        raise InputError(f"{path}: {error.args[0]}: missing; add it") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: {error}; follow Crazyswarm2's own crazyflies.yaml") from None


def _robot(version: int, *levels: Any) -> Robot:
    merged: dict[str, Any] = {}
    for level in levels:
        _merge(merged, level or {})
    logging = merged.get("firmware_logging", {})
    topics = {**logging.get("default_topics", {}), **logging.get("custom_topics", {})}
    enabled = _is_true(logging.get("enabled", "false"))
    return Robot(
        uri=merged.get("uri", ""),
        frame=merged.get("reference_frame", "world") if version >= 3 else "world",
        controller=int(
            merged.get("firmware_params", {}).get("stabilizer", {}).get("controller", 0)
        ),
        logging={name: float(topic["frequency"]) for name, topic in topics.items() if enabled},
        place=tuple(map(float, merged["initial_position"])),
    )


def _merge(into: dict[str, Any], level: dict[str, Any]) -> None:
    for key, value in level.items():
        if isinstance(value, dict):
            _merge(into.setdefault(key, {}), value)
        elif value is not None:
            into[key] = value


def _is_true(word: str) -> bool:
    return word.lower() in ("true", "yes", "on")


def fit(scenario: Scenario, options: Options) -> Scenario:
    """Check the scenario against the lab's file, and take the onboard controller from that."""
    scenario = for_crazyflies(scenario)
    simulated, path = options.server == Server.SIM, options.crazyflies
    if options.server and not (simulated or path):
        raise InputError("crazyflies: a real server needs your crazyflies.yaml; give its path")
    robots = read_robots(Path(path)) if path else {}
    for drone in scenario.drones if path else ():
        if drone.name not in robots:
            raise InputError(f"{path}: robots.{drone.name}: missing or not enabled; enable it")
        place = robots[drone.name].place
        if simulated and (len(place) != 3 or math.dist(place[:2], drone.start[:2]) > OFF_START):
            raise InputError(
                f"{path}: robots.{drone.name}.initial_position: not under the scenario's start; "
                f"set it to {[*drone.start[:2], 0.0]}"
            )
    controller = scenario.vehicle.controller
    if simulated:  # its server.yaml decides, and its PID controller mixes up the drones
        controller = "mellinger"
    elif path:
        kinds = {CONTROLLERS.get(robots[drone.name].controller) for drone in scenario.drones}
        if len(kinds) > 1 or None in kinds:
            raise InputError(
                f"{path}: firmware_params.stabilizer.controller: give every drone 2 (Mellinger), "
                "or every drone 1 (PID)"
            )
        controller = kinds.pop()  # type: ignore[assignment]
    vehicle = scenario.vehicle.model_copy(update={"controller": controller})
    return scenario.model_copy(update={"vehicle": vehicle})


def for_simulator(scenario: Scenario) -> dict[str, Any]:
    """A crazyflies.yaml that puts the scenario's drones on the floor."""
    robots = {
        drone.name: {"enabled": True, "type": "cf", "initial_position": [*drone.start[:2], 0.0]}
        for drone in scenario.drones
    }
    kinds = {"cf": {"motion_capture": {"tracking": "vendor"}}}
    return {"fileversion": 3, "robots": robots, "robot_types": kinds}
