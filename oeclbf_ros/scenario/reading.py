"""Reading scenarios and suites, with errors that name the file, the key and the mend."""

import difflib
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from oeclbf_ros.errors import InputError
from oeclbf_ros.resources import shipped
from oeclbf_ros.scenario.checks import problems
from oeclbf_ros.scenario.schema import Circle, Drone, Polygon, Scenario
from oeclbf_ros.settings import SECTIONS, Section

LARGEST_SCENARIO = 16 * 2**20  # bytes
LARGEST_SUITE = 256 * 2**20
DEEPEST = 16  # levels of nesting
MOST_VALUES = 2_000_000  # with aliases expanded
MOST_PROBLEMS = 10  # listed at once

_SECTIONS: dict[str, type[Section]] = {
    **SECTIONS,
    "drones": Drone,
    "<polygon>": Polygon,
    "<circle>": Circle,
}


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


def load_yaml(path: Path) -> Any:
    """Scalars stay text."""
    text = _read(path, LARGEST_SCENARIO)
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        mend = "; check the indentation (plain spaces only), colons and brackets there"
        raise InputError(f"{path}: {where}{error.problem}{mend}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def load_suite(path: Path) -> list[Scenario]:
    """JSON, one scenario a line."""
    scenarios: dict[str, Scenario] = {}
    for number, line in enumerate(_read(path, LARGEST_SUITE).split("\n"), 1):
        if not line.strip():
            continue
        where = f"{path}: line {number}"
        try:
            content = json.loads(line, object_pairs_hook=_unique)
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
    """Check a mapping. `name` is the default name; a model's path is relative to `folder`."""
    if not isinstance(content, dict):
        raise InputError(f"{where}: expected keys such as `drones:`, each at the start of a line")
    # A key left empty, such as `obstacles:`, means its default.
    content = {"name": name, **{key: value for key, value in content.items() if value is not None}}
    if isinstance(model := content.get("attention_model"), str):
        content["attention_model"] = str((folder / Path(model).expanduser()).absolute())
    try:
        scenario = Scenario.model_validate(content)
    except ValidationError as error:
        _refuse(where, map(explain, error.errors()))
        raise
    _refuse(where, problems(scenario))
    return scenario


def _refuse(where: str, found: Iterator[str]) -> None:
    if listed := [f"{where}: {problem}" for problem in itertools.islice(found, MOST_PROBLEMS)]:
        raise InputError("\n".join(listed + ["... and more"] * (next(found, None) is not None)))


def explain(error: ErrorDetails) -> str:
    location, kind, given = error["loc"], error["type"], error["input"]
    steps = (f"[{p}]" if isinstance(p, int) else f".{p}" for p in location if str(p)[:1] != "<")
    key = "".join(steps).lstrip(".")
    if kind == "extra_forbidden":
        sections = [_SECTIONS[p] for p in location[:-1] if p in _SECTIONS]
        valid = list((sections[-1] if sections else Scenario).model_fields)
        guesses = difflib.get_close_matches(str(location[-1]).lower(), valid, 1)
        mend = f"did you mean {guesses[0]}?" if guesses else f"use one of {', '.join(valid)}"
        return f"{key}: unknown key; {mend}"
    if kind == "missing" and isinstance(location[-1], int):
        form = "[x, y]" if location[0] == "obstacles" else "[x, y, z]"
        return f"{key.rpartition('[')[0]}: a coordinate is missing; write {form}"
    if kind == "missing":
        return f"{key}: missing; add it"
    if kind in ("value_error", "obstacle"):
        return f"{key}: {error['msg'].removeprefix('Value error, ')}"
    wanted = re.sub(
        r"^\w+ should|, unable to parse.*| or instance of.*| after validation.*", "", error["msg"]
    )
    if kind == "float_parsing":
        wanted = " be a number such as 1.5, with a decimal point and no unit"
    return f"{key}: it is {str(given)[:60]}, and should{wanted}"


def _read(path: Path, limit: int) -> str:
    try:
        if not path.is_file():
            raise InputError(f"{path}: not a file; give the path of one")
        if path.stat().st_size > limit:
            raise InputError(f"{path}: larger than {limit // 2**20} MiB; split or simplify it")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _unique(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{key}: given twice; keep one")
        mapping[key] = value
    return mapping


class _Loader(yaml.CSafeLoader):
    """Leaves scalars as text for the schema to convert, so `no` stays a name and 010 is ten."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise ValueError(
                    f"line {key.start_mark.line + 1}: {key.value}: given twice; keep one"
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _check_size(text: str) -> None:
    """Refuse deep nesting and runaway aliases before anything is built from them."""
    total = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        if len(opened) > DEEPEST or total > MOST_VALUES:
            raise ValueError(
                f"nested deeper than {DEEPEST} or larger than {MOST_VALUES} values; simplify it"
            )
