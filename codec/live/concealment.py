"""Fills gaps by repeating the last period that was played, and joins audio without a click."""

import math
from collections import deque

import numpy as np

from zerodelay.core.mode import Array, Samples
from zerodelay.core.output import saturated
from zerodelay.jit import kernel

MILLISECONDS = {"shortest": 2.5, "longest": 20, "match": 5, "join": 2, "hold": 10, "fade": 50}
SLOWEST_RATE, FASTEST_RATE = 1600, 384_000  # Beyond these, the lengths in frames stay as they are.


class Concealer:
    """All that is played passes through here."""

    def __init__(self, samplerate: int, channels: int, dtype: str) -> None:
        rate = max(SLOWEST_RATE, min(samplerate, FASTEST_RATE))
        self._frames = {name: round(time * rate / 1000) for name, time in MILLISECONDS.items()}
        self._stride, self._dtype = max(rate // 8000, 1), dtype
        self._memory = self._frames["longest"] + self._frames["match"] + self._stride
        self._played: deque[Array] = deque([np.zeros((self._memory, channels), dtype)])
        self._played_frames = self._memory
        self._cycle: Samples | None = None  # being repeated
        self._gain, self._elapsed = 1.0, 0
        self._leaving: Samples = np.empty((0, channels))  # what remains to be faded out

    def conceal(self, frames: int) -> Array:
        self._leaving = self._leaving[:0]
        return self._remember(saturated(self._extrapolate(frames), self._dtype))

    @property
    def faded(self) -> bool:
        return self._cycle is not None and self._elapsed >= self._frames["hold"] + self._frames["fade"]

    def play(self, samples: Array, *, jump: bool) -> Array:
        """Pass audio on. After a gap or a `jump`, fade to it from what would have come next."""
        if jump or self._cycle is not None:
            self._leaving, self._cycle = self._extrapolate(self._frames["join"]), None
        if count := min(len(self._leaving), len(samples)):
            share = (len(self._leaving) - np.arange(count)[:, None]) / (self._frames["join"] + 1)
            mixed = samples[:count] + (self._leaving[:count] - samples[:count]) * (
                share * share * (3 - 2 * share)
            )
            samples = np.concatenate([saturated(mixed, self._dtype), samples[count:]])
            self._leaving = self._leaving[count:]
        return self._remember(samples)

    def _remember(self, samples: Array) -> Array:
        self._played.append(samples)
        self._played_frames += len(samples)
        while self._played_frames - len(self._played[0]) >= self._memory:
            self._played_frames -= len(self._played.popleft())
        return samples

    def _extrapolate(self, frames: int) -> Samples:
        lengths = self._frames
        if self._cycle is None:
            past = np.concatenate(self._played)[-self._memory :].astype(np.float64)
            period = _best_period(
                past, lengths["shortest"], lengths["longest"], lengths["match"], self._stride
            )
            self._cycle, self._elapsed = np.empty((period, past.shape[1])), 0
            self._gain = _cut_cycle(past, lengths["join"], lengths["hold"], self._cycle)
        guess = np.empty((frames, self._cycle.shape[1]))
        _repeat(
            self._cycle, self._gain, self._elapsed, lengths["join"], lengths["hold"], lengths["fade"], guess
        )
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
    period, power, recent_power = len(cycle), 0.0, 0.0
    for channel in range(past.shape[1]):
        mismatch = past[-1, channel] - past[-1 - period, channel]
        for frame in range(period):
            cycle[frame, channel] = past[frame - period, channel] + mismatch * max(
                1 - 2 * (frame + 1) / join, 0.0
            )
            power += cycle[frame, channel] ** 2 / period
        for frame in range(-recent, 0):
            recent_power += past[frame, channel] ** 2 / recent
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
