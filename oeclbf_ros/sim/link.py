"""The radio link between drones: limited range, delay and loss."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from oeclbf_ros.compiled import allocating_kernel, kernel
from oeclbf_ros.core.vectors import Array, Vec, get, norm, sub
from oeclbf_ros.settings import Comms

FUTURE = 0.5  # s: a message from further ahead was sent before the clock went back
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


@allocating_kernel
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


class Mailbox:
    """The same link as some drones see it, for a graph that delivers everything at once.

    A loss depends only on the seed, the two drones and the time, and not on the order of arrival.
    """

    def __init__(
        self, comms: Comms, delay: float, seed: int, readers: Sequence[int], size: int, width: int
    ) -> None:
        self._link = comms.range, delay, comms.loss, float(seed % 2**52)
        self.rows = np.zeros((size, width))
        self._labels = np.zeros((size, 5))  # sender, time, xyz
        self._readers = {drone: k for k, drone in enumerate(readers)}
        self._unread, self._slot = np.zeros((len(readers), size), bool), -1
        self.collect(readers[0], 0.0, (0.0, 0.0, 0.0))  # compiles

    def post(self, sender: int, time: float, place: Array, row: Array | float) -> int:
        """Returns the slot in `rows`, which is the oldest."""
        self._slot = slot = (self._slot + 1) % len(self.rows)
        label = self._labels[slot]
        label[0], label[1], label[2:], self.rows[slot] = sender, time, place, row
        self._unread[:, slot] = True
        return slot

    def collect(self, drone: int, now: float, place: Vec) -> Array:
        """The slots that reach it now, by time and then by sender."""
        unread = self._unread[self._readers[drone]]
        return _collect(self._link, self._labels, unread, drone, now, place)


@allocating_kernel
def _collect(
    link: tuple[float, ...], labels: Array, unread: Array, drone: int, now: float, place: Vec
) -> Array:
    reach, delay, loss, seed = link
    slots, count = np.empty(len(labels), np.int64), 0
    for slot in range(len(labels)):
        sender, age = labels[slot, 0], now - labels[slot, 1]
        if not unread[slot] or -FUTURE < age < delay - 1e-6:
            continue
        unread[slot] = False
        near = norm(sub(get(labels[slot], 2), place)) <= reach
        draw = _draw((seed, sender, float(drone), float(round(1e3 * labels[slot, 1]))))
        if sender != drone and age > -FUTURE and near and draw >= loss:
            k, key = count, (labels[slot, 1], sender)
            while k and (labels[slots[k - 1], 1], labels[slots[k - 1], 0]) > key:
                slots[k], k = slots[k - 1], k - 1
            slots[k], count = slot, count + 1
    return slots[:count]


@kernel
def _draw(keys: tuple[float, ...]) -> float:
    """Uniform in [0, 1), from whole numbers, by SplitMix64's mixing."""
    x = np.uint64(0)
    for key in keys:
        x += np.uint64(np.int64(key)) + np.uint64(0x9E3779B97F4A7C15)
        x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        x ^= x >> np.uint64(31)
    return float(x >> np.uint64(11)) / 2.0**53
