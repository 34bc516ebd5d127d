"""The journal: all that each controller was given at each step, and what it commanded.

A page holds some steps of one process's controllers, and stands alone. It is five counts (int64)
and then five arrays: steps, messages, scans' headers (float64), references (int32) and ranges
(float32). A message or scan that several drones heard is stored once. A change of layout needs a
new LABEL, and the reader of this one must stay.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oeclbf_ros.bags import messages
from oeclbf_ros.bags.channels import JOURNAL
from oeclbf_ros.core.broadcast import ID, NO_MESSAGES, SIZE, TIME
from oeclbf_ros.core.interface import Observation, Scan, Setpoint, Step, Triple, Velocity
from oeclbf_ros.core.perception.senses import Sensing
from oeclbf_ros.core.vectors import ZERO, Array

LABEL = "oeclbf_journal_v1"
STEP_SIZE, HEADER_SIZE = 35, 9
HOLD, GOAL, VELOCITY = range(3)


class Entry(NamedTuple):
    drone: int
    serial: int  # counts the controller's steps, so that a lost page shows
    observation: Observation
    order: Triple | None
    setpoint: Setpoint


class Journal:
    def __init__(self) -> None:
        self.entries: list[Entry] = []

    def turn_page(self) -> bytes:
        """The entries since the last page, as a message."""
        steps, references = [], []
        scans: dict[int, tuple[int, Scan]] = {}
        heard, indices = _pooled([entry.observation.messages for entry in self.entries])
        at = 0
        for drone, serial, o, order, s in self.entries:
            references += indices[at : (at := at + len(o.messages))]
            for sender, scan in o.shared_scans.items():
                references += sender, scans.setdefault(id(scan), (len(scans), scan))[0]
            own = scans.setdefault(id(o.scan), (len(scans), o.scan))[0] if o.scan else -1
            kind = HOLD if order is None else VELOCITY if isinstance(order, Velocity) else GOAL
            steps.append((
                drone, serial, own, len(o.messages), len(o.shared_scans), kind, o.engaged, o.time,
                o.yaw, s.yaw, s.yaw_rate, *o.position, *o.velocity,
                *(ZERO if order is None else order),
                *s.position, *s.velocity, *s.acceleration, *s.lead, *s.lead_velocity,
            ))  # fmt: skip
        self.entries = []
        headers = [(*scan[:-1], len(scan.ranges)) for _, scan in scans.values()]
        ranges = b"".join(np.asarray(scan.ranges, "<f4").tobytes() for _, scan in scans.values())
        counts = len(steps), len(heard), len(headers), len(references), len(ranges) // 4
        page = b"".join([
            np.array(counts, "<i8").tobytes(), np.array(steps, "<f8").tobytes(), heard.tobytes(),
            np.array(headers, "<f8").tobytes(), np.array(references, "<i4").tobytes(), ranges,
        ])  # fmt: skip
        return messages.encode_array(JOURNAL.kind, LABEL, np.frombuffer(page, np.uint8))


def _pooled(parts: list[Array]) -> tuple[Array, list[int]]:
    """The distinct messages, and where each of all those given is among them."""
    rows = np.concatenate([NO_MESSAGES, *parts])
    _, first, indices = np.unique(rows[:, TIME] + 1j * rows[:, ID], True, True)
    if (rows[first][indices] == rows).all():
        return rows[first], indices.tolist()
    return rows, list(range(len(rows)))  # a controller and the supervisor both spoke for a drone


class Journalled:
    """A controller whose every step goes into a journal."""

    def __init__(self, controller: Sensing, drone: int, journal: Journal) -> None:
        self.controller, self.senses = controller, controller.senses
        self._drone, self._journal, self._serial = drone, journal, 0

    def step(self, observation: Observation, goal: Triple | None) -> Step:
        step = self.controller.step(observation, goal)
        entry = Entry(self._drone, self._serial, observation, goal, step.setpoint)
        self._journal.entries.append(entry)
        self._serial += 1
        return step


def read_page(raw: bytes) -> Iterator[Entry]:
    """Raises ValueError or IndexError if it is no whole page of this layout."""
    label, data = messages.decode_array(raw, JOURNAL.kind)
    if label != LABEL:
        raise ValueError(f"its journal is {label!r}, and this version reads {LABEL}")
    page = bytearray(data)  # aligned and writable, as compiled code expects
    counts = np.frombuffer(page, "<i8", 5) * (STEP_SIZE, SIZE, HEADER_SIZE, 1, 1)
    arrays, offset = [], 40
    for count, dtype in zip(counts.tolist(), ("<f8", "<f8", "<f8", "<i4", "<f4"), strict=True):
        arrays.append(np.frombuffer(page, dtype, count, offset))
        offset += arrays[-1].nbytes
    steps, heard, headers, references, ranges = arrays
    heard, scans, start = heard.reshape(-1, SIZE), [], 0
    for *header, length in headers.reshape(-1, HEADER_SIZE).tolist():
        scans.append(Scan._make((*header, ranges[start : (start := start + int(length))])))
    at = 0
    for row in steps.reshape(-1, STEP_SIZE).tolist():
        drone, serial, own, listened, shared, kind, engaged = map(int, row[:7])
        time, yaw, set_yaw, yaw_rate = row[7:11]
        position, velocity, order, *parts = zip(row[11::3], row[12::3], row[13::3], strict=True)
        rows = heard[references[at : (at := at + listened)]]
        pairs = references[at : (at := at + 2 * shared)].tolist()
        theirs = {pairs[k]: scans[pairs[k + 1]] for k in range(0, len(pairs), 2)}
        scan = scans[own] if own >= 0 else None
        yield Entry(
            drone,
            serial,
            Observation(time, position, velocity, yaw, scan, rows, theirs, bool(engaged)),
            (None, order, Velocity(*order))[kind],
            Setpoint(time, parts[0], parts[1], parts[2], set_yaw, yaw_rate, parts[3], parts[4]),
        )
