"""An array that grows by a row each step, and keeps all but its newest rows on disk."""

import os
import tempfile
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from oeclbf_ros.core.vectors import Array

BLOCK = 2**20  # bytes


class Series:
    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.last = np.zeros(shape, dtype)
        self._block = np.zeros((1 + BLOCK // self.last.nbytes, *shape), dtype)
        self._count = self._saved = 0
        self._file: IO[bytes] | None = None
        self._unsaved: list[Array] = []  # once the disk is full

    def __len__(self) -> int:
        return self._count

    def append(self, row: ArrayLike) -> None:
        index = self._count % len(self._block)
        self.last[:] = self._block[index] = row
        self._count += 1
        if index + 1 == len(self._block) and (self._unsaved or not self._save()):
            self._unsaved.append(self._block.copy())

    def _save(self) -> bool:
        try:
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            whole = self._file.write(self._block.data.cast("B")) == self._block.nbytes
        except OSError:
            return False
        self._saved += whole
        return whole

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        size = self._block.nbytes
        saved = (
            np.ndarray(
                self._block.shape, self._block.dtype, os.pread(file.fileno(), size, k * size)
            )
            for k in range(self._saved)
            if (file := self._file)
        )
        newest = self._block[: self._count % len(self._block)]
        return np.concatenate([*saved, *self._unsaved, newest], dtype=dtype)

    def __del__(self) -> None:
        if self._file:
            self._file.close()
