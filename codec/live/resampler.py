"""Plays audio at another speed, through libsamplerate. Its fastest filter passes 80% of the band."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import samplerate as libsamplerate

from zerodelay.core.mode import Array
from zerodelay.core.output import saturated

HELD_BACK = 20  # frames, by the converter's filter
MEMORY = 3 * HELD_BACK


class Resampler:
    def __init__(self, past: Array) -> None:
        """It goes on from `past`, of which it repeats the last `HELD_BACK` frames."""
        self._dtype, self._ready = past.dtype.name, np.empty((0, past.shape[1]), np.float32)
        self._begin(np.pad(past[-MEMORY:], ((max(MEMORY - len(past), 0), 0), (0, 0))))

    def _begin(self, past: Array) -> None:
        self._converter, self._past = libsamplerate.Resampler("sinc_fastest", past.shape[1]), past
        self._converter.process(past, 1.0)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_converter": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The converter cannot be pickled, so a copy may be a fraction of a frame from the original."""
        vars(self).update(state)
        self._begin(self._past)

    def pull(self, frames: int, speed: float, read: Callable[[int], Array]) -> Array:
        ready = self._ready
        while len(ready) < frames:
            source = read(max(math.floor((frames - len(ready)) * speed), 1))
            self._past = np.concatenate([self._past[len(source) :], source[-MEMORY:]])
            ready = np.concatenate([ready, self._converter.process(source, 1 / speed)])
        self._ready = ready[frames:]
        return saturated(ready[:frames].astype(np.float64), self._dtype)
