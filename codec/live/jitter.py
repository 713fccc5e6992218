"""Estimates the least delay at which a sender's packets are in time.

Time is the count of frames pulled. A packet's *transit* is the time of its arrival less its position,
and the *lag* is the time less the playhead's position, so a packet is in time if its transit is at most
the lag. Like WebRTC's NetEq, this aims at a high quantile of recent transits. It first takes out the
clocks' skew, which would otherwise pass for jitter.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.live import skew

LATE_SHARE = 0.0017
# Transits are reviewed once a period. The first is short, so that a link settles in half a second.
FIRST_PERIOD, PERIOD = 0.35, 1.0  # seconds
JITTER_PERIODS, FLOOR_PERIODS, SKEW_PERIODS = 15, 4, 512
MAX_JITTER = 0.25  # seconds above the usual. More is a stall, and not worth waiting for.
ROUTE_CHANGE, NOISE, SKEW_MARGIN = 0.02, 0.0005, 0.00075  # seconds
MAX_ARRIVALS = 1 << 16  # in a period, which never ends if nothing is pulled


class Period(NamedTuple):
    times: Samples
    transits: Samples


class JitterEstimator:
    """`floor` and `wanted` are lags at time 0. They rise by `skew` with each frame."""

    def __init__(self, samplerate: int, buffer: int | None) -> None:
        self.skew = 0.0
        self.floor = 0.0  # the promptest packets' transit
        self.wanted = float(buffer or 0)
        self.allowance = buffer or 0  # the frames by which a packet may be less prompt than one before it
        self.due = math.inf  # the time of the next review
        self.paced = False  # the sender keeps time, so what waits here is not needed later
        self.calm = True  # the sizes of packets and pulls explain all that varies
        self._rate, self._buffer = samplerate, buffer
        self._arrivals: deque[tuple[int, int]] = deque(maxlen=MAX_ARRIVALS)
        self._periods: deque[Period] = deque(maxlen=JITTER_PERIODS)
        self._promptest: deque[tuple[float, float]] = deque(maxlen=SKEW_PERIODS)
        self._former_allowance, self._former_until = 0, 0.0

    @property
    def new(self) -> bool:
        """Whether there has been no review since the start."""
        return not self._periods

    def add(self, now: int, position: int) -> None:
        if not self._arrivals:
            self.due = now + self._rate * (PERIOD if self._periods else FIRST_PERIOD)
        self._arrivals.append((now, now - position))

    def start_anew(self, now: int, transit: int) -> None:
        """After a pause or on another route, transits are others. The skew and the allowance still hold."""
        allowance = self.allowance
        if allowance > self._former_allowance or now > self._former_until:
            self._former_allowance, self._former_until = allowance, now + JITTER_PERIODS * PERIOD * self._rate
        self.floor = transit - self.skew * now
        self.wanted, self.paced = self.floor + allowance, False
        self._periods.clear()
        self._promptest.clear()

    def drop_arrivals_before(self, now: int) -> None:
        self._arrivals = deque((each for each in self._arrivals if each[0] >= now), MAX_ARRIVALS)
        self.due = now + self._rate * FIRST_PERIOD if self._arrivals else math.inf

    def review(self, now: int, pulls: set[int]) -> None:
        """End a period, in which pulls had these sizes."""
        period, pull = Period(*np.array(self._arrivals, np.float64).T), max(pulls)
        self._arrivals.clear()
        self.due = math.inf
        self._note_promptest(now, period, pull)
        self._periods.append(period)

        # Arrivals are seen only at pulls. The widest gap between their phases is what that hides.
        phases = np.sort(period.transits % pull)
        resolution = max(np.diff(phases).max(initial=0), pull - phases[-1] + phases[0])
        self.calm = np.ptp(np.concatenate([each.transits for each in self._periods])) < pull
        measured = self._update_skew(resolution)
        lows = self._lows()
        if measured:  # Sooner or later, a packet will just miss a pull.
            self.floor = lows.min()
            least = self.floor + pull + SKEW_MARGIN * self._rate
        else:
            self.floor = np.sort(lows[-FLOOR_PERIODS:])[int(len(lows) > 1)]  # One late pull lowers the least.
            least = self.floor + pull - resolution
        if self._buffer is not None:
            self.wanted = least + self._buffer
            self.allowance = round(self.wanted - self.floor)
            return
        self.wanted = max(_quantile(self._usual_transits()), least)
        if self.calm and len(pulls) == 1 and len(sizes := set(np.diff(period.times - period.transits))) == 1:
            # On a perfect link the worst phase of packet against pull is known before it comes round.
            self.wanted = max(self.wanted, lows.min() + pull - math.gcd(pull, int(sizes.pop())))
        # A sender that runs ahead has a wide range of transits, but needs no allowance for that.
        levels = np.concatenate(self._levels())
        former = self._former_allowance if now < self._former_until else 0
        self.allowance = max(
            round(np.max(np.minimum(levels, self.wanted) - np.minimum.accumulate(levels))), former
        )
        if former:
            self.wanted = max(self.wanted, self.floor + former)

    def _levels(self) -> list[Samples]:
        return [each.transits - self.skew * each.times for each in self._periods]

    def _lows(self) -> Samples:
        times, transits = np.array(self._promptest).T
        return np.asarray(transits - self.skew * times)

    def _note_promptest(self, now: int, period: Period, pull: int) -> None:
        level = period.transits - self.skew * period.times
        at = level.argmin()
        if self._promptest:
            lows = self._lows()
            steady = abs(level[at] - lows[-1]) <= pull + skew.MAX_SKEW * 2 * PERIOD * self._rate
            self.paced = bool(steady and (len(lows) > 2 or np.count_nonzero(np.diff(period.times)) > 2))
            if level[at] < lows[-JITTER_PERIODS:].min() - pull - ROUTE_CHANGE * self._rate:
                self.start_anew(now, period.transits[at])
        self._promptest.append((period.times[at], period.transits[at]))

    def _usual_transits(self) -> Samples:
        """Leaves out stalls and the worst period, or at first the worst pull: one mishap says little."""
        periods = self._levels()
        lows = [each.min() for each in periods]
        if not self.skew and max(lows[-FLOOR_PERIODS:]) + NOISE * self._rate < min(lows[:FLOOR_PERIODS]):
            del periods[:-FLOOR_PERIODS]  # The sender is fast, by a skew that is not yet known.
        periods.sort(key=np.max)
        if len(periods) == 1:
            times = self._periods[0].times
            others = periods[0][times != times[periods[0].argmax()]]
            return others if len(others) else periods[0]
        limit = periods[(len(periods) - 1) // 2].max() + MAX_JITTER * self._rate
        return np.concatenate([each for each in periods[:-1] if each.max() <= limit])

    def _update_skew(self, resolution: float) -> bool:
        """Returns whether the transits at hand show it."""
        tolerance = resolution + NOISE * self._rate
        while True:
            times, transits = np.array(self._promptest).T.copy()
            measured = skew.measure(times, transits, tolerance) if self.skew or not self.calm else None
            few = len(times) < 8  # too few to doubt the skew by
            for candidate in (measured, self.skew, 0.0):
                if candidate is not None and (few or skew.fits(candidate, times, transits, tolerance)):
                    self.skew = candidate
                    return measured is not None
            for _ in range(len(times) // 2):  # No line fits: the route or a clock has changed.
                self._promptest.popleft()


def _quantile(transits: Samples) -> float:
    rank = len(transits) - 1 - int(LATE_SHARE * len(transits))
    return float(np.partition(transits, rank)[rank])
