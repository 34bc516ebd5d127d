"""Compiling ahead of flight, so that no drone in the air waits for Numba."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oeclbf_ros.core.broadcast import ASKING, ID, LEADER, NO_MESSAGES, RANK, STANCE
from oeclbf_ros.core.interface import Observation, Scan
from oeclbf_ros.settings import Settings

_rehearsed: set[type] = set()


def rehearse(kind: type, make: Callable[[Settings], Any]) -> None:
    """Once for each kind of controller, step a throwaway one through every compiled function."""
    if kind in _rehearsed:
        return
    _rehearsed.add(kind)  # first, because `make` comes back here
    settings = Settings()
    controller, messages = make(settings), NO_MESSAGES
    for k in range(20):
        ranges = np.r_[np.full(10, 0.9 - 0.02 * k), np.full(170, math.inf)]  # it comes nearer
        now = k * settings.vehicle.dt
        scan = Scan(now, 0.0, 0.0, 0.0, 1.0, math.tau / len(ranges), 0.01, 4.0, ranges)
        observation = Observation(now, (0, 0, 1), (0, 0, 0), 0.0, scan, messages, {1: scan})
        message = controller.step(observation, (2.0, 0.0, 1.0)).message
        if k > 5:  # a twin of higher rank turns up in the same place, and the drone must make way
            message[[ID, STANCE, RANK, LEADER]] = 1, ASKING, 64, -1
            messages = np.tile(message, (2, 1))  # and another, for attention to choose from
            messages[1, ID] = 2
