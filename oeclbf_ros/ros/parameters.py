"""The settings as described ROS parameters."""

from typing import Any

from pydantic import ValidationError
from rclpy.node import Node

from oeclbf_ros.errors import InputError
from oeclbf_ros.ros.process import declare
from oeclbf_ros.scenario.files import explain
from oeclbf_ros.settings import SECTIONS, Section, Settings


def declare_settings(node: Node) -> Settings:
    """They are read-only, because every drone's margins rest on the others' settings."""
    try:
        return Settings.model_validate(_declare(node, Settings, ""))
    except ValidationError as error:
        problems = "; ".join(map(explain, error.errors()))
        raise InputError(f"parameters of {node.get_namespace()}: {problems}") from None


def _declare(node: Node, section: type[Section], prefix: str) -> dict[str, Any]:
    given = {}
    for key, field in section.model_fields.items():
        if key in SECTIONS:
            given[key] = _declare(node, SECTIONS[key], f"{key}.") or None
        else:
            given[key] = declare(node, prefix + key, None, field.description or "")
    return {key: value for key, value in given.items() if value is not None}
