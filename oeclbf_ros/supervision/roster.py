"""Which drones each one must listen to, so that its traffic grows with its neighbours alone."""

import hashlib
from collections.abc import Sequence

import numpy as np

from oeclbf_ros import __version__
from oeclbf_ros.core.envelope import Envelope, derive
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.settings import Settings

PERIOD = 0.2  # s between a drone's lists
DISCOVERY = 1.0  # s that a list may be late, or a listed drone unheard, before the drone holds
STAYS = 1.3  # times the distance at which it was listed, so that the lists seldom change


def digest_of(settings: Settings, names: Sequence[str]) -> str:
    """Equal on all computers that may fly together."""
    # The envelope, and not the settings, so that a default equals the same value written out.
    shared = [f"{value:.9g}" for value in np.hstack(derive(settings))], settings.method.value
    return hashlib.sha256(f"{__version__} {shared} {list(names)}".encode()).hexdigest()[:16]


class Roster:
    def __init__(self, e: Envelope, count: int) -> None:
        # Two drones head-on are still out of range when both waits have passed.
        self.reach = e.comms_range + 2 * e.fastest * (PERIOD + 2 * DISCOVERY)
        self._listed = np.zeros((count, count), bool)

    def neighbours(self, drone: int, places: Array) -> Array:
        distances, listed = np.linalg.norm(places - places[drone], axis=1), self._listed[drone]
        listed[:] = ~(distances > np.where(listed, STAYS * self.reach, self.reach))
        listed[drone] = False
        return np.flatnonzero(listed)
