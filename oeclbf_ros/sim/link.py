"""The radio link between drones: limited range, delay and loss."""

import math
from collections import deque
from typing import Generic, TypeVar

import numpy as np

from oeclbf_ros.compiled import kernel
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.settings import Comms

Payload = TypeVar("Payload")


class Link(Generic[Payload]):
    """Carries one payload from the whole swarm each step, and says who gets whose part of it."""

    def __init__(self, comms: Comms, delay_steps: int, random: np.random.Generator) -> None:
        self._comms, self._delay_steps, self._random = comms, delay_steps, random
        self._under_way: deque[tuple[int, Payload, Array, list[int]]] = deque()

    def send(self, step: int, positions: Array, payload: Payload) -> None:
        receivers, senders = _in_range(np.ascontiguousarray(positions), self._comms.range)
        if self._comms.loss:
            kept = self._random.random(len(senders)) >= self._comms.loss
            receivers, senders = receivers[kept], senders[kept]
        starts = np.searchsorted(receivers, np.arange(len(positions) + 1)).tolist()
        self._under_way.append((step + self._delay_steps, payload, senders, starts))

    def receive(self, step: int) -> tuple[Payload, Array, list[int]] | None:
        """What arrives now. Drone k hears senders[starts[k]:starts[k + 1]]."""
        if self._under_way and self._under_way[0][0] <= step:
            return self._under_way.popleft()[1:]
        return None


@kernel
def _in_range(positions: Array, distance: float) -> tuple[Array, Array]:
    """Every ordered pair within `distance`, sorted by its first; found through a grid of cells."""
    width = 2**31
    keys = np.array(
        [math.floor(p[0] / distance) * width + math.floor(p[1] / distance) for p in positions]
    )
    order = np.argsort(keys, kind="mergesort")
    ordered = keys[order]
    firsts, seconds = [], []
    for i in range(len(positions)):
        for column in (-width, 0, width):
            k = np.searchsorted(ordered, keys[i] + column - 1)
            while k < len(keys) and ordered[k] <= keys[i] + column + 1:
                j, squared = order[k], 0.0
                for axis in range(3):
                    squared += (positions[i, axis] - positions[j, axis]) ** 2
                if i != j and squared <= distance**2:
                    firsts.append(i)
                    seconds.append(j)
                k += 1
    return np.array(firsts), np.array(seconds)


class Receiver(Generic[Payload]):
    """The same link as one drone sees it, for a graph that delivers everything at once."""

    def __init__(self, comms: Comms, delay: float, seed: tuple[int, ...]) -> None:
        self._comms, self._delay, self._random = comms, delay, np.random.default_rng(seed)
        self._under_way: deque[tuple[float, Payload]] = deque(maxlen=1024)

    def offer(self, sent_at: float, distance: float, payload: Payload) -> None:
        if self._random.random() >= self._comms.loss and distance <= self._comms.range:
            self._under_way.append((sent_at + self._delay - 1e-6, payload))

    def take(self, now: float) -> list[Payload]:
        arrived = []
        while self._under_way and self._under_way[0][0] <= now:
            arrived.append(self._under_way.popleft()[1])
        return arrived
