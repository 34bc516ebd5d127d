"""`oeclbf fly` and `oeclbf shadow`, which start a ROS graph."""

import importlib.util
import json
from pathlib import Path

from oeclbf_ros.choices import MethodName
from oeclbf_ros.errors import InputError
from oeclbf_ros.results.folder import SUMMARY
from oeclbf_ros.ros import runner
from oeclbf_ros.ros.graph import Request, describe, describe_shadow

NO_ROS = "source your ROS 2 set-up file or, if you have none, run: pip install '.[ros]'"


def has_ros() -> bool:
    return importlib.util.find_spec("rclpy") is not None


def require_ros(command: str) -> None:
    if not has_ros():
        raise InputError(f"oeclbf {command} needs rclpy; {NO_ROS}")


def fly(request: Request) -> bool:
    require_ros("fly")
    graph = describe(request)
    print(f"starting {graph.drones} drone nodes under {graph.namespace}", flush=True)
    ended_well, summary = runner.run(graph), graph.folder / SUMMARY
    if not any(process.leads for process in graph.processes):  # another computer has the results
        return ended_well
    return summary.exists() and json.loads(summary.read_text("utf-8"))["passed"]


def shadow(bag: Path, method: MethodName | None, out: Path | None, view: bool) -> bool:
    require_ros("shadow")
    graph = describe_shadow(bag, method, out, view)
    print(f"starting {graph.drones} drone nodes under {graph.namespace}; play the bag", flush=True)
    return runner.run(graph)
