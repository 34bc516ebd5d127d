"""The last word from each drone that this one has heard, and how far each may have got since."""

import math

import numpy as np

from oeclbf_ros.compiled import direct, kernel
from oeclbf_ros.core.broadcast import (
    BODY,
    FIXED,
    GUIDE,
    ID,
    LEAD,
    NO_MESSAGES,
    SIZE,
    STANCE,
    STRAY,
    TIME,
    VELOCITY,
)
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.motion import effort, stop_of, stopping_time
from oeclbf_ros.core.vectors import Array, Vec, add, dot, get, norm, stretch, sub

LOST = SIZE  # an extra column: 1 once the neighbour has fallen silent within range


class Neighbours:
    def __init__(self, envelope: Envelope) -> None:
        self._envelope = envelope
        self._storage = np.zeros((8, SIZE + 1))
        self.table = self._storage[:0]  # one message a row
        self.cut_off = False  # whether every drone in earshot fell silent together

    def hear(self, own: Array, messages: Array) -> None:
        messages, count = np.ascontiguousarray(messages, dtype=float), len(self.table)
        if messages.shape[1:] != (SIZE,):
            if messages.size:
                raise ValueError(f"messages must have the shape (n, {SIZE}), not {messages.shape}")
            messages = NO_MESSAGES
        if count + len(messages) > len(self._storage):
            self._storage = np.resize(self._storage, (2 * (count + len(messages)), SIZE + 1))
        count, self.cut_off = _update(self._envelope, own, self._storage, count, messages)
        self.table = self._storage[:count]


@direct
@kernel
def _update(e: Envelope, own: Array, table: Array, count: int, messages: Array) -> tuple[int, bool]:
    for k in range(len(messages)):
        message = messages[k]
        if message[ID] == own[ID] or not math.isfinite(message.sum()):
            continue
        row = 0
        while row < count and table[row, ID] != message[ID]:
            row += 1
        if row == count or message[TIME] > table[row, TIME]:
            count = max(count, row + 1)
            for column in range(SIZE):
                table[row, column] = message[column]
            table[row, LOST] = 0.0

    newest, newest_lost = -math.inf, -math.inf
    for row in range(count - 1, -1, -1):
        other = table[row]
        age = own[TIME] - other[TIME]
        if age > e.overdue + e.dt / 2 and not other[LOST]:
            if _may_have_left(e, own, other):
                count -= 1
                for column in range(SIZE + 1):
                    table[row, column] = table[count, column]
                continue
            if age > e.silence:
                other[LOST], other[STANCE] = 1.0, FIXED
        newest = max(newest, other[TIME])
        if other[LOST]:
            newest_lost = max(newest_lost, other[TIME])
    return count, count > 0 and newest - newest_lost < e.overdue


@kernel
def _may_have_left(e: Envelope, own: Array, other: Array) -> bool:
    """Whether being out of range would explain the messages that did not come."""
    age = own[TIME] - other[TIME]
    then = add(get(other, BODY), get(other, VELOCITY), age)
    doubt = min(e.push / e.dt * age**2, 2 * e.fastest * age) + 2 * (e.tracking + e.fastest * e.dt)
    return norm(sub(then, get(own, BODY))) + doubt >= e.comms_range


@kernel
def unheard_steps(e: Envelope, time: float, other: Array) -> int:
    """How many decisions a neighbour may have made since its message, counting the present one.

    A drone that is cut off brakes within `silence`, so the count stops growing there.
    """
    age = min(time - other[TIME], e.silence + (e.delay_steps + 1) * e.dt)
    return max(1, math.ceil(age / e.dt - 1e-3))


@kernel
def reach(e: Envelope, other: Array, steps: int, direction: Vec) -> float:
    """An upper bound on direction . x, over every braking path that `other` can have had since."""
    velocity = get(other, VELOCITY)
    gain = norm(stretch(direction, 1 / e.climb_cost))  # the most of direction . v per unit effort
    speed, along = effort(e, velocity), dot(velocity, direction)
    if e.planar:
        top, top_along = e.fastest, e.speed * (abs(direction[0]) + abs(direction[1]))
    else:
        top = max(e.speed, speed)
        top_along = top * gain
    lead = dot(get(other, LEAD), direction)
    farthest = max(dot(get(other, BODY), direction), dot(get(other, GUIDE), direction))
    farthest = max(farthest, lead, dot(stop_of(e, other), direction))
    for _ in range(steps):
        speed, along = min(speed + e.push, top), min(along + e.push * gain, top_along)
        farthest = max(farthest, lead + max(along, 0.0) * stopping_time(e, speed))
        lead += along * e.dt
    return farthest + other[STRAY] * norm(direction)
