"""The seeded generator as a stream, for the learners that run in Python. Only encoders draw from it."""

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.generator import random_bits, random_uniform
from zerodelay.jit import kernel


@kernel
def _random(seed: np.uint64, counter: int) -> tuple[np.uint64, float]:
    return random_bits(seed, counter), random_uniform(seed, counter)


class RandomStream:
    """A seed and a counter."""

    def __init__(self, seed: int | np.uint64, counter: int = 0) -> None:
        self._seed, self._counter = np.uint64(seed), counter

    def _next(self) -> tuple[np.uint64, float]:
        self._counter += 1
        return _random(self._seed, self._counter - 1)

    def seed(self) -> np.uint64:
        """The seed of a new stream."""
        return np.uint64(self._next()[0])

    def choose(self, weights: Samples) -> int:
        """An index, drawn in proportion to its weight."""
        running = weights.cumsum()
        return int(running.searchsorted(self._next()[1] * running[-1], "right"))

    def couple(self, drawn: int, before: Samples, after: Samples) -> int:
        """Maximal coupling: turn a draw from one distribution into one from the next, with fewest changes."""
        gained = np.maximum(after - before, 0)
        stays = self._next()[1] * before[drawn] < after[drawn] or not gained.any()
        return drawn if stays else self.choose(gained)
