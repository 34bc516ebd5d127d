"""The Crazyswarm2 backend. test_backend_contract.py flies it on the real servers."""

import math
import subprocess
import time
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from graph_tools import FLY, OECLBF, check, rclpy, read_until, spin_until, started
from lab import needs, needs_server, needs_simulator, serving, write_room

# isort: split
from geometry_msgs.msg import Pose
from nav_msgs.msg import Odometry
from std_srvs.srv import Empty

from oeclbf_ros import InputError, load_scenario
from oeclbf_ros.core.rotations import from_angles, to_quaternion
from oeclbf_ros.results.score import score
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.crazyswarm2.configuration import fit, read_robots
from oeclbf_ros.ros.crazyswarm2.frames import from_odom
from oeclbf_ros.ros.crazyswarm2.motion_capture import Sightings
from oeclbf_ros.settings import Lidar
from oeclbf_ros.supervision.backend import Options

CRAZYFLIES = """
robots:
  cf1: {enabled: true, type: small, uri: "radio://0/80/2M/01", initial_position: [-1.7, 1.3, 0]}
  cf2:
    enabled: true
    type: big
    uri: radio://0/80/2M/02
    initial_position: [1.7, 0, 0]
    reference_frame: mine
    firmware_logging: {default_topics: {pose: {frequency: 20}}}
  cf3: {enabled: True, type: big, uri: "radio://1/90/2M/03", initial_position: [-1.7, -1.3, 0]}
  cf4: {enabled: false, type: gone}
robot_types:
  small: {}
  big: {reference_frame: map, firmware_logging: {default_topics: {odom: {frequency: 50}}}}
all:
  firmware_logging: {enabled: true, default_topics: {pose: {frequency: 10}}}
"""


def fitted(tmp_path, text, server="cpp"):
    (tmp_path / "c.yaml").write_text(text)
    return fit(load_scenario("rehearsal"), Options(server, str(tmp_path / "c.yaml")))


@pytest.mark.parametrize("version", ["", "fileversion: 2", "fileversion: 3"])
def test_a_robots_settings_beat_its_types_and_those_beat_all(tmp_path, version):
    (tmp_path / "c.yaml").write_text(version + CRAZYFLIES)
    robots = read_robots(tmp_path / "c.yaml")
    assert [r.logging for r in robots.values()] == [
        {"pose": 10},
        {"pose": 20, "odom": 50},
        {"pose": 10, "odom": 50},
    ]
    frames = ["world", "mine", "map"] if "3" in version else ["world"] * 3
    assert [robot.frame for robot in robots.values()] == frames


def test_the_margins_follow_the_labs_onboard_controller(tmp_path):
    mellinger = CRAZYFLIES + "  firmware_params: {stabilizer: {controller: 2}}"
    assert fitted(tmp_path, CRAZYFLIES).vehicle.controller == "pid"
    assert fitted(tmp_path, mellinger).vehicle.controller == "mellinger"
    assert fitted(tmp_path, CRAZYFLIES, "sim").vehicle.controller == "mellinger"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "small: {}",
            "small: {firmware_params: {stabilizer: {controller: 2}}}",
            "give every drone 2",
        ),
        ("cf3: {enabled: True", "cf3: {enabled: false", "robots.cf3: missing or not enabled"),
        ("type: small", "type: tiny", "tiny: missing"),
        ("frequency: 20", "frequency: fast", "fast"),
        ("robots:", "robots: 3\nrest:", "follow Crazyswarm2's own"),
    ],
)
def test_a_bad_crazyflies_file_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"c\.yaml: .*{message}"):
        fitted(tmp_path, CRAZYFLIES.replace(old, new))


def test_the_two_servers_odometry_gives_one_state():
    rotation, velocity = from_angles(0.1, 0.3, math.pi / 2), np.array([1.0, 0.5, -0.2])
    cpp, python = Odometry(), Odometry(child_frame_id="cf1")
    for odom, attitude, speed in (
        (cpp, rotation, velocity),
        (python, from_angles(0.1, -0.3, math.pi / 2), velocity @ rotation),
    ):
        q = odom.pose.pose.orientation
        q.x, q.y, q.z, q.w = to_quaternion(attitude)
        topics.set_xyz(odom.twist.twist.linear, speed.tolist())
        assert from_odom(odom).velocity == pytest.approx(velocity)
        assert from_odom(odom).rotation == pytest.approx(rotation)
    python.twist.twist.angular.z = 28.6
    assert from_odom(python).rates[2] == pytest.approx(0.5, abs=0.001)


@needs("crazyflie_interfaces", "Crazyswarm2")
def test_with_no_crazyswarm2_server_the_check_says_so(tmp_path):
    write_room(tmp_path)
    done = check(tmp_path, "--backend", "crazyswarm2")
    assert done.returncode == 1
    assert "no Crazyswarm2 server is ready for cf1, cf2, cf3" in done.stderr


@needs_simulator
def test_a_running_crazyswarm2_is_joined_and_hears_nothing_from_a_simulation(tmp_path, probe):
    from crazyflie_interfaces.msg import FullState

    scenario, heard = write_room(tmp_path), []
    probe.create_subscription(FullState, "/cf1/cmd_full_state", heard.append, 1000)
    server = "ros2 launch crazyflie launch.py backend:=sim mocap:=False teleop:=False"
    moved = [
        d.model_copy(update={"start": (d.start[0], d.start[1] + 0.5, 0.0)}) for d in scenario.drones
    ]
    with started([*server.split(), "crazyflies_yaml_file:=crazyflies.yaml"], tmp_path):
        assert subprocess.run([*FLY, "room.json"], cwd=tmp_path).returncode == 0
        joined = check(tmp_path, "--backend", "crazyswarm2")
        assert joined.returncode == 0, joined.stdout + joined.stderr
        with started([*FLY, "room.json", "--backend", "crazyswarm2"], tmp_path) as flight:
            read_until(flight, "ready; to go")
            until = time.monotonic() + 2
            spin_until(probe, lambda: time.monotonic() > until)
            assert not heard
            subprocess.run([*OECLBF, "send", "takeoff", "cf1"], check=True)
            spin_until(probe, lambda: heard and heard[-1].pose.position.z > 0.3)
        write_room(tmp_path, drones=moved)
        assert (
            "0.50 m from its start; put it at" in check(tmp_path, "--backend", "crazyswarm2").stdout
        )


def test_motion_capture_that_loses_a_drone_is_noticed():
    now, seen, lost = [1.0], Pose(), Pose()
    sightings, lost.position.x = Sightings(lambda: now[0]), math.nan
    for now[0], poses in ((1.0, {"cf1": seen, "cf2": seen}), (2.0, {"cf1": seen, "cf2": lost})):
        sightings.note(
            SimpleNamespace(poses=[SimpleNamespace(name=n, pose=p) for n, p in poses.items()])
        )
    assert [sightings.last(name) for name in ("cf1", "cf2", "cf3")] == [2.0, 1.0, None]


@needs("crazyflie_interfaces", "Crazyswarm2")
def test_a_landing_never_waits_for_the_reply_to_its_release(probe):
    from crazyflie_interfaces.srv import Land, NotifySetpointsStop

    from oeclbf_ros.ros.crazyswarm2.drone import RemoteDrone

    drone, landings = RemoteDrone(probe, "/cf1", "world"), []
    probe.create_service(
        Land, "/cf1/land", lambda asked, reply: landings.append(asked.height) or reply
    )
    mute = rclpy.create_node("mute")  # never spun, so it never replies
    mute.create_service(NotifySetpointsStop, "/cf1/notify_setpoints_stop", lambda _, reply: reply)
    spin_until(probe, lambda: drone.lander.service_is_ready() and drone._notify.service_is_ready())
    drone.land(0.25, 1.0)
    spin_until(probe, lambda: landings == [0.25, 0.25], 10)
    mute.destroy_node()


@needs("crazyflie_interfaces", "Crazyswarm2")
def test_a_server_without_any_state_is_named_and_sent_nothing(tmp_path, probe):
    from crazyflie_interfaces.msg import FullState

    write_room(tmp_path)
    heard = []
    probe.create_subscription(FullState, "/cf1/cmd_full_state", heard.append, 10)
    probe.create_service(Empty, "/all/emergency", lambda _, reply: reply)
    with started([*FLY, "room.json", "--backend", "crazyswarm2", "--go"], tmp_path) as flight:
        spin_until(probe, lambda: flight.poll() is not None, 90)
        assert "cf1: no odom, pose or /tf from world to cf1" in flight.stdout.read()
    assert (flight.returncode, heard) == (1, [])


@needs_server
@pytest.mark.parametrize("controller", [1, 2])
def test_the_packaged_logging_of_poses_at_10_hz_is_enough_for_either_controller(
    tmp_path, controller
):
    scenario = write_room(tmp_path, lidar=Lidar(rate=10, noise=0.01))
    path = tmp_path / "crazyflies.yaml"
    content = yaml.safe_load(path.read_text())
    content["all"]["firmware_logging"]["default_topics"] = {
        "pose": {"frequency": 10},
        "status": {"frequency": 1},
    }
    content["all"]["firmware_params"]["stabilizer"]["controller"] = controller
    path.write_text(yaml.safe_dump(content))
    arguments = "--backend crazyswarm2 --server cflib --crazyflies crazyflies.yaml --go --out run"
    with (
        serving(scenario) as peer,
        started([*FLY, "room.json", *arguments.split()], tmp_path) as flight,
    ):
        printed = flight.communicate(timeout=80)[0]
    assert flight.returncode == 0, printed
    assert peer.vehicles.pid.tolist() == [controller == 1] * 3
    assert score(scenario, np.array(peer.track)).safe.all()
    assert not any(board.locked or board.longest_fall > 0.05 for board in peer.boards)
