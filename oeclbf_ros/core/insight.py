"""What a drone has in mind, for onlookers. Nothing in flight depends on it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oeclbf_ros.core.broadcast import GOAL, ID, LANE, LANE_POINTS, LEAD, LEADER, TIME
from oeclbf_ros.core.controller import Controller
from oeclbf_ros.core.interface import Mode, Report
from oeclbf_ros.core.perception.memory import CORNER, Memory
from oeclbf_ros.core.perception.movers import NO_MOVERS
from oeclbf_ros.core.perception.scans import HIT, beam_ends
from oeclbf_ros.core.perception.senses import Sensing
from oeclbf_ros.core.safety.qp import SOLVED
from oeclbf_ros.core.safety.rows import OWN_LIMITS
from oeclbf_ros.core.vectors import Array

REACH = 80  # cells round the drone whose hits are shown
MOST_POINTS = 1500
REASONS = {
    Mode.SEEK: "straight for its goal",
    Mode.EXPLORE: "going round what it has seen",
    Mode.YIELD: "making way",
    Mode.ARRIVED: "at its goal",
    Mode.BLOCKED: "other drones leave it no way",
    Mode.UNREACHABLE: "what it has seen leaves no way",
    Mode.FILTER: "following your velocity",
    Mode.HOLD: "it has no orders",
    Mode.BLIND: "braking: no usable scan",
    Mode.CUT_OFF: "braking: its neighbours fell silent",
    Mode.LISTEN: "listening for neighbours",
    Mode.EVADE: "dodging something that moves",
}
_GOALLESS = (Mode.FILTER, Mode.HOLD, Mode.LISTEN)


class Insight(NamedTuple):
    """Every array has two dimensions, and may have no rows."""

    drone: int
    time: float
    mode: Mode
    reason: str
    lane: Array  # xyz of its way ahead, and then of its goal
    scan: Array  # xy of its latest hits
    remembered: Array  # xy of the cells that hold a hit
    support: Array  # the SVM's x, y and signed weight
    attention: Array  # neighbour's id, weight, and 1 if its scans are read
    movers: Array  # as `Movers.table`


def reason(report: Report, leader: int = -1) -> str:
    """Other drones appear as `drone ID`."""
    if report.solver != SOLVED:
        return f"braking: {report.solver}"
    words = REASONS[report.mode]
    if report.mode == Mode.YIELD and leader >= 0:
        words += f" for drone {leader}"
    holding = [name for name in report.binding if name not in OWN_LIMITS]
    return f"{words}; held by {', '.join(holding)}" if holding else words


def named(text: str, names: Sequence[str]) -> str:
    return re.sub(r"drone (\d+)", lambda found: names[int(found[1]) % len(names)], text)


def look_into(controller: Sensing, report: Report) -> Insight:
    """Straight after the step that gave `report`."""
    own, scan = controller.senses.own, beam_ends(controller.senses.rays, HIT)
    lane, remembered, support = np.zeros((0, 3)), np.zeros((0, 2)), np.zeros((0, 3))
    movers, chosen = NO_MOVERS, list(report.attention)
    if report.mode not in _GOALLESS:
        lane = own[None, GOAL : GOAL + 3].copy()
    if isinstance(controller, Controller):
        safety, svm = controller.filter, controller.filter.svm
        movers, chosen = safety.movers.table, safety.picker.chosen
        remembered = _remembered(safety.mapper.memory, safety.envelope.cell, own[LEAD : LEAD + 2])
        if np.isfinite(report.svm_barrier):
            support = np.column_stack([svm.samples, svm.labels * svm.alphas])[svm.alphas > 0]
        if report.mode in (Mode.SEEK, Mode.EXPLORE, Mode.YIELD):
            lane = np.vstack([own[LANE : LANE + 3 * LANE_POINTS].reshape(-1, 3), lane])
    links = [(k, weight, k in chosen) for k, weight in report.attention.items()]
    return Insight(
        int(own[ID]), float(own[TIME]), report.mode, reason(report, int(own[LEADER])), lane,
        _thinned(scan), _thinned(remembered), support, np.array(links).reshape(-1, 3), movers,
    )  # fmt: skip


def _remembered(memory: Memory, cell: float, place: Array) -> Array:
    corner = memory.frame[CORNER : CORNER + 2]
    i, j = low = (np.floor(place / cell).astype(int) - corner - REACH).clip(0)
    window = memory.hits[i : i + 2 * REACH, j : j + 2 * REACH]
    cells = np.column_stack(np.divmod(np.flatnonzero(window > 0), max(window.shape[1], 1)))
    return (cells + low + corner + 0.5) * cell


def _thinned(points: Array) -> Array:
    return points[:: 1 + len(points) // MOST_POINTS]
