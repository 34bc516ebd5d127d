import contextlib
import io
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings

from oeclbf_ros.cli.app import main
from oeclbf_ros.results.score import score
from oeclbf_ros.scenario.reading import parse_scenario
from oeclbf_ros.sim.flight import simulate
from oeclbf_ros.sim.runs import controllers_for

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(
    20 + os.getpid() % 40 * 2 + (os.environ.get("PYTEST_XDIST_WORKER") == "gw1")
)

ROOT = Path(__file__).parent.parent
DATA = ROOT / "test" / "data"
CRAZYFLIE = {
    "vehicle": {"max_speed": 1.5, "max_accel": 4.0},
    "lidar": {"rate": 10, "noise": 0.01},
    "comms": {"range": 5.0, "delay": 0.03, "loss": 0.05},
}


@pytest.fixture
def probe():
    """A node of the test's own."""
    import rclpy

    rclpy.init()
    node = rclpy.create_node("probe")
    yield node
    node.destroy_node()
    rclpy.shutdown()


def oeclbf(*words):
    """The command, in this process. Its output holds standard error too."""
    output = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["oeclbf", *map(str, words)]),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return SimpleNamespace(exit_code=ended.value.code or 0, output=output.getvalue())


def scenario_of(flights, base=CRAZYFLIE, **keys):
    """`flights` is a list of (start, goal); a pair of numbers is at a height of 1 m."""
    drones = [
        {"name": f"cf{k + 1}", "start": [*start, 1][:3], "goal": [*goal, 1][:3]}
        for k, (start, goal) in enumerate(flights)
    ]
    return parse_scenario({**base, "drones": drones, **keys})


def box(x0, y0, x1, y1):
    return {"polygon": [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]}


def fly(scenario):
    log = simulate(scenario, controllers_for(scenario))
    return score(scenario, np.array(log.samples)), log


def all_settle(scenario):
    return fly(scenario)[0].settled.all()
