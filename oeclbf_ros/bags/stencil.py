"""A message whose bytes differ only in its stamp and some floats, packed and unpacked in one call.

The serialiser makes one example, with marks in place of those values. That is a tenth of the cost
of serialising each message, which would otherwise limit the size of the swarm.
"""

import struct
from collections.abc import Callable, Sequence
from typing import Any

STAMP = 4  # the offset of a header's stamp, after CDR's own four bytes


class Stencil:
    def __init__(self, serialise: Callable[[list[float]], bytes], count: int) -> None:
        """`serialise` must put that many floats into a message, in order, after its header."""
        marks = [1e300 * (1 + k / 7) for k in range(count)]
        example, at = serialise(marks), STAMP + 8
        self._fields: list[Any] = [example[:STAMP], 0, 0]
        layout = f"<{STAMP}siI"
        for mark in marks:
            found = example.index(struct.pack("<d", mark), at)
            self._fields += example[at:found], mark
            layout, at = f"{layout}{found - at}sd", found + 8
        self._struct = struct.Struct(f"{layout}{len(example) - at}s")
        self._fields.append(example[at:])
        self._between = tuple(self._fields[3::2])

    def pack(self, stamp: tuple[int, int], values: Sequence[float]) -> bytes:
        self._fields[1:3], self._fields[4::2] = stamp, values
        return self._struct.pack(*self._fields)

    def unpack(self, raw: bytes) -> tuple[float, tuple[float, ...]] | None:
        """The time and the floats; None if anything else differs from the example."""
        if len(raw) != self._struct.size:
            return None
        fields = self._struct.unpack(raw)
        fits = fields[3::2] == self._between and fields[0] == self._fields[0]
        return (fields[1] + fields[2] * 1e-9, fields[4::2]) if fits else None
