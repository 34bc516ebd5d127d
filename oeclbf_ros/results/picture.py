"""A flight from above: obstacles, paths coloured by time, and the closest approach."""

from pathlib import Path

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from oeclbf_ros.core.vectors import Array
from oeclbf_ros.results.score import Score
from oeclbf_ros.scenario.geometry import moving, shapes, squashed
from oeclbf_ros.scenario.schema import Scenario

INK, OBSTACLE, ALARM, NOTE = "#20242c", "#c3c8d0", "#d62728", "#e8590c"
MOST_SEGMENTS = 30_000
MOST_NAMES = 16


def draw(path: Path, scenario: Scenario, positions: Array, scores: Score) -> None:
    figure = Figure(figsize=(7.6, 7.2), dpi=110)
    axes = figure.add_axes((0.08, 0.15, 0.79, 0.79))
    draw_world(axes, scenario)

    count, dt = len(scenario.drones), scenario.vehicle.dt
    kept = np.unique(
        np.linspace(0, len(positions) - 1, max(20, MOST_SEGMENTS // count)).astype(int)
    )
    flat = positions[kept, :, :2]
    lines = LineCollection(
        list(np.stack([flat[:-1], flat[1:]], axis=2).reshape(-1, 2, 2)),
        array=np.repeat(kept[:-1] * dt, count),
        cmap="viridis",
        linewidths=2.2 if count <= MOST_NAMES else 0.9,
        capstyle="round",
    )
    axes.add_collection(lines)
    figure.colorbar(lines, figure.add_axes((0.89, 0.15, 0.02, 0.79)), label="time (s)")

    goals = np.array([drone.goal for drone in scenario.drones])[:, :2]
    size = 36 if count <= MOST_NAMES else 8
    axes.scatter(
        flat[0, :, 0], flat[0, :, 1], s=size, c="white", edgecolors=INK, zorder=3, label="start"
    )
    axes.scatter(
        goals[:, 0], goals[:, 1], s=size, c=INK, marker="x", linewidths=1.2, zorder=3, label="goal"
    )
    if not scores.settled.all():
        x, y = flat[-1, ~scores.settled].T
        axes.scatter(
            x,
            y,
            s=3 * size,
            c="none",
            edgecolors=ALARM,
            zorder=4,
            label="unsafe or not at its goal",
        )
    for drone in scenario.drones if count <= MOST_NAMES else ():
        axes.annotate(drone.name, drone.start[:2], (5, 6), textcoords="offset points", size=8)
    _draw_closest(axes, scenario, positions, scores)

    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", "datalim")
    axes.autoscale_view()
    axes.set_title(
        f"{scenario.name}: {scores.settled.sum()} of {count} at their goals, "
        f"{(~scores.safe).sum()} unsafe ({scenario.method.value})",
        loc="left",
    )
    figure.legend(loc="lower center", ncols=2, frameon=False, fontsize=9)
    figure.savefig(path, pil_kwargs={"compress_level": 3})


def draw_world(axes: Axes, scenario: Scenario) -> None:
    cores, radii = shapes(scenario)
    for circle in moving(scenario):
        axes.plot(*np.transpose([circle.circle, *(circle.path or ())]), color=OBSTACLE, ls=":")
    outlines = [
        shapely.get_coordinates(shape) for shape in shapely.buffer(cores, radii, quad_segs=12)
    ]
    axes.add_collection(PolyCollection(outlines, facecolors=OBSTACLE, edgecolors="none"))
    if bounds := scenario.bounds:
        (x, y, _), (x1, y1, _) = bounds.min, bounds.max
        axes.add_patch(Rectangle((x, y), x1 - x, y1 - y, fill=False, color=OBSTACLE, ls="--"))


def _draw_closest(axes: Axes, scenario: Scenario, positions: Array, scores: Score) -> None:
    """The two bodies, to scale, where two drones came nearest; and the tightest pass of a wall."""
    radius = scenario.vehicle.radius
    if np.isfinite(gap := scores.drone_gap.min()):
        first = scores.drone_gap.argmin()
        sample = scores.closest_sample[first]
        places = squashed(scenario, positions[sample])
        pair = positions[sample, np.linalg.norm(places - places[first], axis=1).argsort()[:2], :2]
        axes.add_collection(
            EllipseCollection(
                2 * radius, 2 * radius, 0, units="xy", offsets=pair, facecolors="none",
                offset_transform=axes.transData, edgecolors=NOTE, linewidths=1.5, zorder=5,
            )
        )  # fmt: skip
        label = f"closest drones: {100 * gap:.1f} cm apart at {sample * scenario.vehicle.dt:.1f} s"
        axes.plot(*pair.T, color=NOTE, zorder=5, label=label)
    if np.isfinite(gap := scores.obstacle_gap.min()) and not moving(scenario):
        cores, radii = shapes(scenario)
        track = shapely.linestrings(
            positions[[0, *range(len(positions))], scores.obstacle_gap.argmin(), :2]
        )
        core = cores[(shapely.distance(track, cores) - radii).argmin()]
        x, y = shapely.get_coordinates(shapely.shortest_line(track, core))[0]
        axes.scatter(
            x, y, s=30, c=NOTE, marker="D", zorder=5, label=f"closest obstacle: {100 * gap:.1f} cm"
        )
