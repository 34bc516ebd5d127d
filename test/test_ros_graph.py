"""Flights through real rclpy and DDS, in several processes, on loopback."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import ROOT
from graph_tools import FLY, call, members, read_until, spin_until, started, summary

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation
from std_srvs.srv import Trigger

from oeclbf_ros import Setpoint
from oeclbf_ros.bags import channels, messages
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.graph import Request, describe
from oeclbf_ros.supervision.backend import Estimate

PAIR = """
bounds: {min: [-3, -3, 0], max: [3, 3, 2]}
obstacles: [{circle: [0, 0.9], radius: 0.3}]
drones:
  - {name: cf1, start: [-1, 0, 1], goal: [1, 0, 1]}
  - {name: y, start: [1, 0, 1], goal: [-1, 0, 1]}
"""


@pytest.fixture
def pair(tmp_path):
    (tmp_path / "pair.yaml").write_text(PAIR)
    return [*FLY, "pair.yaml", "--out", "run"]


def test_the_demo_flies_with_svm_attention_and_qp_in_the_loop(tmp_path):
    with started([*FLY, "forest", "--out", "run"], tmp_path) as flight:
        read_until(flight, "flying")
        assert sum("drone_node" in line for line in members(flight.pid).values()) >= 2
        printed = flight.communicate(timeout=200)[0]
        assert flight.returncode == 0, printed
        assert not members(flight.pid)
    assert "8 of 8 at their goals, 0 unsafe" in printed
    assert str(tmp_path / "run" / "flight.png") in printed

    with AnyReader([tmp_path / "run" / "bag"]) as bag:

        def read(topic):
            connections = [c for c in bag.connections if c.topic == topic]
            return [bag.deserialize(raw, c.msgtype) for c, _, raw in bag.messages(connections)]

        assert [m.data for m in read("/sim/cf1/phase")] == [
            "waiting",
            "arming",
            "taking_off",
            "flying",
            "landing",
            "landed",
        ]
        heights = [m.pose.pose.position.z for m in read("/sim/cf1/odom")]
        assert max(heights[0], heights[-1]) < 0.02
        statuses = {
            s.name: s for m in read("/diagnostics") for s in m.status if "controller" in s.name
        }
    assert len(statuses) == 8
    for status in statuses.values():
        values = {entry.key: entry.value for entry in status.values}
        assert min(int(values["steps_with_svm"]), int(values["steps_with_attention"])) > 10
        assert values["solver_failures"] == "0"


def test_a_running_swarm_takes_goals_keeps_to_itself_and_ends_on_ctrl_c(tmp_path, pair, probe):
    seen, real = [], probe.create_publisher(Odometry, "/cf1/odom", 10)
    probe.create_subscription(Odometry, "/sim/cf1/odom", seen.append, qos_profile_sensor_data)
    with started([*pair, "--keep-flying"], tmp_path) as flight:
        read_until(flight, "2 of 2 arrived")

        goals, goal = probe.create_publisher(PoseStamped, "/sim/cf1/goal_pose", 10), PoseStamped()
        spin_until(probe, goals.get_subscription_count)
        goal.pose.position.x, goal.pose.position.y = 2.0, -1.0  # z = 0, as RViz sends it

        def there():
            goals.publish(goal)
            return seen and np.allclose(
                messages.xyz(seen[-1].pose.pose.position), (2, -1, 1), atol=0.03
            )

        spin_until(probe, there)
        goal.pose.position.x = 9.0
        goals.publish(goal)
        read_until(flight, "outside the fence")

        names = call(probe, ListParameters, "/sim/cf1/controller/list_parameters").result.names
        ours = [
            name for name in names if name not in ("use_sim_time", "start_type_description_service")
        ]
        described = call(
            probe, DescribeParameters, "/sim/cf1/controller/describe_parameters", names=ours
        )
        assert {"goal", "vehicle.max_speed"} < set(ours)
        assert all(descriptor.description for descriptor in described.descriptors)

        for name, namespace in probe.get_node_names_and_namespaces():
            if namespace.startswith("/sim"):
                used = probe.get_publisher_names_and_types_by_node(name, namespace)
                used += probe.get_subscriber_names_and_types_by_node(name, namespace)
                used += probe.get_client_names_and_types_by_node(name, namespace)
                outside = {topic for topic, _ in used if not topic.startswith("/sim/")}
                assert outside <= {"/diagnostics", "/rosout", "/parameter_events"}
        assert real.get_subscription_count() == 0

        os.killpg(flight.pid, signal.SIGINT)
        printed = flight.communicate(timeout=60)[0]
        assert not members(flight.pid)
    assert "Traceback" not in printed
    assert summary(tmp_path)["drones"][0]["goal"] == [2, -1, 1]
    assert (tmp_path / "run" / "bag" / "metadata.yaml").exists()


def test_a_simulation_stays_on_localhost_whatever_the_environment_says():
    program = """
import os, sys
from oeclbf_ros.ros.process import ros_process
sys.argv[1:] = ["/sim2/cf1"]
with ros_process():
    print(*(os.environ.get(name) for name in sys.stdin.read().split()))
"""
    given = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF", "ROS_STATIC_PEERS": "127.0.0.2"}
    printed = subprocess.check_output(
        [sys.executable, "-c", program],
        input=" ".join(given),
        env={**os.environ, **given},
        text=True,
    )
    assert printed.split() == ["LOCALHOST", "None"]


def kill(flight, words):
    (pid,) = (
        pid for pid, line in members(flight.pid).items() if all(f"{w}\0" in line for w in words)
    )
    os.kill(pid, signal.SIGKILL)


def last_heights(folder):
    with AnyReader([folder / "run" / "bag"]) as bag:
        odometry = [c for c in bag.connections if c.topic.endswith("/odom")]
        last = {c.topic: (raw, c.msgtype) for c, _, raw in bag.messages(odometry)}
        return [bag.deserialize(*message).pose.pose.position.z for message in last.values()]


def test_the_drones_land_and_no_process_is_left_if_the_command_is_killed(tmp_path, pair):
    with started(pair, tmp_path) as flight:
        read_until(flight, "flying")
        kill(flight, ["fly"])
        flight.communicate(timeout=60)
        time.sleep(0.5)
        assert not members(flight.pid)
    assert not summary(tmp_path)["passed"]
    assert last_heights(tmp_path) == pytest.approx([0, 0], abs=0.01)


def test_a_killed_controllers_drone_lands_and_is_avoided_while_the_other_finishes(tmp_path, pair):
    with started(pair, tmp_path) as flight:
        read_until(flight, "flying")
        time.sleep(0.3)
        kill(flight, ["drone_node", "/sim/cf1"])
        printed = flight.communicate(timeout=90)[0]
        assert not members(flight.pid)
    assert flight.returncode == 1
    assert "cf1: controller_silent" in printed
    result = summary(tmp_path)
    assert result["faults"] == {"cf1": ["controller_silent"]}
    assert [(d["safe"], d["settled"]) for d in result["drones"]] == [(True, False), (True, True)]
    assert last_heights(tmp_path) == pytest.approx([0, 0], abs=0.01)
    with AnyReader([tmp_path / "run" / "bag"]) as bag:
        counts = {c.topic: c.msgcount for c in bag.connections}
        reports = bag.messages([c for c in bag.connections if c.topic == "/diagnostics"])
        statuses = [s for c, _, raw in reports for s in bag.deserialize(raw, c.msgtype).status]
    assert counts["/sim/cf1/state"] > 0.9 * counts["/sim/y/state"]
    assert any(s.level == 2 and "cf1: controller_silent" in s.message for s in statuses)


def test_a_killed_recorder_leaves_a_bag_that_opens_and_the_flight_goes_on(tmp_path, pair):
    with started(pair, tmp_path) as flight:
        read_until(flight, "flying:  2")
        kill(flight, ["recorder_node"])
        printed = flight.communicate(timeout=90)[0]
    assert flight.returncode == 0, printed
    assert last_heights(tmp_path) == pytest.approx([1, 1], abs=0.05)


@pytest.mark.parametrize("delay", [0.0, 0.4, 0.8, 1.5])
def test_ctrl_c_during_start_up_leaves_nothing(tmp_path, pair, delay):
    with started(pair, tmp_path) as flight:
        read_until(flight, "starting")
        time.sleep(delay)
        os.killpg(flight.pid, signal.SIGINT)
        flight.communicate(timeout=60)
        assert not members(flight.pid)


def test_a_node_that_cannot_start_ends_the_flight(tmp_path, pair):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nif 'recorder_node' in sys.orig_argv: sys.modules['mcap'] = None"
    )
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    with started(pair, tmp_path, PYTHONPATH=path) as flight:
        printed = flight.communicate(timeout=60)[0]
    assert (flight.returncode, "mcap" in printed, "arming" in printed) == (
        1,
        True,
        False,
    )


def test_a_neighbour_that_is_never_heard_is_named_and_nobody_takes_off(tmp_path, pair, probe):
    graph = describe(Request(str(tmp_path / "pair.yaml"), out=tmp_path / "run"))
    statuses = {}
    probe.create_subscription(
        DiagnosticArray,
        "/diagnostics",
        lambda m: statuses.update({s.name: s for s in m.status}),
        10,
    )
    with contextlib.ExitStack() as stack:
        for process in graph.processes:
            misspelt = ["-r", "/sim/y/state:=/sim/why/state"] * ("/sim/cf1" in process.arguments)
            stack.enter_context(started(graph.command(process) + misspelt, tmp_path))
        heard = lambda name: getattr(statuses.get(name), "message", None)  # noqa: E731
        spin_until(probe, lambda: heard("/sim/cf1: controller") == "waiting for y/state")
        spin_until(probe, lambda: heard("/sim/y: supervisor") == "waiting")
        reply = call(probe, Trigger, "/sim/all/takeoff")
    assert not reply.success
    assert reply.message.startswith("cf1: controller_silent")


def test_each_method_flies_in_the_graph_and_two_graphs_keep_apart(tmp_path, pair):
    with (
        started([*pair, "--method", "paper"], tmp_path) as first,
        started([*pair[:-1], "other", "--method", "bvc"], tmp_path) as second,
    ):
        printed = [flight.communicate(timeout=200)[0] for flight in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), printed
    assert sorted(text.partition("under ")[2].split()[0] for text in printed) == ["/sim", "/sim2"]
    assert summary(tmp_path)["method"] == "paper"


@pytest.mark.parametrize("seed", range(8))
def test_odometry_carries_pose_and_body_frame_velocity(seed):
    rotation = Rotation.random(random_state=seed)
    state = Estimate(0.0, (1.0, 2.0, 3.0), rotation.as_matrix(), (1.0, -2.0, 0.5))
    odom = deserialize_message(messages.encode_odom("cf1", state), Odometry)
    assert messages.xyz(odom.twist.twist.linear) == pytest.approx(
        rotation.inv().apply([1, -2, 0.5])
    )
    odom.pose.covariance[0] = seed % 2  # as another program might fill it in
    _, position, velocity, yaw = messages.decode_odom("cf1", serialize_message(odom))
    assert (*position, *velocity) == pytest.approx((1, 2, 3, 1, -2, 0.5))
    assert yaw == pytest.approx(rotation.as_euler("ZYX")[0])


@pytest.mark.parametrize("reader", ["cf1", "another_name"])
def test_a_setpoint_is_a_standard_trajectory_and_comes_back_whole(reader):
    sent = Setpoint(1.5, (1, 2, 3), (4, 5, 6), (7, 8, 9), -2.5, 0.5, (10, 11, 12), (13, 14, 15))
    raw = messages.encode_setpoint("cf1", sent, 0.22)
    now, later = deserialize_message(raw, topics.kind_of(channels.SETPOINT)).points
    assert (now.accelerations[0].linear.y, later.time_from_start.nanosec) == (8, 220_000_000)
    assert np.hstack(messages.decode_setpoint(reader, raw, 0.22)) == pytest.approx(np.hstack(sent))


def copy_of_the_project(folder):
    ignored = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "build", "install", "log", "runs"
    )
    return shutil.copytree(ROOT, folder / "oeclbf_ros", ignore=ignored)


def test_an_installed_wheel_finds_its_scenarios_and_model(tmp_path):
    source, site = copy_of_the_project(tmp_path / "source"), tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True, capture_output=True)
    shutil.rmtree(source)
    program = """from oeclbf_ros.resources import shipped
print(*shipped("models").iterdir(), *shipped("config").iterdir())"""
    environment = {**os.environ, "PYTHONPATH": str(site)}
    files = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True
    ).split()
    assert {
        f"{site}/oeclbf_ros/models/attention.onnx",
        f"{site}/oeclbf_ros/config/forest.yaml",
    } < set(files)
    assert (site / "share/oeclbf_ros/launch/swarm.launch.py").exists()


@pytest.mark.skipif(
    not (shutil.which("ros2") and shutil.which("colcon")),
    reason="needs ros2 launch and colcon, which the rclpy wheels lack",
)
def test_ros2_launch_flies_the_demo_after_a_colcon_build(tmp_path):
    copy_of_the_project(tmp_path / "src")
    subprocess.run(["colcon", "build"], cwd=tmp_path, check=True, capture_output=True)

    def ros2(words):
        return ["bash", "-c", f"source install/setup.bash && exec ros2 {words}"]

    def output(words):
        return subprocess.check_output(ros2(words), cwd=tmp_path, text=True, timeout=60)

    assert "no description given" not in output("launch oeclbf_ros swarm.launch.py --show-args")
    with started(ros2("launch oeclbf_ros swarm.launch.py out:=run"), tmp_path) as flight:
        read_until(flight, "taking off")
        assert "2.0" in output(
            "param get --no-daemon --spin-time 3 /sim/cf1/controller vehicle.max_speed"
        )
        echo = "topic echo --no-daemon --once /sim/cf1/odom nav_msgs/msg/Odometry"
        assert "frame_id: world" in output(echo)
        printed = flight.communicate(timeout=200)[0]
        assert not members(flight.pid)
    assert summary(tmp_path)["passed"], printed
    assert "ERROR" not in printed
