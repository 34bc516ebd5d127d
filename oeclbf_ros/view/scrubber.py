"""The page for a replay: a slider through its frames."""

import math
import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from oeclbf_ros.bags.replay import Replayed
from oeclbf_ros.core.insight import Insight, look_into
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.view.drawing import PERIOD, TRAIL, Frame
from oeclbf_ros.view.page import Page

MOST_INSIGHTS = 12_000  # past these, the time between frames doubles


class Film:
    def __init__(self, scenario: Scenario) -> None:
        self.period, self._count = PERIOD, len(scenario.drones)
        self._shots: dict[int, dict[int, tuple[Insight, tuple[float, ...]]]] = {}

    def add(self, replayed: Replayed) -> None:
        shot = self._shots.setdefault(math.floor(replayed.time / self.period + 1e-6), {})
        if replayed.drone not in shot:
            seen = replayed.observation
            insight = look_into(replayed.controller, replayed.step.report)
            shot[replayed.drone] = insight, (*seen.position, seen.yaw, seen.engaged)
        if len(self._shots) > max(100, MOST_INSIGHTS // self._count):
            self.period *= 2
            self._shots = {k // 2: shot for k, shot in self._shots.items() if k % 2 == 0}

    def frames(self) -> list[Frame]:
        poses, frames = np.full((len(self._shots), self._count, 5), np.nan), []
        for row, (index, shot) in enumerate(sorted(self._shots.items())):
            poses[row] = poses[row - 1]
            for drone, (_, pose) in shot.items():
                poses[row, drone] = pose
            idle: Iterable[int] = np.flatnonzero(poses[row, :, 4] == 0).tolist()
            frames.append(Frame(
                index * self.period,
                poses[max(row - TRAIL, 0) : row + 1, :, :3],
                np.nan_to_num(poses[row, :, 3]).tolist(),
                {drone: insight for drone, (insight, _) in shot.items()},
                dict.fromkeys(idle, ("supervised", "the supervisor has it")),
            ))  # fmt: skip
        return frames


def scrub(scenario: Scenario, film: Film) -> None:
    """Until Ctrl-C."""
    page, frames = Page(scenario), film.frames()
    times = np.array([frame.time for frame in frames]).round(3)
    first, last = float(times[0]), float(max(times[-1], times[0] + film.period))
    slider: Any = page.server.gui.add_slider(
        "Time, s", first, last, film.period, min(max(first, 0), last), order=1
    )
    playing = page.server.gui.add_checkbox("Play", False, order=2)
    page.announce()
    try:
        while True:
            began = time.monotonic()
            if page.watched:
                index = int(np.abs(times - slider.value).argmin())
                if playing.value:
                    slider.value = float(times[index := (index + 1) % len(frames)])
                page.show(frames[index])
            time.sleep(max(0.01, began + PERIOD - time.monotonic()))
    except KeyboardInterrupt:
        page.close()
