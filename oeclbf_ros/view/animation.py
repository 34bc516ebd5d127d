"""A flight from above, as a GIF."""

import io

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.figure import Figure
from PIL import Image

from oeclbf_ros.results.picture import INK, draw_world
from oeclbf_ros.results.record import Record
from oeclbf_ros.scenario.geometry import centres, moving
from oeclbf_ros.view.charts import STYLE, drone_colour

FRAME_TIME = 0.06  # s; a flight of more than MOST_FRAMES is shown faster
MOST_FRAMES = 300
TRAIL = 20  # frames


def animate(record: Record) -> bytes:
    scenario, count = record.scenario, len(record.scenario.drones)
    every = max(round(FRAME_TIME / scenario.vehicle.dt), 1 + len(record.positions) // MOST_FRAMES)
    flat, times, walkers = record.positions[::every, :, :2], record.times[::every], moving(scenario)
    walks = np.array([centres(circle, times) for circle in walkers]).reshape(-1, len(times), 2)
    colours = [drone_colour(k, count) for k in range(count)]
    with mpl.rc_context(STYLE):
        canvas = FigureCanvasAgg(Figure(figsize=(5.6, 5.6), dpi=100, layout="constrained"))
        axes = canvas.figure.add_subplot(xlabel="x (m)", ylabel="y (m)")
        draw_world(axes, scenario)
        axes.update_datalim(flat.reshape(-1, 2))
        axes.set_aspect("equal", "datalim")
        axes.autoscale_view()
        canvas.draw()
        background = canvas.copy_from_bbox(canvas.figure.bbox)
        widths = 2 * np.array([scenario.vehicle.radius] * count + [c.radius for c in walkers])
        bodies = EllipseCollection(
            widths, widths, 0, units="xy", offsets=flat[0], offset_transform=axes.transData,
            facecolors=colours + [INK] * len(walkers),
        )  # fmt: skip
        trails = LineCollection([], colors=colours, linewidths=1.5, alpha=0.6)
        clock = axes.text(0.02, 0.98, "", transform=axes.transAxes, va="top")
        axes.add_collection(trails, autolim=False)
        axes.add_collection(bodies, autolim=False)
        frames: list[Image.Image] = []
        for k, time in enumerate(times):
            canvas.restore_region(background)
            trails.set_segments(list(flat[max(k - TRAIL, 0) : k + 1].swapaxes(0, 1)))
            bodies.set_offsets(np.r_[flat[k], walks[:, k]])
            clock.set_text(f"{time:.1f} s")
            for artist in (trails, bodies, clock):
                axes.draw_artist(artist)
            picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
            frames.append(picture.quantize(96, Image.Quantize.FASTOCTREE))
    gif = io.BytesIO()
    durations = [1000 * FRAME_TIME] * (len(frames) - 1) + [1000]
    frames[0].save(gif, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return gif.getvalue()
