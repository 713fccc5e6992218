"""The latest frames of a signal that comes in pieces."""

from collections import deque

import numpy as np

from zerodelay.core.mode import Array


class History:
    """Keeps the pieces themselves, so adding one costs no copy. They must not change afterwards."""

    def __init__(self, length: int, first: Array) -> None:
        self._length, self._pieces, self._frames = length, deque([first]), len(first)
        self._most = length + length // 4  # Dropping pieces by the batch takes less time.

    def add(self, piece: Array) -> None:
        self._pieces.append(piece)
        self._frames += len(piece)
        if self._frames > self._most:
            while self._frames - len(self._pieces[0]) >= self._length:
                self._frames -= len(self._pieces.popleft())

    def latest(self) -> Array:
        """`length` frames, or all so far."""
        return np.concatenate([piece[-self._length :] for piece in self._pieces])[-self._length :]
