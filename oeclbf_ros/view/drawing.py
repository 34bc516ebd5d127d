"""One moment of a flight as points and lines, which the page and RViz both draw."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import contourpy
import numpy as np
import shapely

from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.insight import Insight, named
from oeclbf_ros.core.perception import movers
from oeclbf_ros.core.safety import svm
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.geometry import moving, shapes, standing
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.view.palette import LAYERS, colour_of

WALL_HEIGHT = 2.0  # m that obstacles are drawn, at most
PERIOD, TRAIL = 0.1, 25  # s between frames, and frames
GRID = 25  # samples across the SVM's window
MOST_THINKERS = 16  # drones whose thoughts are drawn at once


class Frame(NamedTuple):
    time: float
    trail: Array  # (moments, drones, 3), ending now; NaN for a drone not yet seen
    yaws: Sequence[float]
    insights: Mapping[int, Insight]
    phases: Mapping[int, tuple[str, str]]  # with its reason, of each drone not under its controller


class Status(NamedTuple):
    name: str
    word: str
    reason: str
    colour: tuple[int, int, int]


def statuses(scenario: Scenario, frame: Frame) -> list[Status]:
    names, found = [drone.name for drone in scenario.drones], []
    for k, name in enumerate(names):
        word, reason = "unknown", ""
        if insight := frame.insights.get(k):
            word, reason = insight.mode.name.lower(), named(insight.reason, names)
        word, reason = frame.phases.get(k, (word, reason))
        found.append(Status(name, word.replace("_", " "), reason, colour_of(word)))
    return found


class Painter:
    def __init__(self, scenario: Scenario) -> None:
        e = derive(scenario)
        self._gamma, self._window = svm.kernel_gamma(e), svm.window(e)

    def layers(self, frame: Frame, focus: int | None) -> dict[str, Array]:
        """By name, points (n, 3) or line segments (n, 2, 3), for one drone or for all."""
        found: dict[str, list[Array]] = {name: [] for name in LAYERS}
        places, trail = frame.trail[-1], frame.trail
        found["trails"].append(np.stack([trail[:-1], trail[1:]], axis=2))
        for k in sorted(frame.insights)[:MOST_THINKERS] if focus is None else [focus]:
            if (insight := frame.insights.get(k)) is None or not np.isfinite(places[k]).all():
                continue
            here, height = places[k], places[k, 2]
            found["scans"].append(_lifted(insight.scan, height))
            found["memory"].append(_lifted(insight.remembered, 0.01))
            found["boundary"] += [_path(_lifted(line, height)) for line in self._boundary(insight)]
            found["attention"] += [
                np.array([here, places[int(other)]]) for other, _, read in insight.attention if read
            ]
            if len(insight.lane):
                found["routes"].append(_path(np.vstack([here, insight.lane[:-1]])))
                found["goals"].append(
                    insight.lane[-1] + 0.09 * np.stack([np.eye(3), -np.eye(3)], 1)
                )
            for mover in insight.movers:
                centre, velocity = mover[:2], mover[movers.VX : movers.VY + 1]
                ring = shapely.get_coordinates(
                    shapely.Point(centre).buffer(mover[movers.RADIUS], quad_segs=5)
                )
                arrow = np.array([centre, centre + velocity])
                found["movers"] += [_path(_lifted(line, height)) for line in (ring, arrow)]
        drawn = {}
        for name, parts in found.items():
            shape = (-1, 3) if LAYERS[name].points else (-1, 2, 3)
            joined = np.concatenate([np.zeros(0), *parts], axis=None).reshape(shape)
            drawn[name] = joined[np.isfinite(joined).all(axis=tuple(range(1, len(shape))))]
        return drawn

    def _boundary(self, insight: Insight) -> Iterable[Array]:
        """Where the SVM's value is 0, next to its obstacle samples."""
        samples, weights = insight.support[:, :2], insight.support[:, 2]
        if not (weights < 0).any():
            return
        xs, ys = np.linspace(
            samples.min(0) - self._window / 2, samples.max(0) + self._window / 2, GRID
        ).T
        across, along = (
            np.exp(-self._gamma * (axis[:, None] - samples[:, k]) ** 2)
            for k, axis in enumerate((xs, ys))
        )
        values = svm.BIAS + along * weights @ across.T
        for line in contourpy.contour_generator(xs, ys, values).lines(0):
            points = np.asarray(line)
            gaps = np.linalg.norm(points[:, None] - samples[weights < 0], axis=-1).min(axis=1)
            yield np.where(gaps[:, None] < 0.6 * self._window, points, np.nan)


def walls(scenario: Scenario) -> tuple[Array, Array]:
    """The standing obstacles' sides as triangles (n, 3, 3); and the lines of the world."""
    top = min(scenario.bounds.max[2], WALL_HEIGHT) if scenario.bounds else WALL_HEIGHT
    cores, radii = shapes(standing(scenario))
    solids = shapely.get_parts(shapely.union_all(shapely.buffer(cores, radii, quad_segs=8)))
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(solids)]
    low = np.concatenate([np.zeros((0, 2, 3)), *(_path(_lifted(ring, 0.0)) for ring in rings)])
    high = low + np.array([0, 0, top])
    triangles = np.r_[np.concatenate([low, high[:, 1:]], 1), np.concatenate([high, low[:, :1]], 1)]
    lines = [low, high]
    lines += [_path(_lifted(np.array([o.circle, *(o.path or ())]), 0.0)) for o in moving(scenario)]
    if bounds := scenario.bounds:
        ring = shapely.get_coordinates(shapely.box(*bounds.min[:2], *bounds.max[:2]))
        lines.append(_path(_lifted(ring, bounds.min[2])))
    return triangles, np.concatenate(lines)


def _lifted(points: Array, height: float) -> Array:
    return np.column_stack([points, np.full(len(points), height)])


def _path(points: Array) -> Array:
    return np.stack([points[:-1], points[1:]], axis=1)
