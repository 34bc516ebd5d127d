"""What is particular to each backend, and the preflight check."""

import math
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from graph_tools import FLY, OECLBF, read_until, spin_until, started, summary
from lab import needs, needs_cflib, needs_simulator, serving, write_room

# isort: split
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from oeclbf_ros import InputError, Setpoint, load_scenario
from oeclbf_ros.backends.radio import RadioBudget
from oeclbf_ros.backends.registry import load_backend
from oeclbf_ros.core.rotations import from_angles, to_quaternion
from oeclbf_ros.core.vectors import ZERO
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.crazyswarm2.configuration import fit, read_robots
from oeclbf_ros.ros.crazyswarm2.frames import from_odom
from oeclbf_ros.ros.preflight import watching
from oeclbf_ros.settings import Lidar
from oeclbf_ros.sim.crtp import Crtp
from oeclbf_ros.sim.firmware import Firmware
from oeclbf_ros.supervision.backend import Options

ROOT = Path(__file__).parent.parent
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


def check(folder, *words):
    command = [*OECLBF, "check", "room.json", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)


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


def test_an_overloaded_radio_is_refused_with_its_load():
    links = {f"cf{k}": (f"radio://{k // 6}/80/2M/{k}", 100) for k in range(8)}
    budget = RadioBudget(links)
    assert "radio://0 would carry 900 packets" in next(budget.problems("cf0"))
    assert not list(budget.problems("cf7"))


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


def test_the_peer_ignores_malformed_packets():
    protocol, rng = Crtp(Firmware()), np.random.default_rng(0)
    for _ in range(20_000):
        protocol.answer(bytes([rng.integers(256), *rng.integers(0, 9, rng.integers(0, 6))]))
    assert protocol.answer(b"\xf1\x00") == b"\xf1Bitcraze Crazyflie"


@needs_cflib
def test_cflib_sends_full_states_in_the_firmwares_units(tmp_path):
    scenario = write_room(tmp_path)
    with serving(scenario) as peer:
        backend = load_backend("cflib")(scenario, Options())
        deadline = time.monotonic() + 20
        while list(backend.problems(0)) and time.monotonic() < deadline:
            time.sleep(0.05)
        sent = Setpoint(0, (1, 2, 3), (0.1, 0.2, 0.3), (-1, -2, -3), 2.5, 0.5, ZERO, ZERO)
        for setpoint in (sent, sent._replace(position=(40, 0, 1))):  # too far for 16 bits
            backend.stream(0, setpoint)
            time.sleep(0.3)
        assert np.hstack(peer.boards[0]._streamed[1:6]) == pytest.approx(
            np.hstack(sent[1:6]), abs=0.005
        )
        assert backend.read(0).scan.ranges[2] == pytest.approx(1.4, abs=0.1)
        assert backend.read(0).scan.ranges[0] == math.inf
        backend.close()


@needs_cflib
def test_the_check_names_each_unfit_drone_and_its_mend(tmp_path):
    scenario = write_room(tmp_path)
    with serving(scenario) as peer:
        fit_ = check(tmp_path, "--backend", "cflib")
        assert (fit_.returncode, fit_.stdout.splitlines()[-1]) == (0, "It can fly."), fit_.stderr
        peer.silent, peer.volts[1], peer.boards[1].locked = {0}, 3.5, True
        peer.protocols[2].parameters["deck.bcMultiranger"] = 0
        unfit = check(tmp_path, "--backend", "cflib")
        assert not any(board.armed for board in peer.boards)
    assert unfit.returncode == 1
    for words in (
        "cf1: no answer at udp",
        "cf2: its battery is at 3.50 V",
        "reboot required",
        "cf3: it has no Multi-ranger",
    ):
        assert words in unfit.stdout


@needs_cflib
def test_a_drone_whose_radio_dies_is_named_and_the_others_finish_under_pid(tmp_path):
    vehicle = load_scenario("rehearsal").vehicle.model_copy(update={"controller": "pid"})
    scenario = write_room(tmp_path, vehicle=vehicle, duration=25)
    command = [*FLY, "room.json", "--out", "run", "--backend", "cflib", "--go"]
    with serving(scenario) as peer, started(command, tmp_path) as flight:
        read_until(flight, "flying:  2")
        peer.silent = {0}
        spin = time.monotonic() + 90
        while flight.poll() is None and time.monotonic() < spin:
            time.sleep(0.2)
        assert peer.vehicles.pid.all()
        assert [board.locked for board in peer.boards] == [True, False, False]
    assert "link_silent" in summary(tmp_path)["faults"]["cf1"]
    assert [drone["settled"] for drone in summary(tmp_path)["drones"]] == [False, True, True]


@pytest.mark.parametrize("qos", [qos_profile_sensor_data, topics.RELIABLE])
def test_scans_come_from_any_topic_whatever_its_reliability(probe, qos):
    class Wired(load_backend("sim")):
        simulated = classmethod(lambda *_: False)

    scenario = load_scenario("rehearsal").model_copy(update={"lidar": Lidar(topic="/laser/{name}")})
    message = LaserScan(angle_increment=math.pi / 2, range_max=5.0, ranges=[1.5, 2.5, 3.5, 4.5])
    laser = probe.create_publisher(LaserScan, "/laser/cf2", qos)
    with watching(probe, Wired, scenario, Options()) as watch:
        spin_until(probe, lambda: laser.publish(message) or watch.outside_scans)
        watch.backend.vehicles.positions[:, 2] = 1.0
        watch.backend.advance()
        watch.sense(0.02, [False] * 3)
    assert watch.monitors[1].scan.ranges == pytest.approx([3.5, 4.5, 1.5, 2.5])


def test_another_package_adds_a_backend_by_an_entry_point(tmp_path):
    info = tmp_path / "ideal-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: ideal\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[oeclbf_ros.backends]\nideal = own_backend:Ideal\n")
    path = os.pathsep.join(
        [str(tmp_path), str(ROOT / "examples"), os.environ.get("PYTHONPATH", "")]
    )
    write_room(tmp_path, lidar=Lidar(rate=10))
    with started([*FLY, "room.json", "--backend", "ideal"], tmp_path, PYTHONPATH=path) as flight:
        printed = flight.communicate(timeout=200)[0]
    assert "3 of 3 at their goals, 0 unsafe" in printed
    assert "use one of sim, cflib, crazyswarm2" in check(tmp_path, "--backend", "ideal").stderr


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
