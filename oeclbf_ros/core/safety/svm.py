"""The learned barrier: an online support vector machine with a Gaussian kernel.

    h(z) = bias + sum_l y_l alpha_l exp(-gamma |z - z_l|^2)

with y = +1 on free samples and -1 on obstacles, so h >= 0 means safe. The bias is fixed below
zero: space far from every sample is unsafe, and the dual has box constraints only.
"""

import math
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import kernel
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.safety.rows import X, Y
from oeclbf_ros.core.vectors import Array, Vec

STANDOFF = 2.0  # clearances from a surface to the boundary, where there is room
BIAS = -0.5
PENALTY = 20.0  # C
SECTORS = 12
SLOTS = 2 * SECTORS + 1
SWEEPS = 12  # a step; what is left undone carries over in the warm start
TOLERANCE = 0.01


class Svm(NamedTuple):
    """Sample l keeps its slot from step to step, so the last alpha is a warm start."""

    samples: Array  # (n, 2)
    labels: Array  # +1, -1, or 0 for an empty slot
    alphas: Array
    gram: Array  # scratch, (n + 1, n)


def empty_svm(slots: int = SLOTS) -> Svm:
    return Svm(np.zeros((slots, 2)), np.zeros(slots), np.zeros(slots), np.zeros((slots + 1, slots)))


@kernel
def window(e: Envelope) -> float:
    """Radius round the stop from which samples are drawn."""
    return (1 + 2 * STANDOFF) * e.clearance


@kernel
def kernel_gamma(e: Envelope) -> float:
    return 1 / (2 * (STANDOFF * e.clearance) ** 2)


@kernel
def resample(e: Envelope, svm: Svm, centre: Vec, points: Array) -> bool:
    """Draw the samples round `centre`. False if there is no obstacle among them.

    Each sector gives its nearest point as an obstacle, and a free sample two stand-offs short of
    it, which puts the boundary half-way. In a gap too narrow for that, the centre alone is free.
    """
    samples, labels, radius = svm.samples, svm.labels, window(e)
    nearest = svm.gram[0]
    nearest[:SECTORS] = radius**2
    labels[:SECTORS] = 0.0
    found = False
    for k in range(len(points)):
        dx, dy = points[k, X] - centre[0], points[k, Y] - centre[1]
        squared = dx * dx + dy * dy
        if squared < radius**2:
            sector = int((math.atan2(dy, dx) / math.tau + 0.5) * SECTORS) % SECTORS
            if squared < nearest[sector]:
                nearest[sector], labels[sector], found = squared, -1.0, True
                samples[sector, 0], samples[sector, 1] = points[k, X], points[k, Y]
    if not found:
        return False
    for sector in range(SECTORS):
        if labels[sector]:
            distance = math.sqrt(nearest[sector]) + 1e-9
            dx = (samples[sector, 0] - centre[0]) / distance
            dy = (samples[sector, 1] - centre[1]) / distance
        else:
            bearing = ((sector + 0.5) / SECTORS - 0.5) * math.tau
            distance, dx, dy = radius, math.cos(bearing), math.sin(bearing)
        distance -= 2 * STANDOFF * e.clearance
        free = SECTORS + sector
        samples[free, 0], samples[free, 1] = centre[0] + distance * dx, centre[1] + distance * dy
        labels[free] = 1.0
        for k in range(SECTORS):
            gap = math.hypot(samples[free, 0] - samples[k, 0], samples[free, 1] - samples[k, 1])
            if labels[k] and gap < 1.5 * STANDOFF * e.clearance:
                labels[free] = 0.0
    samples[-1, 0], samples[-1, 1] = centre[0], centre[1]
    labels[-1] = 0.0 if labels[SECTORS:-1].any() else 1.0
    return True


@kernel
def fit(svm: Svm, gamma: float, bias: float, penalty: float, sweeps: int, tolerance: float) -> None:
    """Coordinate descent on the dual, from the alphas that `svm` already has."""
    samples, labels, alphas, gram = svm
    n = len(labels)
    values = gram[n]  # h at each sample
    for i in range(n):
        if not (labels[i] and 0 <= alphas[i] <= penalty):
            alphas[i] = 0.0
        for j in range(i + 1):
            similarity = 0.0
            if labels[i] and labels[j]:
                dx, dy = samples[i, 0] - samples[j, 0], samples[i, 1] - samples[j, 1]
                similarity = math.exp(-gamma * (dx * dx + dy * dy))
            gram[i, j] = gram[j, i] = similarity
    values[:] = bias
    for i in range(n):
        if alphas[i]:
            for j in range(n):
                values[j] += alphas[i] * labels[i] * gram[i, j]
    for _ in range(sweeps):
        largest = 0.0
        for i in range(n):
            if labels[i]:
                change = min(max(alphas[i] + 1 - labels[i] * values[i], 0.0), penalty) - alphas[i]
                if change:
                    alphas[i] += change
                    largest = max(largest, abs(change))
                    for j in range(n):
                        values[j] += change * labels[i] * gram[i, j]
        if largest < tolerance:
            return


@kernel
def evaluate(svm: Svm, gamma: float, bias: float, x: float, y: float) -> tuple[float, float, float]:
    """h and its gradient."""
    value, gx, gy = bias, 0.0, 0.0
    for i in range(len(svm.labels)):
        if svm.alphas[i]:
            dx, dy = x - svm.samples[i, 0], y - svm.samples[i, 1]
            term = svm.labels[i] * svm.alphas[i] * math.exp(-gamma * (dx * dx + dy * dy))
            value, gx, gy = value + term, gx - 2 * gamma * dx * term, gy - 2 * gamma * dy * term
    return value, gx, gy


@kernel
def learn(e: Envelope, svm: Svm, stop: Vec, points: Array) -> tuple[float, float, float]:
    """Refit round the stop; returns h and its gradient there, or inf if nothing is near."""
    if not resample(e, svm, stop, points):
        return math.inf, 0.0, 0.0
    fit(svm, kernel_gamma(e), BIAS, PENALTY, SWEEPS, TOLERANCE)
    return evaluate(svm, kernel_gamma(e), BIAS, stop[0], stop[1])
