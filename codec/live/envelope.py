"""How loud and how steep the exact audio has lately been.

A predictor that has lost its state can ring or hiss at just the stated loudness, and this tells when.
It also tells how long a cross-fade must be to go unheard.
"""

from typing import NamedTuple

from zerodelay.core.mode import Samples
from zerodelay.jit import realtime_kernel

MEMORY = 0.25  # seconds
MAX_PEAK, MAX_STEP = 1.15, 1.3  # of unsynced audio, over the exact audio's
FIRST_FADE = 0.01  # seconds, while nothing is known
ONSET = 256  # frames, in which a new coder's error would pass for part of the audio


@realtime_kernel
def peak_and_step(samples: Samples) -> tuple[float, float]:
    peak = step = 0.0
    for frame in range(len(samples)):
        for channel in range(samples.shape[1]):
            peak = max(peak, abs(samples[frame, channel]))
            step = max(step, abs(samples[frame, channel] - samples[max(frame - 1, 0), channel]))
    return peak, step


class Extremes(NamedTuple):
    peak: float = 0
    step: float = 0  # from one sample to the next
    loudness: float = 0  # as packets state it


class Envelope:
    def __init__(self, samplerate: int) -> None:
        self._span = self._left = MEMORY * samplerate / 2
        self._older = self._newer = Extremes()
        self._informed = False
        self._first_fade = FIRST_FADE * samplerate

    def learn(self, position: int, samples: Samples, loudness: int) -> None:
        peak, step = peak_and_step(samples if position >= ONSET else samples[ONSET - position :])
        newer = self._newer
        if peak > newer.peak or step > newer.step or loudness > newer.loudness:
            self._newer = Extremes(*map(max, newer, (peak, step, loudness)))
        self._left, self._informed = self._left - len(samples), position + len(samples) > ONSET
        if self._left <= 0:
            self._older, self._newer, self._left = self._newer, Extremes(), self._span

    def _extremes(self) -> Extremes:
        return Extremes(*map(max, self._older, self._newer))

    def admits(self, samples: Samples, loudness: int) -> bool:
        """Whether audio is like the exact audio. What is stated to be louder is new, and may be anything."""
        known, (peak, step) = self._extremes(), peak_and_step(samples)
        new = self._informed and loudness > known.loudness + 1
        return new or (peak <= MAX_PEAK * known.peak and step <= MAX_STEP * known.step)

    @property
    def fade(self) -> float:
        """The frames in which a fade between opposite peaks is no steeper than the audio itself."""
        known = self._extremes()
        return 3 * known.peak / known.step if known.step else self._first_fade
