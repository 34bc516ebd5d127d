"""Fly a scenario: one node a drone, a backend and a recorder, as `oeclbf fly` starts them."""

import sys
from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from oeclbf_ros.choices import Backend, MethodName
from oeclbf_ros.preparation import prepare
from oeclbf_ros.ros.graph import describe
from oeclbf_ros.ros.runner import GRACE
from oeclbf_ros.scenario.reading import named_scenarios


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "scenario",
                default_value="forest",
                description=f"A YAML file, or one of {', '.join(named_scenarios())}.",
            ),
            DeclareLaunchArgument(
                "backend",
                default_value=Backend.SIM.value,
                choices=[backend.value for backend in Backend],
                description="What carries out the setpoints.",
            ),
            DeclareLaunchArgument(
                "method",
                default_value="",
                choices=["", *(method.value for method in MethodName)],
                description="The controller; by default, the scenario's.",
            ),
            DeclareLaunchArgument(
                "out",
                default_value="",
                description="A new or empty folder; by default runs/NAME-DATE-TIME.",
            ),
            DeclareLaunchArgument(
                "keep_flying",
                default_value="false",
                choices=["true", "false", "True", "False"],
                description="Stay up after arriving, to take new goals.",
            ),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[object]:
    given = context.launch_configurations
    scenario = prepare(given["scenario"], MethodName(given["method"]) if given["method"] else None)
    out = Path(given["out"]) if given["out"] else None
    graph = describe(scenario, out, given["keep_flying"].lower() == "true")
    context.extend_globals({f"oeclbf{graph.namespace}": graph})  # keeps the namespace reserved
    nodes = [
        Node(
            executable=sys.executable,
            exec_name=process.label,
            arguments=process.arguments,
            parameters=[graph.parameters],
            remappings=graph.remappings,
            output="screen",
            sigterm_timeout=str(GRACE),
            on_exit=Shutdown(reason=f"{process.label} ended"),
        )
        for process in graph.processes
    ]
    return [LogInfo(msg=f"{len(scenario.drones)} drone nodes under {graph.namespace}"), *nodes]
