"""What hardware sends, on its way to the controller."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oeclbf_ros import Settings
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.perception.scans import HIT, KIND, LENGTH, NO_RETURN, UNKNOWN, read
from oeclbf_ros.core.rotations import from_angles, from_quaternion, to_angles, to_quaternion
from oeclbf_ros.settings import Lidar
from oeclbf_ros.supervision.backend import Estimate, Ranges, Telemetry
from oeclbf_ros.supervision.faults import Fault
from oeclbf_ros.supervision.monitor import Monitor
from oeclbf_ros.supervision.ranging import levelled

INF, PI = math.inf, math.pi
HOVER = Estimate(0.0, (0.0, 0.0, 1.0), np.eye(3), (0.0, 0.0, 0.0))
DECK = Settings(lidar={"model": "multiranger"})


def ranges_of(values, time=0.0, start=-PI, step=None, **keys):
    step = math.tau / max(len(values), 1) if step is None else step
    return Ranges(time, start, step, 0.01, 3.49, np.array(values, np.float32), **keys)


def hits(raw, lidar=Lidar(), state=HOVER):  # noqa: B008
    rays = read(levelled(raw, lidar, state))
    beams = rays.beams[rays.beams[:, KIND] == HIT]
    return (rays.x, rays.y) + beams[:, :2] * beams[:, LENGTH, None]


@pytest.mark.parametrize("yaw", [0.0, 2.0])
@pytest.mark.parametrize("turning", [1, -1])
@pytest.mark.parametrize(
    "mount",
    [
        (0,) * 6,
        (0, 0, 0, 0, 0, PI),
        (0, 0, 0, PI, 0, 0),
        (0.05, 0, 0, 0, 0, 0),
        (0, 0.05, 0, PI, 0, 1),
    ],
)
def test_any_mount_and_sweep_gives_the_same_world_point(mount, turning, yaw):
    point, body = np.array([0.8, 0.5, 0.0]), from_angles(0, 0, yaw)
    x, y, _ = (point @ body - mount[:3]) @ from_angles(*mount[3:])
    values = np.full(720, INF)
    values[round(turning * (math.atan2(y, x) + PI) / math.tau * 720) % 720] = math.hypot(x, y)
    found = hits(
        ranges_of(values, step=turning * math.tau / 720),
        Lidar(mount=mount),
        HOVER._replace(rotation=body),
    )
    assert found == pytest.approx(point[None, :2], abs=0.008)


def test_the_decks_four_ranges_are_placed_by_start_and_increment():
    found = hits(ranges_of([1, 2, 3, 0.5]), DECK.lidar)
    assert found == pytest.approx(np.array([[-1, 0], [0, -2], [3, 0], [0, 0.5]]), abs=1e-6)


def test_special_values_keep_their_meaning():
    beams = read(levelled(ranges_of([0.0, math.nan, -INF, INF, 1.0, 9.0]), Lidar(), HOVER)).beams
    assert beams[:, KIND].tolist() == [UNKNOWN, UNKNOWN, HIT, NO_RETURN, HIT, UNKNOWN]


def test_a_tilted_beam_is_levelled_and_the_floor_is_no_obstacle():
    tilted = HOVER._replace(rotation=from_angles(0, 0.4, 0))
    found = hits(ranges_of([2.0, INF, 1 / math.sin(0.4), INF]), state=tilted)
    assert found == pytest.approx(np.array([[-2 * math.cos(0.4), 0]]), abs=1e-6)


def test_travel_during_a_sweep_is_allowed_for():
    flying = HOVER._replace(velocity=(2.0, 0.0, 0.0))
    found = hits(ranges_of([INF, INF, 1.0, INF], time_increment=0.025), state=flying)
    assert found == pytest.approx(np.array([[1.1, 0]]), abs=1e-6)


def watched(scan_at, speed=0.5, settings=DECK):
    monitor, passed = Monitor(settings, derive(settings)), 0
    for now in np.arange(60) * 0.02:
        estimate = Estimate(now, (speed * now, 0.0, 1.0), np.eye(3))
        monitor.update(now, Telemetry(estimate), 0.02, True)
        monitor.look(now, scan_at(now))
        passed += monitor.scan is not None
    return monitor, passed


@pytest.mark.parametrize(
    ("scan_at", "fault"),
    [
        (lambda now: ranges_of([0.0] * 4, now), Fault.SCAN_STALE),  # no deck
        (lambda now: ranges_of([], now), Fault.SCAN_STALE),
        (lambda now: ranges_of([1.0] * 4, now, step=math.nan), Fault.SCAN_STALE),
        (lambda now: ranges_of([1.0] * 4), Fault.SCAN_STALE),  # an old one, sent again
        (lambda now: ranges_of([1.0 + now] * 4, now + 1e6), Fault.SCAN_STALE),  # another clock
        (lambda now: ranges_of([1.0] * 4, now), Fault.SCAN_FROZEN),
    ],
)
def test_a_dead_sensor_is_named(scan_at, fault):
    monitor, passed = watched(scan_at)
    assert (monitor.faults, passed <= 1) == ({fault}, True)


@pytest.mark.parametrize(("value", "speed"), [(INF, 0.5), (1.0, 0.0)])
def test_an_unchanging_scan_is_sound_in_open_space_or_at_rest(value, speed):
    monitor, passed = watched(lambda now: ranges_of([value] * 4, now), speed)
    assert (monitor.faults, passed) == (set(), 12)
    assert monitor.state.velocity == pytest.approx((speed, 0, 0))


@given(st.lists(st.floats(width=32), max_size=40), st.floats(), st.floats(), st.floats())
def test_any_scan_is_dropped_or_made_readable(values, start, step, interval):
    monitor = Monitor(DECK, derive(DECK))
    monitor.update(0.0, Telemetry(HOVER), 0.02, True)
    monitor.look(0.0, ranges_of(values, 0.0, start, step, time_increment=interval))
    assert monitor.scan is None or math.isfinite(monitor.scan.angle_min)


@given(st.floats(-3, 3), st.floats(-1.5, 1.5), st.floats(-3, 3))
def test_attitudes_survive_conversion(roll, pitch, yaw):
    rotation = from_quaternion(to_quaternion(from_angles(roll, pitch, yaw)))
    assert to_angles(rotation) == pytest.approx((roll, pitch, yaw), abs=1e-6)
