"""Reading YAML and JSON within limits, and putting a schema's errors into words."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import ErrorDetails

from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.schema import Circle, Drone, Polygon, Scenario, Stage
from oeclbf_ros.settings import SECTIONS, Section

LARGEST_SCENARIO = 16 * 2**20  # bytes
DEEPEST = 16  # levels of nesting
MOST_VALUES = 2_000_000  # with aliases expanded

_SECTIONS: dict[str, type[Section]] = {
    **SECTIONS,
    "drones": Drone,
    "mission": Stage,
    "<polygon>": Polygon,
    "<circle>": Circle,
}


def load_yaml(path: Path) -> Any:
    """Scalars stay text."""
    return parse_yaml(read_text(path, LARGEST_SCENARIO), str(path))


def parse_yaml(text: str, source: str) -> Any:
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        mend = "; check the indentation (plain spaces only), colons and brackets there"
        raise InputError(f"{source}: {where}{error.problem}{mend}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: {error}") from None


def explain(error: ErrorDetails) -> str:
    location, kind, given = error["loc"], error["type"], error["input"]
    steps = (f"[{p}]" if isinstance(p, int) else f".{p}" for p in location if str(p)[:1] != "<")
    key = "".join(steps).lstrip(".")
    if kind == "extra_forbidden":
        sections = [_SECTIONS[p] for p in location[:-1] if p in _SECTIONS]
        valid = list(sections[-1].model_fields) if sections else [*Scenario.model_fields, "map"]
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


def read_text(path: Path, limit: int) -> str:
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


def unique(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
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
