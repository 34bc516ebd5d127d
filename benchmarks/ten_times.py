"""Each feature at its usual size and at ten times that, through the command line."""

import functools
import json
import tempfile
import time
from pathlib import Path

import flying
import numpy as np
import yaml
from markdown_table import heading, row
from PIL import Image, ImageDraw

from oeclbf_ros import BagReader, Replay, load_scenario
from oeclbf_ros.scenario import generators
from oeclbf_ros.view.drawing import Painter
from oeclbf_ros.view.scrubber import Film

# A flight that is cut short of its goals exits with 1, and is timed all the same.
command_seconds = functools.partial(flying.command_seconds, check=False)


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def flight(folder, drones, duration):
    half = max(5.0, 0.3 * drones)
    world = generators.forest(
        np.random.default_rng(1), {"duration": duration}, half, drones, round(3 * half)
    )
    (folder / "world.json").write_text(json.dumps(world))
    run = folder / "run"
    times = {
        "`sim --record`": command_seconds(
            "sim", folder / "world.json", "--record", "--keep-flying", "--out", run
        ),
        "`replay`": command_seconds("replay", run),
        "`report`": command_seconds("report", run),
        "`report --animation`": command_seconds("report", run, "--animation"),
    }
    bag = BagReader(run)
    scenario = bag.scenario()
    film, painter = Film(scenario), Painter(scenario)
    steps = Replay(bag, scenario).steps(range(drones))
    times["`replay --view`, until the page is ready"] = seconds(
        lambda: [film.add(step) for step in steps]
    )
    frames = film.frames()[:50]
    times["The page, 100 frames"] = (
        seconds(lambda: [painter.layers(f, None) for f in frames]) * 100 / len(frames)
    )
    return times


def map_of(folder, side):
    """A floor of rooms with round pillars, at 5 cm a pixel."""
    image = Image.new("L", (side, side), 254)
    draw, rng = ImageDraw.Draw(image), np.random.default_rng(0)
    for x, y in rng.uniform(40, side, (side**2 // 4000, 2)):
        draw.ellipse((x, y, x + 9, y + 9), 0)
        draw.line((x, y, x + 80, y + 12), 0, 2)
    image.save(folder / "map.pgm")
    (folder / "map.yaml").write_text(
        "{image: map.pgm, resolution: 0.05, origin: [0, 0, 0], free_thresh: 0.2}"
    )
    (folder / "mapped.yaml").write_text(
        "{map: map.yaml, drones: [{name: a, start: [0.5, 1, 1], goal: [0.5, 5, 1]}]}"
    )
    return folder / "mapped.yaml"


def scenario_of(folder, drones):
    world = generators.rects(np.random.default_rng(0), drones, drones, drones**0.5)
    (folder / "large.yaml").write_text(yaml.safe_dump(world, default_flow_style=None))
    return folder / "large.yaml"


def main(root):
    folders = [Path(tempfile.mkdtemp(dir=root)) for _ in range(3)]
    flights = [
        flight(f, *size) for f, size in zip(folders, ((8, 12), (8, 120), (80, 12)), strict=True)
    ]
    heading("Seconds for", "8 drones, 12 s", "8 drones, 120 s", "80 drones, 12 s")
    for name in flights[0]:
        row(name, *(f"{times[name]:.1f}" for times in flights))
    print()
    heading("Seconds for", "Usual", "Ten times")
    maps = [map_of(folder, side) for folder, side in zip(folders, (632, 2000), strict=False)]
    row("Loading a map of 632² pixels", *(f"{seconds(load_scenario, path):.2f}" for path in maps))
    row("`check` on it", *(f"{command_seconds('check', path):.1f}" for path in maps))
    row(
        "`sim` in it",
        *(f"{command_seconds('sim', path, '--out', path.parent / 'm'):.1f}" for path in maps),
    )
    files = [
        scenario_of(folder, count) for folder, count in zip(folders, (256, 2560), strict=False)
    ]
    row(
        "Reading 256 drones and obstacles",
        *(f"{seconds(load_scenario, path):.2f}" for path in files),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
