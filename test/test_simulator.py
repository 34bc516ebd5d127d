import math

import numpy as np
import pytest
import shapely
from conftest import box, fly, scenario_of

from oeclbf_ros import Mode, Setpoint
from oeclbf_ros.results.log import FlightLog
from oeclbf_ros.results.score import score
from oeclbf_ros.results.statistics import wilson
from oeclbf_ros.scenario.generators import POINT, generate
from oeclbf_ros.settings import Comms, Vehicle
from oeclbf_ros.sim.lidar import Lidars
from oeclbf_ros.sim.link import Link, Mailbox
from oeclbf_ros.sim.vehicles import Vehicles

ZERO = (0.0, 0.0, 0.0)


def setpoint(position=ZERO, velocity=ZERO, acceleration=ZERO, time=0.0):
    return Setpoint(time, position, velocity, acceleration, 0.0, 0.0, position, velocity)


# The firmware's Mellinger controller in Crazyswarm2 1.0.5's simulator, on a run and a stop
@pytest.mark.parametrize(
    ("speed", "accel", "brakes_at", "error", "overshoot"),
    [
        (1, 2, 1.5, 0.083, 0.074),
        (1, 4, 1.25, 0.102, 0.098),
        (2, 2, 2.0, 0.091, 0.061),
        (2, 4, 1.5, 0.160, 0.150),
    ],
)
def test_the_crazyflie_answers_as_the_firmware_does(speed, accel, brakes_at, error, overshoot):
    drone, x, v, errors = Vehicles(Vehicle(), np.array([[0, 0, 1.0]])), 0.0, 0.0, []
    farthest = 0.0
    for t in np.arange(250) * 0.02 + 1e-9:
        a = -accel * (v > 1e-6) if t > brakes_at else accel * (v < speed - 1e-6)
        errors.append(abs(drone.positions[0, 0] - x))
        drone.step([setpoint((x, 0, 1), (v, 0, 0), (a, 0, 0))])
        after = np.clip(v + a * 0.02, 0, speed)
        x, v, farthest = x + (v + after) * 0.01, after, max(farthest, drone.positions[0, 0])
    assert max(errors) == pytest.approx(error, rel=0.15)
    assert farthest - x == pytest.approx(overshoot, rel=0.15)


def test_the_pid_model_answers_as_the_firmwares_does():
    """There, on the 1 m/s run: 51 cm of error, 1 cm of overshoot, and a peak of 1.08 m/s."""
    drone, x, v, rows = Vehicles(Vehicle(controller="pid"), np.array([[0, 0, 1.0]])), 0.0, 0.0, []
    for t in np.arange(250) * 0.02 + 1e-9:
        drone.step([setpoint((x, 0, 1), (9, 9, 9), (9, 9, 9))])  # which it ignores
        v = np.clip(v + (0.04 if t < 1.5 else -0.04), 0, 1)
        x += 0.02 * v
        rows.append((x - drone.positions[0, 0], drone.velocities[0, 0]))
    errors, speeds = np.transpose(rows)
    assert (errors.max(), speeds.max()) == pytest.approx((0.51, 1.08), rel=0.1)
    assert errors.min() > -0.03


def test_the_crazyflie_saturates_and_falls_without_setpoints():
    drones = Vehicles(Vehicle(), np.array([[0, 0, 1.0], [1, 0, 1.0]]))
    for _ in range(50):
        drones.step([setpoint((0, 0, 100)), None])
    assert drones.velocities[0, 2] == pytest.approx(0.48 / 0.034 - 9.81, rel=0.05)
    assert drones.positions[1, 2] == 0


def test_the_point_moves_before_it_accelerates_and_is_limited_per_axis():
    point = Vehicles(Vehicle(**POINT["vehicle"]), np.array([[0, 0, 1.0]]))
    point.step([setpoint(velocity=(9, -9, 9))])
    assert np.r_[point.positions[0], point.velocities[0]] == pytest.approx([0, 0, 1, 0.3, -0.3, 0])
    point.step([setpoint(velocity=(9, -9, 9))])
    assert np.r_[point.positions[0], point.velocities[0]] == pytest.approx(
        [0.009, -0.009, 1, 0.5, -0.5, 0]
    )


def test_the_lidar_agrees_with_shapely():
    obstacles = [box(1, -1, 2, 1), box(-3, 0, -2, 5), {"circle": [0, -2], "radius": 0.7}]
    scenario = scenario_of([((0, 0), (0, 0))], {}, obstacles=obstacles)
    shapes = [shapely.Polygon(o["polygon"]) for o in obstacles[:2]]
    solid = shapely.union_all([*shapes, shapely.Point(0, -2).buffer(0.7, 512)])
    (scan,) = Lidars(scenario, None).scan(0.0, np.array([[0.1, 0.2, 1]]), np.array([0.7]))
    for k, measured in enumerate(scan.ranges):
        angle = 0.7 + scan.angle_min + k * scan.angle_increment
        beam = shapely.LineString(
            [(0.1, 0.2), (0.1 + 4 * math.cos(angle), 0.2 + 4 * math.sin(angle))]
        )
        expected = (
            shapely.Point(0.1, 0.2).distance(beam & solid) if beam.intersects(solid) else math.inf
        )
        assert measured == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("degrees", "seen"), [(0, True), (12, True), (16, False), (45, False)])
def test_a_cone_gives_its_nearest_return(degrees, seen):
    centre = 2 * np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])
    obstacles = [{"circle": centre.tolist(), "radius": 0.05}]
    scenario = scenario_of(
        [((0, 0), (0, 0))], {"lidar": {"model": "multiranger"}}, obstacles=obstacles
    )
    (scan,) = Lidars(scenario, None).scan(0.0, np.array([[0, 0, 1.0]]), np.zeros(1))
    assert scan.ranges == pytest.approx(
        [math.inf, math.inf, 1.95 if seen else math.inf, math.inf], abs=0.002
    )


def test_the_link_has_range_delay_and_loss():
    comms = Comms(range=2, delay=0.1, loss=0.3)
    places = np.array([[0, 0, 1], [-1.9, 0, 1], [2.1, 0, 1]])
    link, box = Link(comms, 5, np.random.default_rng(0)), Mailbox(comms, 0.1, 0, [0], 32, 2)
    heard, taken = [], []
    for step in range(3000):
        if arrived := link.receive(step):
            sent_at, senders, starts = arrived
            heard += [(step - sent_at, sender) for sender in senders[starts[0] : starts[1]]]
        rows = box.rows[box.collect(0, 0.02 * step, (0.0, 0.0, 1.0))]
        taken += [(step - sent_at, sender) for sent_at, sender in rows]
        link.send(step, places, step)
        for sender in (1, 2):
            box.post(sender, 0.02 * step, places[sender], (step, sender))
    for messages in (heard, taken):
        assert set(messages) == {(5, 1)}
        assert len(messages) / 3000 == pytest.approx(0.7, abs=0.03)


def test_a_flight_repeats_to_the_bit_and_its_seed_matters():
    (scenario,) = generate("lossy", 1)
    first, again, other = (
        np.array(fly(scenario.model_copy(update={"seed": s, "duration": 4}))[1].samples)
        for s in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_score_sees_what_happens_between_samples():
    flights = [((-1, 0), (1, 0)), ((1, 0.15), (-1, 0.15)), ((-1, 3), (1, 3)), ((-1, 6), (1, 6))]
    flights += [((5, 0, 1), (5, 0, 1)), ((5, 0, 2), (5, 0, 1.55))]
    scenario = scenario_of(flights, obstacles=[{"circle": [0, 3.3], "radius": 0.25}])
    positions = np.array(
        [[d.start for d in scenario.drones], *[[d.goal for d in scenario.drones]] * 2]
    )
    assert score(scenario, positions).settled.tolist() == [False, False, False, True, False, False]


def test_a_flight_ends_though_noisy_positions_never_rest():
    log, rng = FlightLog(scenario_of([((0, 0), (0, 0))])), np.random.default_rng(0)
    log.modes = [Mode.ARRIVED]
    while not log.finished:
        log.add_positions(rng.normal((0, 0, 1), 0.01, (1, 3)))
    assert log.time == pytest.approx(3, abs=0.1)


def test_wilsons_interval():
    assert wilson(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson(1.0, 100) == pytest.approx((0.9630, 1.0), abs=1e-4)
