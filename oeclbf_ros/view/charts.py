"""The report's charts, as SVG. Long flights are thinned so that no peak or dip is lost."""

import io
import math
from typing import Any

import matplotlib as mpl
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from oeclbf_ros.core.interface import Mode
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.results.picture import ALARM, INK, draw_world
from oeclbf_ros.results.record import Record
from oeclbf_ros.scenario.geometry import centres, moving, nearest_obstacle, squashed, standing
from oeclbf_ros.view.palette import colour_of

MOST_LINES = 10  # drones with a colour each; more become a band
MOST_POINTS, MOST_LOOKUPS = 600, 150_000
STYLE: Any = {
    "svg.fonttype": "none", "font.size": 9.5, "font.family": "sans-serif", "text.color": INK,
    "axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": "#adb5bd",
    "axes.grid": True, "grid.color": "#eef0f3", "xtick.color": "#6b7280", "ytick.color": "#6b7280",
    "axes.labelcolor": "#6b7280", "axes.axisbelow": True, "text.parse_math": False,
}  # fmt: skip


def drone_colour(drone: int, count: int) -> str:
    return mpl.colors.to_hex(mpl.colormaps["tab10"](drone if count <= MOST_LINES else 0))


def charts(record: Record) -> dict[str, str]:
    """By key: paths, height, speed, obstacles, drones, modes and steps. Some may be absent."""
    scenario, positions, times = record.scenario, record.positions, record.times
    radius, dt = scenario.vehicle.radius, scenario.vehicle.dt
    with mpl.rc_context(STYLE):
        speeds = np.linalg.norm(np.diff(positions, axis=0, prepend=positions[:1]), axis=-1) / dt
        drawn = {
            "paths": _paths(record),
            "height": _series(times, positions[..., 2], "m"),
            "speed": _series(times, speeds, "m/s"),
        }
        every = 1 + positions[..., 0].size // MOST_LOOKUPS
        if scenario.obstacles:
            gaps = _obstacle_distances(record, every) - radius
            drawn["obstacles"] = _series(times[::every], gaps, "m", least=True)
        if len(scenario.drones) > 1:
            gaps = _drone_distances(squashed(scenario, positions[::every])) - 2 * radius
            drawn["drones"] = _series(times[::every], gaps, "m", least=True)
        if record.modes is not None and record.seconds is not None:
            drawn["modes"] = _modes(record, record.modes)
            drawn["steps"] = _series(times, 1e3 * record.seconds, "ms", as_band=True)
    return drawn


def _obstacle_distances(record: Record, every: int) -> Array:
    flat = record.positions[::every, :, :2]
    least = nearest_obstacle(standing(record.scenario), shapely.points(flat.reshape(-1, 2)))[0]
    least = least.reshape(flat.shape[:2])
    for circle in moving(record.scenario):
        offsets = flat - centres(circle, record.times[::every])[:, None]
        least = np.minimum(least, np.linalg.norm(offsets, axis=-1) - circle.radius)
    return least


def _drone_distances(places: Array) -> Array:
    """One tree for the whole flight: a fourth coordinate keeps the samples apart."""
    apart = 1 + 2 * np.ptp(places) * np.arange(len(places)).repeat(places.shape[1])
    points = np.c_[places.reshape(-1, 3), apart]
    return KDTree(points).query(points, [2])[0].reshape(places.shape[:2])


def _paths(record: Record) -> str:
    figure, count = Figure(figsize=(5.4, 5.2), layout="constrained"), len(record.scenario.drones)
    axes = figure.add_subplot(xlabel="x (m)", ylabel="y (m)")
    draw_world(axes, record.scenario)
    kept = np.unique(
        np.linspace(0, len(record.positions) - 1, max(30, 20_000 // count)).astype(int)
    )
    flat, colours = record.positions[kept, :, :2], [drone_colour(k, count) for k in range(count)]
    few = count <= MOST_LINES
    axes.add_collection(
        mpl.collections.LineCollection(
            list(flat.swapaxes(0, 1)), colors=colours, linewidths=1.8 if few else 0.6
        )
    )
    goals = np.array([drone["goal"] for drone in record.summary["drones"]])
    axes.scatter(
        flat[0, :, 0], flat[0, :, 1], 28 if few else 6, "white", edgecolors=colours, zorder=3
    )
    axes.scatter(goals[:, 0], goals[:, 1], 28 if few else 6, colours, marker="x", zorder=3)
    axes.set_aspect("equal", "datalim")
    return _svg(figure)


def _series(
    times: Array, values: Array, unit: str, least: bool = False, as_band: bool = False
) -> str:
    figure = Figure(figsize=(11, 2.0) if as_band else (5.4, 2.3), layout="constrained")
    count = values.shape[1]
    axes = _time_axes(figure, times, unit)
    starts = np.arange(0, len(times), math.ceil(len(times) / MOST_POINTS))
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    if count <= MOST_LINES and not as_band:
        for k in range(count):
            axes.plot(
                times[starts], (low if least else high)[:, k], lw=1.2, color=drone_colour(k, count)
            )
    else:
        axes.fill_between(times[starts], low.min(1), high.max(1), color="#d0e3f7", lw=0)
        axes.plot(
            times[starts], np.median(values[starts], axis=1), lw=1.2, color=drone_colour(0, 1)
        )
    if least:
        axes.axhline(0, color=ALARM, lw=1, ls="--")
        axes.set_ylim(min(low.min(), 0) - 0.05, min(high.max() + 0.05, max(1.5, 2 * low.min())))
    else:
        axes.set_ylim(bottom=0)
    return _svg(figure)


def _modes(record: Record, modes: Array) -> str:
    names = [drone.name for drone in record.scenario.drones]
    figure = Figure(figsize=(11, min(0.75 + 0.22 * len(names), 4.5)), layout="constrained")
    axes = _time_axes(figure, record.times, "")
    colours = np.array([colour_of(mode.name.lower()) for mode in Mode], np.uint8)
    image = colours.take(modes[:: 1 + len(modes) // 2000].T, axis=0, mode="clip")
    extent = 0.0, max(record.times[-1], 0.01), len(names) - 0.5, -0.5
    axes.imshow(image, aspect="auto", interpolation="none", extent=extent)
    ticks = range(0, len(names), math.ceil(len(names) / 16))
    axes.set_yticks(ticks, [names[k] for k in ticks])
    if len(names) <= 32:
        axes.hlines(np.arange(len(names) + 1) - 0.5, *extent[:2], colors="white", lw=2)
    axes.grid(False)
    return _svg(figure)


def _time_axes(figure: Figure, times: Array, unit: str) -> Axes:
    return figure.add_subplot(xlabel="time (s)", ylabel=unit, xlim=(0, max(times[-1], 0.01)))


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
