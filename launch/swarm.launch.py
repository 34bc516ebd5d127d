"""Fly a scenario: one node a drone, a supervisor, a recorder and a viewer, as `oeclbf fly` does."""

import functools
import sys
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from oeclbf_ros.backends.registry import backends
from oeclbf_ros.choices import MethodName, Server
from oeclbf_ros.ros.graph import Process, Request, describe, describe_shadow
from oeclbf_ros.ros.runner import GRACE
from oeclbf_ros.scenario.reading import named_scenarios
from oeclbf_ros.supervision.backend import Options

SWITCH = ["false", "true", "False", "True"]


def generate_launch_description() -> LaunchDescription:
    arguments = {
        "scenario": ("forest", f"A YAML file, or one of {', '.join(named_scenarios())}.", None),
        "backend": ("sim", "What carries out the setpoints.", list(backends())),
        "method": ("", "The controller; by default, the scenario's.", _or_none(MethodName)),
        "out": ("", "A new or empty folder; by default runs/NAME-DATE-TIME.", None),
        "keep_flying": ("false", "Go on after arriving or landing, for new orders.", SWITCH),
        "go": ("false", "Let real drones take off as soon as they are ready.", SWITCH),
        "view": ("false", "Watch and direct the flight on a 3D page at 127.0.0.1.", SWITCH),
        "share": ("", "K/N: be computer K of N. The first has the backend.", None),
        "shadow": ("", "A bag of ours: follow it while it is played, and fly nothing.", None),
        "server": ("", "The Crazyswarm2 server to start; by default, join one.", _or_none(Server)),
        "crazyflies": ("", "Path of your crazyflies.yaml.", None),
        "motion_capture": ("", "Path of your motion_capture.yaml, to start tracking too.", None),
    }
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for name, (default, text, choices) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes)])


def _or_none(choices: type[MethodName] | type[Server]) -> list[str]:
    return ["", *(choice.value for choice in choices)]


def _nodes(context: LaunchContext) -> list[object]:
    given = context.launch_configurations
    request = Request(
        scenario=given["scenario"],
        backend=given["backend"],
        method=MethodName(given["method"]) if given["method"] else None,
        out=Path(given["out"]) if given["out"] else None,
        keep_flying=given["keep_flying"].lower() == "true",
        go=given["go"].lower() == "true",
        options=Options.of(*(given[key] for key in Options._fields)),
        view=given["view"].lower() == "true",
        share=given["share"],
    )
    if given["shadow"]:
        graph = describe_shadow(Path(given["shadow"]), request.method, request.out, request.view)
    else:
        graph = describe(request)
    context.extend_globals({f"oeclbf{graph.namespace}": graph})  # keeps the namespace reserved
    nodes = [
        Node(
            executable=sys.executable,
            exec_name=process.label,
            arguments=process.arguments,
            parameters=[graph.parameters],
            remappings=process.remappings,
            output="screen",
            sigterm_timeout=str(GRACE),
            on_exit=functools.partial(_on_exit, process),
        )
        for process in graph.processes
    ]
    return [LogInfo(msg=f"{graph.drones} drone nodes under {graph.namespace}"), *nodes]


def _on_exit(process: Process, event: object, context: LaunchContext) -> Shutdown | None:
    ends = process.ends_flight(event.returncode) and not context.is_shutdown
    return Shutdown(reason=f"{process.label} ended") if ends else None
