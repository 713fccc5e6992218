"""Packet loss concealment by pitch repetition, as in G.711 Appendix I, and splices that do not click.

G.711's overlap is a quarter of a period. Ours is 1 ms, or longer for audio so smooth that it would show.
"""

import math

import numpy as np

from zerodelay.core.history import History
from zerodelay.core.mode import Array, Samples
from zerodelay.core.output import saturated
from zerodelay.jit import kernel

MILLISECONDS = {"shortest": 2.5, "longest": 20, "match": 5, "join": 1, "hold": 10, "fade": 50}
SLOWEST_RATE, FASTEST_RATE = 1600, 384_000  # Beyond these, the lengths in frames stay as they are.


class Concealer:
    """All that is played passes through here."""

    def __init__(self, samplerate: int, channels: int, dtype: str) -> None:
        rate = max(SLOWEST_RATE, min(samplerate, FASTEST_RATE))
        self._frames = {name: round(time * rate / 1000) for name, time in MILLISECONDS.items()}
        self._stride, self._dtype, self._channels = max(rate // 8000, 1), dtype, channels
        memory = self._frames["longest"] + self._frames["match"] + self._stride
        self._played = History(memory, np.zeros((memory, channels), dtype))
        self.begun = False  # something was played
        self._cycle: Samples | None = None  # being repeated
        self._gain, self._elapsed, self._join = 1.0, 0, self._frames["join"]
        self._overlap = 0  # the length of the cross-fade under way
        self.fade = 0.0  # the frames that a cross-fade of the present audio needs
        self._leaving: Samples = np.empty((0, channels))  # what remains to be faded out

    @property
    def faded(self) -> bool:
        silent = self._cycle is not None and self._elapsed >= self._frames["hold"] + self._frames["fade"]
        return silent or not self.begun

    def past(self) -> Array:
        return self._played.latest()

    def go_on_from(self, past: Array) -> None:
        """Take another concealer's `past` for this one's. What comes next is spliced to it."""
        self._played, self._cycle, self.begun = History(len(past), past), None, True
        self._current_cycle()

    def conceal(self, frames: int) -> Array:
        if self.faded:
            guess = np.zeros((frames, self._channels), self._dtype)
        else:
            guess = saturated(self._extrapolate(frames), self._dtype)
        self._played.add(guess)
        return guess

    def play(self, samples: Array, *, splice: bool, new: bool = False) -> Array:
        """Pass audio on. After a gap or at a `splice`, fade to it from what would have come next.

        A `new` sender gets a longer fade, since its coder may only be starting.
        """
        if splice or self._cycle is not None:
            self._current_cycle()
            self._overlap = max(self._join, self._frames["hold"]) if new else self._join
            self._leaving, self._cycle = self._extrapolate(self._overlap), None
        if len(self._leaving):
            count = min(len(self._leaving), len(samples))
            share = (len(self._leaving) - np.arange(count)[:, None]) / (self._overlap + 1)
            mixed = samples[:count] + (self._leaving[:count] - samples[:count]) * (
                share * share * (3 - 2 * share)
            )
            samples = np.concatenate([saturated(mixed, self._dtype), samples[count:]])
            self._leaving = self._leaving[count:]
        self.begun = True
        self._played.add(samples)
        return samples

    def _current_cycle(self) -> Samples:
        """The period that is being repeated, which is cut from the past when first asked for."""
        if self._cycle is None:
            lengths, past = self._frames, self.past().astype(np.float64)
            period = _best_period(
                past, lengths["shortest"], lengths["longest"], lengths["match"], self._stride
            )
            self._cycle, self._elapsed = np.empty((period, self._channels)), 0
            self._join = max(lengths["join"], int(min(self.fade, lengths["longest"])))
            self._gain = _cut_cycle(past, min(self._join, period), lengths["hold"], self._cycle)
        return self._cycle

    def _extrapolate(self, frames: int) -> Samples:
        cycle, lengths, guess = self._current_cycle(), self._frames, np.empty((frames, self._channels))
        _repeat(cycle, self._gain, self._elapsed, lengths["join"], lengths["hold"], lengths["fade"], guess)
        self._elapsed += frames
        return guess


@kernel
def _best_period(past: Samples, shortest: int, longest: int, match: int, stride: int) -> int:
    """The lag at which the last frames differ least: among every `stride`-th, and then around that one."""
    best, least = shortest, np.inf
    low, high, step = shortest, longest, stride
    for _ in range(2):
        for lag in range(low, high + 1, step):
            difference = 0.0
            for frame in range(len(past) - 1, len(past) - 1 - match, -stride):
                for channel in range(past.shape[1]):
                    difference += (past[frame, channel] - past[frame - lag, channel]) ** 2
            if difference < least:
                best, least = lag, difference
        low, high, step = max(best - stride + 1, shortest), min(best + stride - 1, longest), 1
    return best


@kernel
def _cut_cycle(past: Samples, join: int, recent: int, cycle: Samples) -> float:
    """The last period, bent to start where it ends. Returns the gain that keeps it as quiet as of late."""
    period, power, first_power, recent_power = len(cycle), 0.0, 0.0, 0.0
    for channel in range(past.shape[1]):
        mismatch = past[-1, channel] - past[-1 - period, channel]
        for frame in range(period):
            bend = mismatch * max(1 - (frame + 1) / join, 0.0)
            cycle[frame, channel] = past[frame - period, channel] + bend
            power += cycle[frame, channel] ** 2 / period
        for frame in range(recent):
            first_power += cycle[frame % period, channel] ** 2 / recent
            recent_power += past[frame - recent, channel] ** 2 / recent
    power = max(power, first_power)
    return math.sqrt(recent_power / power) if power > recent_power else 1.0


@kernel
def _repeat(
    cycle: Samples, gain: float, elapsed: int, join: int, hold: int, fade: int, guess: Samples
) -> None:
    for frame in range(len(guess)):
        time = elapsed + frame
        level = (gain + (1 - gain) * max(1 - time / join, 0.0)) * max(0.0, min(1 - (time - hold) / fade, 1.0))
        for channel in range(guess.shape[1]):
            guess[frame, channel] = cycle[time % len(cycle), channel] * level
