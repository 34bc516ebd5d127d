"""Turning the rows and a wish into a QP, and its solution into the next velocity.

The unknowns are y, the next velocity less the braking one, and two slacks. The stop shifts by
x = J y, so the barrier rows are linear in y. With w the next velocity:

    minimise  |w - wish|^2 + GOAL_WEIGHT goal_slack^2 + SVM_WEIGHT svm_slack^2
    such that the exact rows and the vehicle's limits hold,
              grad h . x >= -approach h - svm_slack        (the SVM's barrier)
              heading . w >= |wish| - goal_slack           (Lyapunov: V' <= -rate, V the way left)
"""

import math
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import kernel
from oeclbf_ros.core.broadcast import LEAD, VELOCITY
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.motion import (
    braked,
    effort,
    stop_of,
    stopping_time,
    velocity_for,
    within_limits,
)
from oeclbf_ros.core.safety.rows import (
    ACCELERATION,
    BOUND,
    LABEL,
    LYAPUNOV,
    MOST_ROWS,
    SPEED,
    SVM,
    Rows,
)
from oeclbf_ros.core.vectors import (
    UP,
    Array,
    Vec,
    add,
    dot,
    get,
    norm,
    put,
    scale,
    stretch,
    sub,
    unit,
)

SVM_PUSH = 0.1  # share of the wished speed at which the SVM may move the drone away
GOAL_WEIGHT = 1.0
SVM_WEIGHT = 2.0
COST = np.diag([1.0, 1.0, 1.0, GOAL_WEIGHT, SVM_WEIGHT])
GOAL_SLACK, SVM_SLACK, NO_SLACK = 3, 4, -1
SIDES = 8  # of the polygon that stands in for the disc of accelerations


class Problem(NamedTuple):
    linear: Array
    rows: Array
    bounds: Array
    labels: Array


class Decision(NamedTuple):
    """One step's QP and its answer. The next step overwrites `problem`."""

    wish: Vec
    problem: Problem
    used: int  # of its rows
    solution: Array | None
    multipliers: Array | None


def empty_problem() -> Problem:
    size = MOST_ROWS + SIDES + 8
    return Problem(np.zeros(5), np.zeros((size, 5)), np.zeros(size), np.zeros(size, np.int64))


@kernel
def _shift(e: Envelope, velocity: Vec, y: Vec, transposed: bool) -> Vec:
    """J y or its transpose: how far the stop moves for a change of velocity."""
    speed = effort(e, velocity)
    turning = stopping_time(e, speed)
    if speed <= e.brake:
        return scale(y, turning)
    speeding = speed * e.dt / e.brake
    weighted = stretch(velocity, e.climb_cost**2)
    outward, inward = (weighted, velocity) if transposed else (velocity, weighted)
    return add(scale(y, turning), outward, (speeding - turning) * dot(inward, y) / speed**2)


@kernel
def _write(problem: Problem, k: int, normal: Vec, bound: float, label: int, slack: int) -> int:
    put(problem.rows[k], 0, normal)
    problem.rows[k, GOAL_SLACK] = -1.0 if slack == GOAL_SLACK else 0.0
    problem.rows[k, SVM_SLACK] = -1.0 if slack == SVM_SLACK else 0.0
    problem.bounds[k], problem.labels[k] = bound, label
    return k + 1


@kernel
def _limit(problem: Problem, k: int, normal: Vec, bound: float, label: int) -> int:
    # Braking must stay feasible, so `next_velocity` has the last word on the limits.
    return _write(problem, k, normal, max(bound, 0.0), label, NO_SLACK)


@kernel
def pose(
    e: Envelope, own: Array, rows: Rows, svm: Vec, wish: Vec, seeks: bool, problem: Problem
) -> int:
    """Fill `problem`; returns its number of rows. `svm` is that barrier's value and gradient."""
    velocity = get(own, VELOCITY)
    braking = braked(e, velocity)
    put(problem.linear, 0, sub(braking, wish))
    k = 0
    for i in range(rows.used[0]):
        normal = _shift(e, velocity, get(rows.table[i], 0), True)
        k = _write(problem, k, normal, rows.table[i, BOUND], int(rows.table[i, LABEL]), NO_SLACK)

    normal = _shift(e, velocity, (-svm[1], -svm[2], 0.0), True)
    if math.isfinite(svm[0]) and 1e-9 < norm(normal) < math.inf:
        bound = max(e.approach * svm[0] / norm(normal), -SVM_PUSH * norm(wish))
        k = _write(problem, k, unit(normal), bound, SVM, SVM_SLACK)
    if seeks and norm(wish) > 0:
        back = scale(unit(wish), -1.0)
        k = _write(problem, k, back, -norm(wish) - dot(back, braking), LYAPUNOV, GOAL_SLACK)

    # Share the step's push between climbing and tilting as the wish does.
    change, offset = stretch(sub(wish, velocity), e.climb_cost), sub(velocity, braking)
    climb = 0.0 if e.planar else min(max(abs(change[2]) / (norm(change) + 1e-12), 0.15), 0.95)
    for side in (1.0, -1.0):
        bound = climb * e.push / e.climb_cost + side * offset[2]
        k = _limit(problem, k, scale(UP, side), bound, ACCELERATION)
    apothem = e.push * math.sqrt(1 - climb**2) * math.cos(math.pi / SIDES)
    corner = unit(stretch(change, 0.0))  # the polygon reaches the disc in the wished direction
    c, s = math.cos(math.pi / SIDES), math.sin(math.pi / SIDES)
    for _ in range(SIDES):
        normal = (c * corner[0] - s * corner[1], s * corner[0] + c * corner[1], 0.0)
        corner = (c * normal[0] - s * normal[1], s * normal[0] + c * normal[1], 0.0)
        k = _limit(problem, k, normal, apothem + dot(normal, offset), ACCELERATION)
    if e.planar:
        for normal in ((1.0, 0.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, -1.0, 0.0)):
            k = _limit(problem, k, normal, e.speed - dot(normal, braking), SPEED)
    elif effort(e, velocity) > 0:
        normal = scale(stretch(velocity, e.climb_cost**2), 1 / effort(e, velocity))
        k = _limit(problem, k, normal, e.speed - dot(normal, braking), SPEED)
    return k


@kernel
def next_velocity(e: Envelope, own: Array, solution: Array) -> Vec:
    """The velocity that puts the stop exactly where the QP chose.

    J is a linearisation, so this may exceed a limit slightly. Then the stop is drawn back towards
    braking, which keeps every barrier row.
    """
    velocity = get(own, VELOCITY)
    run = sub(stop_of(e, own), get(own, LEAD))
    shift = _shift(e, velocity, stretch(get(solution, 0), 0.0 if e.planar else 1.0), False)
    best, low, high, share = braked(e, velocity), 0.0, 1.0, 1.0
    for _ in range(10):
        candidate = velocity_for(e, add(run, shift, share))
        if within_limits(e, velocity, candidate):
            best, low = candidate, share
        else:
            high = share
        if low == high:
            break
        share = (low + high) / 2
    return best
