"""`oeclbf fly` and `oeclbf sim`. Each returns whether every drone ended safely at its goal."""

import importlib.util
import json
from pathlib import Path

from oeclbf_ros.choices import MethodName
from oeclbf_ros.errors import InputError
from oeclbf_ros.preparation import prepare
from oeclbf_ros.progress import progress_bar
from oeclbf_ros.results.folder import SUMMARY, begin_flight
from oeclbf_ros.results.log import FlightLog
from oeclbf_ros.results.tables import print_flight
from oeclbf_ros.ros import runner
from oeclbf_ros.ros.graph import Request, describe
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.sim.runs import run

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
    runner.run(graph)
    summary = graph.folder / SUMMARY
    return summary.exists() and json.loads(summary.read_text("utf-8"))["passed"]


def sim(source: str, out: Path | None, method: MethodName | None) -> bool:
    scenario = prepare(load_scenario(source), method, source)
    folder, count = begin_flight(out, scenario), len(scenario.drones)
    with progress_bar() as bar:
        task = bar.add_task(scenario.name, total=count)

        def show(log: FlightLog) -> None:
            text = f"{log.time:.1f} s, {log.arrived} of {count} arrived"
            bar.update(task, completed=log.arrived, description=text)

        summary = run(scenario, folder, on_step=show)
    print_flight(summary, folder)
    return bool(summary["passed"])
