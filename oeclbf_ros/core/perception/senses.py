"""Taking in an observation: the reference, the neighbours, the scans and the memory."""

import math
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from oeclbf_ros.core.broadcast import ID, LEAD, TIME
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.interface import Method, Mode, Observation, Scan
from oeclbf_ros.core.motion import Reference
from oeclbf_ros.core.perception.attention import MOST_CHOSEN, Attention, describe
from oeclbf_ros.core.perception.memory import (
    EXTENT,
    Memory,
    empty_memory,
    free_footprint,
    keep_centred,
    remember,
)
from oeclbf_ros.core.perception.neighbours import Neighbours
from oeclbf_ros.core.perception.scans import Rays, read, summarise

ATTENTION_PERIOD, SWEEP_PERIOD = 0.2, 0.4  # s; a sweeping neighbour is followed for longer


def _stagger(drone_id: int) -> float:
    """The share of its first period that a drone skips, so that those on a computer take turns."""
    return drone_id * 0.618034 % 1


class Senses:
    """What every method knows: its own reference, its latest scan and its neighbours."""

    def __init__(self, envelope: Envelope, drone_id: int) -> None:
        self.envelope = envelope
        self.reference = Reference(envelope, drone_id)
        self.own = self.reference.state
        self.neighbours = Neighbours(envelope)
        self.rays = Rays(0.0, 0.0, 1.0, np.zeros((0, 4)))
        self.halt: Mode | None = None  # why the drone must brake, if it must
        self._scan_time, self._listening_since = -math.inf, math.inf

    def take_in(self, observation: Observation) -> bool:
        """True if the observation brought a new, usable scan."""
        if observation.time < self.own[TIME]:  # the clock jumped back: all stamps are void
            self.neighbours, self._scan_time = Neighbours(self.envelope), -math.inf
        self.reference.synchronise(observation)
        self.neighbours.hear(self.own, observation.messages)
        scan, timeout, fresh = observation.scan, self.envelope.scan_timeout, False
        latest = observation.time + timeout
        if scan and self._scan_time < scan.time < latest and (rays := read(scan)):
            self.rays, self._scan_time, fresh = rays, scan.time, True
            summarise(rays, float(scan.time), float(scan.yaw), self.own)
        self._listening_since = min(self._listening_since, observation.time)
        if observation.time - self._scan_time > timeout:
            self.halt = Mode.BLIND
        elif observation.time - self._listening_since < self.envelope.overdue - 1e-6:
            self.halt = Mode.LISTEN
        else:
            self.halt = Mode.CUT_OFF if self.neighbours.cut_off else None
        return fresh


class Sensing(Method, Protocol):
    """Every method of ours."""

    senses: Senses


class ScanPicker:
    """Holds the neighbours' latest scans, and lets attention pick those worth reading."""

    def __init__(self, senses: Senses, attention: Attention) -> None:
        self._senses = senses
        self._attention = attention
        self.weights: dict[int, float] = {}
        self.chosen: list[int] = []
        self._waiting: dict[int, Scan] = {}
        self._weighed_at = -math.inf
        self._period = SWEEP_PERIOD if senses.envelope.sweep else ATTENTION_PERIOD

    def pick(self, time: float, arrived: Mapping[int, Scan], memory: Memory) -> list[Rays]:
        """The chosen scans that have not been returned before."""
        self._waiting.update(arrived)
        if 0 <= time - self._weighed_at < self._period - 1e-6:
            if not self._senses.envelope.sweep:  # a dense scan adds little to the one before
                return []
        else:
            early = _stagger(int(self._senses.own[ID])) if self._weighed_at == -math.inf else 0.0
            self._weighed_at = time - early * self._period
            self._weigh(memory)
        scans = (self._waiting.pop(drone) for drone in self.chosen if drone in self._waiting)
        return [rays for scan in scans if (rays := read(scan))]

    def _weigh(self, memory: Memory) -> None:
        senses, table = self._senses, self._senses.neighbours.table
        if len(table) > MOST_CHOSEN:
            nodes, ids = describe(senses.envelope, memory, senses.own, table)
            self.weights, self.chosen = self._attention.attend(nodes, ids.tolist())
        else:  # there is nothing to choose
            self.chosen = list(map(int, table[:, ID].tolist()))
            self.weights = {drone: 1 / len(table) for drone in self.chosen}
        self._waiting = {k: scan for k, scan in self._waiting.items() if k in self.weights}


class Mapper:
    """Keeps the memory up to date."""

    def __init__(self, senses: Senses) -> None:
        self._senses = senses
        self.memory = empty_memory()
        self._started = False

    def add_own_scan(self) -> None:
        e, rays = self._senses.envelope, self._senses.rays
        x, y = self._senses.own[LEAD : LEAD + 2].tolist()
        keep_centred(e, self.memory, x, y)
        if not self._started:  # no beam reaches under the drone
            free_footprint(e, self.memory, x, y, e.body)
            self._started = True
        remember(e, self.memory, rays)

    def forget(self) -> None:
        corner, self.memory = self.memory.frame[:EXTENT], empty_memory()
        self.memory.frame[:EXTENT] = corner

    def add(self, rays: Rays) -> None:
        remember(self._senses.envelope, self.memory, rays)
