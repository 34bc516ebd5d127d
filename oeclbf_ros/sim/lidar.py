"""The range sensors: even, level beams, or the Multi-ranger's four cones."""

import math

import numpy as np
import shapely

from oeclbf_ros.compiled import allocating_kernel
from oeclbf_ros.core.interface import Scan
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.geometry import centres, moving, standing
from oeclbf_ros.scenario.schema import Circle, Scenario
from oeclbf_ros.settings import MULTIRANGER_CONE

RANGE_MIN = 0.01  # m
RAYS_IN_CONE = 55  # half a degree apart


class Lidars:
    """One sensor on each drone. They see obstacles, not drones."""

    def __init__(self, scenario: Scenario, random: np.random.Generator) -> None:
        self._lidar, self._random = scenario.lidar, random
        self._increment = math.tau / scenario.lidar.beams
        # A row is an edge (x0, y0, x1, y1, 0) or a circle (x, y, x, y, radius).
        rows: list[tuple[float, ...]] = []
        self._moving = moving(scenario)
        for o in standing(scenario).obstacles:
            if isinstance(o, Circle):
                rows.append((*o.circle, *o.circle, o.radius))
            else:
                rows += [(*o.polygon[k - 1], *corner, 0.0) for k, corner in enumerate(o.polygon)]
        self._surfaces = np.array(rows).reshape(-1, 5)
        ends = self._surfaces[:, :4].reshape(-1, 2, 2)
        pad = self._surfaces[:, 4:] + self._lidar.range
        self._in_range = shapely.STRtree(
            shapely.box(*(ends.min(1) - pad).T, *(ends.max(1) + pad).T)
        )

    def scan(self, time: float, positions: Array, yaws: Array, began: float = 0.0) -> list[Scan]:
        """`began` is the time at which moving obstacles set off."""
        lidar, cones = self._lidar, self._lidar.model == "multiranger"
        targets = [(self._surfaces, self._in_range.query(shapely.points(positions[:, :2])))]
        if self._moving:
            circles = np.array(
                [(*np.tile(centres(o, time - began), 2), o.radius) for o in self._moving]
            )
            targets.append((circles, np.indices((len(positions), len(circles))).reshape(2, -1)))
        ranges = np.full((len(positions), lidar.beams), math.inf)
        half = MULTIRANGER_CONE / 2
        for offset in np.linspace(-half, half, RAYS_IN_CONE) if cones else (0.0,):
            for surfaces, pairs in targets:
                _cast(surfaces, pairs, positions, yaws + (offset - math.pi), ranges)
        if lidar.noise:
            ranges += self._random.normal(0, lidar.noise, ranges.shape)
        ranges[ranges >= lidar.range] = math.inf
        ranges[ranges < RANGE_MIN] = -math.inf
        return [
            Scan(time, x, y, yaw, -math.pi, self._increment, RANGE_MIN, lidar.range, row)
            for (x, y, _), yaw, row in zip(
                positions.tolist(), yaws.tolist(), ranges.astype(np.float32), strict=True
            )
        ]


@allocating_kernel
def _cast(
    surfaces: Array, pairs: Array, positions: Array, first_angles: Array, ranges: Array
) -> None:
    """Lower `ranges` to each paired surface, trying only the beams that point at it."""
    beams = ranges.shape[1]
    step = math.tau / beams
    cosines, sines = np.cos(step * np.arange(beams)), np.sin(step * np.arange(beams))
    for pair in range(pairs.shape[1]):
        drone, surface = pairs[0, pair], surfaces[pairs[1, pair]]
        c, s = math.cos(first_angles[drone]), math.sin(first_angles[drone])
        x, y = surface[0] - positions[drone, 0], surface[1] - positions[drone, 1]
        ax, ay = c * x + s * y, c * y - s * x
        x, y = surface[2] - positions[drone, 0], surface[3] - positions[drone, 1]
        bx, by = c * x + s * y, c * y - s * x
        radius, area = surface[4], ax * by - ay * bx
        start, sweep = math.atan2(ay, ax), math.atan2(area, ax * bx + ay * by)
        if radius:
            half = math.asin(min(1.0, radius / math.hypot(ax, ay)))
            start, sweep = start - half, 2 * half
        low, high = min(start, start + sweep) / step, max(start, start + sweep) / step
        for k in range(math.ceil(low - 1e-9), math.floor(high + 1e-9) + 1):
            dx, dy = cosines[k % beams], sines[k % beams]
            if radius:
                along = ax * dx + ay * dy
                distance = along - math.sqrt(max(0.0, radius**2 - (ax * dy - ay * dx) ** 2))
            elif abs(area) > 1e-12:
                distance = area / (dx * (by - ay) - dy * (bx - ax))
            else:  # edge on
                distance = min(math.hypot(ax, ay), math.hypot(bx, by))
            ranges[drone, k % beams] = min(ranges[drone, k % beams], distance)
