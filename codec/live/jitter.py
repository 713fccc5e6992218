"""Estimates the least delay at which a sender's packets are in time.

Time is the count of frames pulled. A packet's *transit* is the time of its arrival less its position,
and the *lag* is the time less the playhead's position, so a packet is in time if its transit is at most
the lag. Like WebRTC's NetEq, this aims at a high quantile of recent transits. It first takes out the
clocks' skew, which would otherwise pass for jitter.
"""

import math
from array import array
from collections import deque
from itertools import pairwise

import numpy as np

from zerodelay.live import skew
from zerodelay.live.period import Period, summarize

LATE_SHARE = 0.001
# Transits are reviewed once a period. The first is short, so that a link settles in half a second.
FIRST_PERIOD, PERIOD = 0.35, 1.0  # seconds
JITTER_PERIODS, FLOOR_PERIODS = 15, 4
MAX_JITTER = 0.25  # seconds above the usual. More is a stall, and not worth waiting for.
ROUTE_CHANGE, NOISE, SKEW_MARGIN = 0.02, 0.0005, 0.00075  # seconds
MAX_ARRIVALS = 1 << 16  # in a period, which never ends if nothing is pulled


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
        self._arrivals = array("d")  # time, transit, time, ...
        self._sizes: set[int] = set()  # of those packets
        self._periods: deque[Period] = deque(maxlen=JITTER_PERIODS)
        self._promptest = skew.Points()
        self._former_allowance, self._former_until = 0, 0.0

    @property
    def new(self) -> bool:
        """Whether there has been no review since the start."""
        return not self._periods

    def add(self, now: int, position: int, frames: int) -> None:
        self._sizes.add(frames)
        if not self._arrivals:
            self.due = now + self._rate * (PERIOD if self._periods else FIRST_PERIOD)
        if len(self._arrivals) < 2 * MAX_ARRIVALS:
            self._arrivals.extend((now, now - position))

    def start_anew(self, now: int, transit: float) -> None:
        """After a pause or on another route, transits are others. The skew and the allowance still hold."""
        if self.allowance > self._former_allowance or now > self._former_until:
            self._former_allowance = self.allowance
            self._former_until = now + JITTER_PERIODS * PERIOD * self._rate
        self.floor = transit - self.skew * now
        self.wanted, self.paced, self._promptest = self.floor + self.allowance, False, skew.Points()
        self._periods.clear()

    def drop_arrivals_before(self, now: int) -> None:
        del self._arrivals[: 2 * sum(time < now for time in self._arrivals[::2])]
        self.due = now + self._rate * FIRST_PERIOD if self._arrivals else math.inf

    def review(self, now: int, pulls: set[int]) -> None:
        """End a period, in which pulls had these sizes."""
        pull = max(pulls)
        period = summarize(np.frombuffer(self._arrivals), self.skew, pull)
        self._arrivals, self.due = array("d"), math.inf
        self._add_period(now, period, pull)
        periods = self._periods
        self.calm = max(each.most for each in periods) - min(each.least for each in periods) < pull
        # Sizes that vary move the promptest transit too.
        varying = max(self._sizes) - min(self._sizes) + pull - min(pulls)
        tolerance, self._sizes = period.resolution + varying + NOISE * self._rate, set()
        self.skew, line = self._promptest.fit(self.skew, tolerance, bool(self.skew) or not self.calm)
        lows = [each.low(self.skew) for each in periods]
        if line is None:  # One late pull can lower the least, so take the next.
            self.floor = sorted(lows[-FLOOR_PERIODS:])[len(lows) > 1]
            least = self.floor + pull - period.resolution
        else:  # Sooner or later, a packet will just miss a pull.
            self.floor, least = line, line + pull + SKEW_MARGIN * self._rate
        if self._buffer is not None:
            self.wanted = least + self._buffer
            self.allowance = round(self.wanted - self.floor)
            return
        self.wanted = max(self._quantile(lows), least)
        if self.calm and len(pulls) == 1 and period.packet:
            # On a perfect link the worst phase of packet against pull is known before it comes round.
            self.wanted = max(self.wanted, min(lows) + pull - math.gcd(pull, period.packet))
        # A sender that runs ahead has a wide range of transits, but needs no allowance for that.
        rises = [each.rise for each in periods] + [high - low for low, high in pairwise(lows)]
        former = self._former_allowance if now < self._former_until else 0
        self.allowance = max(round(min(max(rises), self.wanted - self.floor)), former)
        if former:
            self.wanted = max(self.wanted, self.floor + former)

    def _add_period(self, now: int, period: Period, pull: int) -> None:
        if lows := [each.low(self.skew) for each in self._periods]:
            low = period.low(self.skew)
            steady = abs(low - lows[-1]) <= pull + 2 * skew.MAX_SKEW * PERIOD * self._rate
            self.paced = steady and (len(lows) > 2 or period.pulls > 3)
            if low < min(lows) - pull - ROUTE_CHANGE * self._rate:
                self.start_anew(now, period.promptest[1])
        self._periods.append(period)
        self._promptest.add(*period.promptest)

    def _quantile(self, lows: list[float]) -> float:
        """It leaves out stalls and the worst period, or at first the worst pull: one mishap says little."""
        periods = list(self._periods)
        if not self.skew and max(lows[-FLOOR_PERIODS:]) + NOISE * self._rate < min(lows[:FLOOR_PERIODS]):
            del periods[:-FLOOR_PERIODS]  # The sender is fast, by a skew that is not yet known.
        if len(periods) == 1:
            others = (each for each in periods[0].latest if each[0] != periods[0].latest[0][0])
            time, transit = next(others, periods[0].promptest)
            return transit - self.skew * time
        periods.sort(key=lambda each: each.high(self.skew))
        limit = periods[(len(periods) - 1) // 2].high(self.skew) + MAX_JITTER * self._rate
        usual = [each for each in periods[:-1] if each.high(self.skew) <= limit]
        rank = int(LATE_SHARE * sum(each.arrivals for each in usual))
        levels = [transit - self.skew * time for each in usual for time, transit in each.latest[: rank + 1]]
        return sorted(levels, reverse=True)[min(rank, len(levels) - 1)]
