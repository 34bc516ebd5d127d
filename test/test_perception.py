import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oeclbf_ros import Mode, Observation, SafetyFilter, Scan, Settings
from oeclbf_ros.core.envelope import BLIND_RANGE, derive
from oeclbf_ros.core.perception import memory
from oeclbf_ros.core.perception.scans import HIT, KIND, LENGTH, NO_RETURN, UNKNOWN, read

INF = math.inf
DECK = Settings(lidar={"model": "multiranger"})


def scan_of(ranges, time=0.0, yaw=0.0, start=-math.pi, step=None, x=0.0, low=0.01):
    step = math.tau / max(len(ranges), 1) if step is None else step
    return Scan(time, x, 0.0, yaw, start, step, low, 3.49, np.array(ranges, dtype=float))


def hits_of(rays):
    beams = rays.beams[rays.beams[:, KIND] == HIT]
    return (rays.x, rays.y) + beams[:, :2] * beams[:, LENGTH, None]


def mapped(settings, scans):
    e, m = derive(settings), memory.empty_memory()
    for scan in scans:
        memory.keep_centred(e, m, scan.x, scan.y)
        memory.remember(e, m, read(scan))
    return e, m


def test_ranges_are_read_as_rep_117_says():
    ranges = [0.0, math.nan, -INF, INF, 1.0, 0.005, 9.0, -1.0, 3.49]
    beams = read(scan_of(ranges)).beams
    assert beams[:, KIND].tolist() == [UNKNOWN, UNKNOWN, HIT, NO_RETURN, HIT] + [UNKNOWN] * 3 + [
        NO_RETURN
    ]
    assert beams[:, LENGTH].tolist() == [0, 0, 0.01, 3.49, 1.0, 0, 0, 0, 3.49]


@pytest.mark.parametrize(
    "scan",
    [
        scan_of([]),
        scan_of([0.0] * 4),
        scan_of([0.0] * 4, low=0.0),
        scan_of([math.nan] * 4),
        scan_of([1.0] * 4, step=math.nan),
        scan_of([1.0] * 4, step=0.0),
        scan_of([1.0] * 4, yaw=INF),
    ],
)
def test_a_scan_that_says_nothing_leaves_the_drone_blind(scan):
    step = SafetyFilter(Settings()).step(Observation(0, (0, 0, 1), (0, 0, 0), 0, scan), (1, 0, 0))
    assert step.report.mode == Mode.BLIND
    assert step.setpoint.velocity == (0, 0, 0)


def test_a_clockwise_or_turned_scanner_gives_the_same_point():
    scans = [
        scan_of([INF, INF, INF, 1.0]),
        scan_of([INF, 1.0, INF, INF], start=math.pi, step=-math.pi / 2),
        scan_of([INF, 1.0, INF, INF], yaw=math.pi),
    ]
    for scan in scans:
        assert hits_of(read(scan)) == pytest.approx(np.array([[0, 1]]))


@given(st.lists(st.floats(width=32), max_size=64), st.floats(), st.sampled_from([Settings(), DECK]))
def test_any_scan_gives_a_finite_command(ranges, step, settings):
    safety = SafetyFilter(settings)
    for k in range(3):
        scan = scan_of(ranges, 0.02 * k, step=step)
        setpoint = safety.step(
            Observation(0.02 * k, (0, 0, 1), (0, 0, 0), 0, scan), (1, 0, 0)
        ).setpoint
        assert np.isfinite(np.hstack(setpoint)).all()


def flown(settings, scan_at, steps=150):
    """Push along +x with a drone that follows its setpoints exactly."""
    safety, position, velocity = SafetyFilter(settings), (0, 0, 1), (0, 0, 0)
    for k in range(steps):
        scan = scan_at(0.02 * k, position[0])
        step = safety.step(Observation(0.02 * k, position, velocity, 0, scan), (1, 0, 0))
        position, velocity = step.setpoint.position, step.setpoint.velocity
    return step


def test_an_empty_world_lets_the_drone_fly():
    step = flown(Settings(), lambda t, x: scan_of([INF] * 180, t, x=x))
    assert step.setpoint.velocity[0] == pytest.approx(1, abs=0.01)


def test_invalid_beams_are_never_free():
    ranges = np.full(180, INF)
    ranges[60:120] = math.nan
    step = flown(Settings(), lambda t, x: scan_of(ranges, t, x=x))
    assert "unseen" in step.report.binding
    assert step.setpoint.position[0] < 0.1


def test_one_scan_sent_again_and_again_is_not_fresh():
    step = flown(Settings(), lambda t, x: scan_of([INF] * 180))
    assert step.report.mode == Mode.BLIND
    assert abs(step.setpoint.velocity[0]) < 1e-3


def test_a_hit_is_kept_until_beams_pass_through_it():
    wall, gone, unknown = (scan_of([r] * 180) for r in (1.0, INF, math.nan))
    unknown.ranges[0] = 1.0
    kept = mapped(Settings(), [wall])[1].hits
    assert np.array_equal(mapped(Settings(), [wall, unknown])[1].hits, kept)
    assert kept.any()
    assert not mapped(Settings(), [wall, gone])[1].hits.any()


def test_the_memory_moves_with_the_drone_and_keeps_what_is_near():
    scans = [scan_of([1.0] * 180, x=x) for x in (0, 17.0)] + [scan_of([0.3] * 180, x=20.0)]
    e, m = mapped(Settings(), scans)
    assert memory.cell_of(e, m, 20.05, 0.05) == (memory.SIDE // 2, memory.SIDE // 2)
    assert memory.room_at(e, m, *memory.cell_of(e, m, 18.0, 0.0)) < e.cell


def test_a_cones_no_return_frees_only_when_repeated_and_only_nearby():
    def free(count, x):
        e, m = mapped(DECK, [scan_of([INF] * 4)] * count)
        return m.votes[memory.cell_of(e, m, x, 0.01)] == memory.FREE

    assert not free(1, 0.8)
    assert free(2, 0.8)
    assert not free(50, BLIND_RANGE + 0.05)


@pytest.mark.parametrize("near", [0.45, 0.3, 0.15, 0.06])
def test_no_returns_never_erase_a_near_hit(near):
    def scan_at(time, x):
        return scan_of([INF, INF, near if time < 0.03 else INF, INF], time, x=x)

    e, m = mapped(DECK, [scan_at(0.02 * k, 0.0) for k in range(50)])
    assert memory.room_at(e, m, *memory.cell_of(e, m, near, 0.0)) < 1.5 * e.cell
    assert flown(DECK, scan_at).setpoint.position[0] < max(near - 0.1, 0.01)
