"""Measures what coding lost."""

import math

import numpy as np

from zerodelay.bitstream.config import Config
from zerodelay.core.mode import Samples
from zerodelay.core.output import round_to_step


class Meter:
    """The signal-to-noise ratio of all that an encoder has coded."""

    def __init__(self) -> None:
        self._signal = self._noise = 0.0

    def add(self, samples: Samples, decoded: Samples, config: Config) -> None:
        if config.step:
            round_to_step(decoded, config.step, config.full_scale, decoded)
        decoded -= samples
        self._signal += np.einsum("ij,ij->", samples, samples)
        self._noise += np.einsum("ij,ij->", decoded, decoded)

    @property
    def snr(self) -> float:
        """In dB, and infinite if nothing was lost."""
        if not self._noise or not self._signal:
            return -math.inf if self._noise else math.inf
        return 10 * math.log10(self._signal / self._noise)
