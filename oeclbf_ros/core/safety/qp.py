"""A small dense QP, solved by DAQP and checked on both sides."""

import functools
import math
from typing import NamedTuple

import daqp
import numpy as np

from oeclbf_ros.compiled import direct, kernel
from oeclbf_ros.core.vectors import Array

SOLVED = "solved"
TOLERANCE = 1e-8


class Solution(NamedTuple):
    status: str
    x: Array | None = None
    multipliers: Array | None = None


def solve(cost: Array, linear: Array, rows: Array, bounds: Array) -> Solution:
    """Minimise x'(cost)x / 2 + linear . x subject to rows x <= bounds.

    Rows are scaled to unit length in place, so that one tolerance fits them all. DAQP reports
    success on NaN input, hence the checks.
    """
    if not _normalise(cost, linear, rows, bounds):
        return Solution("non-finite input")
    lower, sense = _one_sided(len(bounds))
    x, _, flag, details = daqp.solve(
        cost, linear, rows, bounds, lower, sense, primal_tol=TOLERANCE / 10
    )
    if flag != 1:
        return Solution("infeasible" if flag == -1 else f"solver error {flag}")
    if not _satisfies(rows, bounds, x):
        return Solution("residual too large")
    return Solution(SOLVED, x, details["lam"])


@functools.lru_cache(maxsize=256)
def _one_sided(rows: int) -> tuple[Array, Array]:
    """DAQP's defaults, which take it as long to make as to solve."""
    return np.full(rows, -1e30), np.zeros(rows, np.int32)


@direct
@kernel
def _normalise(cost: Array, linear: Array, rows: Array, bounds: Array) -> bool:
    total = cost.sum() + linear.sum()
    for i in range(len(rows)):
        squares = 0.0
        for j in range(rows.shape[1]):
            squares += rows[i, j] ** 2
        total += squares + bounds[i]
        if squares > 0:
            factor = 1 / math.sqrt(squares)
            bounds[i] *= factor
            for j in range(rows.shape[1]):
                rows[i, j] *= factor
    return math.isfinite(total)


@direct
@kernel
def _satisfies(rows: Array, bounds: Array, x: Array) -> bool:
    for i in range(len(rows)):
        value = 0.0
        for j in range(len(x)):
            value += rows[i, j] * x[j]
        if not value <= bounds[i] + TOLERANCE:
            return False
    return bool(np.isfinite(x.sum()))
