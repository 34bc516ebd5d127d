"""Reading scenarios and suites, with errors that name the file, the key and the mend."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from oeclbf_ros.errors import InputError
from oeclbf_ros.resources import POLICIES, shipped
from oeclbf_ros.scenario.checks import problems
from oeclbf_ros.scenario.files import explain, load_yaml, read_text, unique
from oeclbf_ros.scenario.maps import load_map
from oeclbf_ros.scenario.schema import Scenario

LARGEST_SUITE = 256 * 2**20
MOST_PROBLEMS = 10  # listed at once
HOME_HEIGHT = 0.5  # m


def named_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("config").glob("*.yaml"))}


def load_scenario(source: str | Path) -> Scenario:
    """From a YAML or JSON file, or by the name of a shipped scenario."""
    path, named = Path(source).expanduser(), named_scenarios()
    if not path.is_file() and str(source) in named:
        path = named[str(source)]
    elif not path.exists():
        raise InputError(f"{source}: no such file; give a path or one of {', '.join(named)}")
    name = re.sub(r"[^\w-]", "_", path.stem).strip("_-")[:99] or "scenario"
    return parse_scenario(load_yaml(path), str(path), name, path.parent)


def load_suite(path: Path) -> list[Scenario]:
    """JSON, one scenario a line."""
    scenarios: dict[str, Scenario] = {}
    for number, line in enumerate(read_text(path, LARGEST_SUITE).split("\n"), 1):
        if not line.strip():
            continue
        where = f"{path}: line {number}"
        try:
            content = json.loads(line, object_pairs_hook=unique)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{where}: {error}; a suite is one JSON scenario a line") from None
        scenario = parse_scenario(content, where, f"line-{number}", path.parent)
        if scenarios.setdefault(scenario.name.casefold(), scenario) is not scenario:
            raise InputError(f"{where}: name: {scenario.name} is used twice; rename one")
    if not scenarios:
        raise InputError(f"{path}: the suite is empty; write one JSON scenario a line")
    return list(scenarios.values())


def parse_scenario(
    content: Any, where: str = "scenario", name: str = "scenario", folder: Path = Path()
) -> Scenario:
    """Check a mapping. `name` is the default name; paths are relative to `folder`."""
    if not isinstance(content, dict):
        raise InputError(f"{where}: expected keys such as `drones:`, each at the start of a line")
    # A key left empty, such as `obstacles:`, means its default.
    content = {"name": name, **{key: value for key, value in content.items() if value is not None}}
    for key, names in (("attention_model", ()), ("policy_model", POLICIES)):
        if isinstance(model := content.get(key), str) and model not in names:
            content[key] = str((folder / Path(model).expanduser()).absolute())
    drawn = content.pop("map", None)
    if isinstance(drones := content.get("drones"), list):
        content["drones"] = [_with_goal(drone, "mission" in content) for drone in drones]
    try:
        scenario = Scenario.model_validate(content)
    except ValidationError as error:
        _refuse(where, map(explain, error.errors()))
        raise
    written = len(scenario.obstacles)
    if drawn is not None:
        try:
            obstacles = [*scenario.obstacles, *load_map(folder / Path(str(drawn)).expanduser())]
        except InputError as error:
            raise InputError(f"{where}: map: {error}") from None
        scenario = scenario.model_copy(update={"obstacles": obstacles})
    _refuse(where, problems(scenario, written))
    return scenario


def _with_goal(drone: Any, has_mission: bool) -> Any:
    """By default a drone ends at its last waypoint or, after a mission, over its start."""
    if not isinstance(drone, dict) or drone.get("goal") is not None:
        return drone
    if isinstance(waypoints := drone.get("waypoints"), list) and waypoints:
        return {**drone, "goal": waypoints[-1]}
    with contextlib.suppress(KeyError, TypeError, ValueError):  # the schema names the fault
        if has_mission:
            x, y, z = drone["start"]
            return {**drone, "goal": [x, y, float(z) or HOME_HEIGHT]}
    return drone


def _refuse(where: str, found: Iterator[str]) -> None:
    if listed := [f"{where}: {problem}" for problem in itertools.islice(found, MOST_PROBLEMS)]:
        raise InputError("\n".join([*listed, "... and more"] if next(found, None) else listed))
