import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.svm import SVC

from oeclbf_ros import Observation, Settings
from oeclbf_ros.core import motion
from oeclbf_ros.core.broadcast import BODY, GUIDE, LEAD, VELOCITY
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.perception.neighbours import reach
from oeclbf_ros.core.safety import rows, svm
from oeclbf_ros.core.safety.risk_bound import risk_bound

seeds = st.integers(0, 2**32)
CRAZYFLIE = derive(Settings(vehicle={"max_speed": 2, "max_accel": 5}))
POINT = derive(Settings(vehicle={"model": "point", "max_speed": 0.5, "max_accel": 10, "dt": 0.03}))
envelopes = st.sampled_from([CRAZYFLIE, POINT])


def wander(e, rng, reference, steps):
    wish = tuple(rng.normal(0, 2, 3) * (1, 1, not e.planar))
    for _ in range(steps):
        if rng.random() < 0.1:
            wish = tuple(rng.normal(0, 2, 3) * (1, 1, not e.planar))
        reference.command(0.0, motion.nearest_within_limits(e, reference.state, wish))
        yield reference.state


def moving(e, rng, start=(0, 0, 1)):
    reference = motion.Reference(e)
    reference.synchronise(Observation(0, start, (0, 0, 0)))
    list(wander(e, rng, reference, rng.integers(1, 30)))
    return reference


def slope(function, axes=2, step=1e-6):
    return np.array([function(step * d) - function(-step * d) for d in np.eye(3)[:axes]]) / (
        2 * step
    )


def moved(path, shift):
    return rows.Path(*(tuple(point + shift) for point in path[:4]), *path[4:])


@given(envelopes, seeds)
def test_point_barrier_gradient(e, seed):
    rng = np.random.default_rng(seed)
    path, (x, y) = rows.braking_path(e, moving(e, rng).state), rng.uniform(-2, 2, 2)
    value, normal = rows.point_barrier(path, x, y, 0.1)
    assume(value > 0)
    gradient = slope(lambda shift: rows.point_barrier(moved(path, shift), x, y, 0.1)[0])
    assert gradient == pytest.approx(-np.array(normal[:2]), abs=1e-5)


@given(seeds)
def test_neighbour_barrier_gradient(seed):
    """Along the row's own normal; the normal is chosen afresh at each step."""
    e, rng = CRAZYFLIE, np.random.default_rng(seed)
    own, other = motion.Reference(e), motion.Reference(e)
    own.synchronise(Observation(0, (0, 0, 1), (0, 0, 0)))
    other.synchronise(Observation(0, rng.uniform(0.5, 2, 3), (0, 0, 0)))
    path = rows.braking_path(e, own.state)
    normal = rows.neighbour_barrier(e, path, other.state, 1)[1]
    gradient = slope(
        lambda shift: rows.neighbour_barrier(e, moved(path, shift), other.state, 1)[0], 3
    )
    assert gradient == pytest.approx(-np.array(normal) * (1, 1, e.squash), abs=5e-3)


@given(seeds)
def test_svm_gradient(seed):
    e, rng, machine = CRAZYFLIE, np.random.default_rng(seed), svm.empty_svm()
    points = rng.uniform(0.2, 0.4, (20, 7)) * rng.choice([-1, 1], (20, 7))
    assert svm.learn(e, machine, (0.0, 0.0, 1.0), points)[0] > 0
    gamma, place = svm.kernel_gamma(e), rng.uniform(-0.4, 0.4, 3)
    gradient = slope(lambda shift: svm.evaluate(machine, gamma, svm.BIAS, *(place + shift)[:2])[0])
    assert gradient == pytest.approx(
        svm.evaluate(machine, gamma, svm.BIAS, *place[:2])[1:], abs=1e-4
    )


def test_the_svm_is_unsafe_in_a_wall_and_where_nothing_was_seen():
    e, machine = CRAZYFLIE, svm.empty_svm()
    wall = np.zeros((40, 7))
    wall[:, 0], wall[:, 1] = 0.45, np.linspace(-1, 1, 40)
    for _ in range(5):
        svm.learn(e, machine, (0.0, 0.0, 1.0), wall)
    values = [
        svm.evaluate(machine, svm.kernel_gamma(e), svm.BIAS, x, 0.0)[0] for x in (0, 0.45, -5)
    ]
    assert values[0] > 0 > max(values[1:])


@pytest.mark.parametrize("seed", range(10))
def test_the_svm_agrees_with_scikit_learn(seed):
    """Given the bias that scikit-learn finds, the two solve the same problem."""
    rng = np.random.default_rng(seed)
    machine, places = svm.empty_svm(64), rng.uniform(-1, 1, (50, 2))
    machine.samples[:] = rng.uniform(-1, 1, (64, 2))
    machine.labels[:] = np.sign(np.hypot(*machine.samples.T) - 0.7 + rng.normal(0, 0.1, 64))
    machine.alphas[:] = rng.uniform(0, 20, 64)  # the warm start must not matter
    oracle = SVC(C=20, gamma=8, tol=1e-9).fit(machine.samples, machine.labels)
    svm.fit(machine, 8.0, oracle.intercept_[0], 20.0, 100_000, 1e-10)
    ours = [svm.evaluate(machine, 8.0, oracle.intercept_[0], *place)[0] for place in places]
    assert ours == pytest.approx(oracle.decision_function(places), abs=1e-3)


@given(envelopes, seeds)
def test_braking_stays_in_the_braking_path_and_ends_at_its_stop(e, seed):
    rng = np.random.default_rng(seed)
    reference = moving(e, rng)
    path, directions = rows.braking_path(e, reference.state), rng.normal(size=(8, 3))
    limits = [rows.extent(path, tuple(direction)) + 1e-9 for direction in directions]
    for _ in range(200):
        reference.command(0.0, reference.braking_velocity())
        assert (directions @ reference.state[BODY : BODY + 3] <= limits).all()
    assert reference.state[BODY : BODY + 3] == pytest.approx(path.stop, abs=1e-6)


@given(envelopes, seeds, st.integers(1, 25))
def test_reach_bounds_whatever_a_neighbour_does_unheard(e, seed, steps):
    rng = np.random.default_rng(seed)
    reference, directions = moving(e, rng), rng.normal(size=(16, 3)) * (1, 1, not e.planar)
    limits = np.array([reach(e, reference.state, steps, tuple(d)) for d in directions]) + 1e-9
    for state in wander(e, rng, reference, steps):
        for point in (*(state[k : k + 3] for k in (BODY, GUIDE, LEAD)), motion.stop_of(e, state)):
            assert (directions @ point <= limits).all()


@given(envelopes, seeds)
def test_a_backend_can_resume_the_reference_from_a_setpoint(e, seed):
    original, copy = moving(e, np.random.default_rng(seed)), motion.Reference(e)
    copy.resume(original.command(0.0, original.braking_velocity()))
    assert copy.state[BODY : VELOCITY + 3] == pytest.approx(original.state[BODY : VELOCITY + 3])


def test_the_papers_bound_says_nothing_at_real_sample_counts():
    assert risk_bound(50, margin=1.0) == pytest.approx(56, abs=0.5)
    assert risk_bound(720, margin=1.0) > 1
    assert risk_bound(20_000, margin=1.0) < 1 < risk_bound(10_000, margin=1.0)
    assert risk_bound(50, margin=0.1) is None
    with pytest.raises(ValueError, match="margin"):
        risk_bound(50, margin=0)
