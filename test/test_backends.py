"""What is particular to each backend, and the preflight check."""

import math
import os
import time

import numpy as np
import pytest
from conftest import ROOT
from graph_tools import FLY, check, read_until, spin_until, started, summary
from lab import needs_cflib, serving, write_room

# isort: split
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from oeclbf_ros import BagReader, Setpoint, load_scenario
from oeclbf_ros.backends.radio import RadioBudget, for_crazyflies
from oeclbf_ros.backends.registry import load_backend
from oeclbf_ros.core.vectors import ZERO
from oeclbf_ros.ros.preflight import watching
from oeclbf_ros.settings import Bounds, Lidar
from oeclbf_ros.sim.crtp import Crtp
from oeclbf_ros.sim.firmware import Firmware
from oeclbf_ros.supervision.backend import Options


def test_an_overloaded_radio_is_refused_with_its_load():
    links = {f"cf{k}": (f"radio://{k // 6}/80/2M/{k}", 100) for k in range(8)}
    budget = RadioBudget(links)
    assert "radio://0 would carry 900 packets" in next(budget.problems("cf0"))
    assert not list(budget.problems("cf7"))


def test_real_drones_are_fenced_in_to_where_setpoints_reach():
    room = load_scenario("rehearsal")
    assert for_crazyflies(room) == room
    for bounds in (None, Bounds(min=(-99, -99, 0), max=(99, 99, 99))):
        fence = for_crazyflies(room.model_copy(update={"bounds": bounds})).bounds
        assert (fence.min, fence.max) == ((-30, -30, 0), (30, 30, 30))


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
    # Played back, a real flight's bag has no topic that a supervisor or a drone listens to.
    bag = BagReader(tmp_path / "run")
    assert list(bag.messages(lambda topic, _: topic == "/recorded/cf2/setpoint"))
    assert {topic.split("/")[1] for topic in bag.topics} == {"recorded", "diagnostics"}


@pytest.mark.parametrize("qos", [qos_profile_sensor_data, 10])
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


def register(folder, name, target):
    """As installing a package would. Returns the PYTHONPATH."""
    (info := folder / f"{name}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[oeclbf_ros.backends]\n{name} = {target}\n")
    places = folder, ROOT / "examples", ROOT / "test", os.environ.get("PYTHONPATH", "")
    return os.pathsep.join(map(str, places))


def test_another_package_adds_a_backend_by_an_entry_point(tmp_path):
    path = register(tmp_path, "ideal", "own_backend:Ideal")
    write_room(tmp_path, lidar=Lidar(rate=10))
    with started([*FLY, "room.json", "--backend", "ideal"], tmp_path, PYTHONPATH=path) as flight:
        printed = flight.communicate(timeout=200)[0]
    assert "3 of 3 at their goals, 0 unsafe" in printed
    assert (
        "use one of ideal, sim, cflib, crazyswarm2" in check(tmp_path, "--backend", "odeal").stderr
    )


def test_a_clock_at_a_twentieth_of_real_time_gives_the_same_flight(tmp_path):
    path = register(tmp_path, "slow", "slow_backend:Slow")
    (tmp_path / "hop.yaml").write_text(
        "drones: [{name: cf1, start: [0, 0, 0.4], goal: [0.6, 0, 0.4]}]"
    )
    for out, backend in (("usual", "sim"), ("run", "slow")):
        with started(
            [*FLY, "hop.yaml", "--backend", backend, "--out", out], tmp_path, PYTHONPATH=path
        ) as flight:
            assert flight.wait(200) == 0
    usual, slow = (
        np.loadtxt(tmp_path / out / "trajectory.csv", delimiter=",", skiprows=1, usecols=2)
        for out in ("usual", "run")
    )
    usual, slow = (x[np.argmax(x > 0.002) :][:60] for x in (usual, slow))
    assert slow == pytest.approx(usual, abs=0.02)
    assert summary(tmp_path)["faults"] == {}
