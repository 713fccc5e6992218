"""Sums up a period's arrivals, so that a review is short enough for an audio callback."""

from typing import NamedTuple

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.jit import kernel

LATEST = 16  # arrivals, which is more than any one period adds to a quantile
MAX_PHASES = 1 << 14

Arrival = list[float]  # time and transit


class Period(NamedTuple):
    promptest: Arrival
    latest: list[Arrival]  # from the latest down
    arrivals: int
    least: float  # of the transits as they are, with the skew left in
    most: float
    rise: float  # the most by which a transit passed an earlier one
    resolution: float  # Arrivals are seen only at pulls. This much of their time can be hidden.
    pulls: int  # before which something arrived
    packet: int  # the frames of each, if they were alike and in order, else 0

    def low(self, skew: float) -> float:
        return self.promptest[1] - skew * self.promptest[0]

    def high(self, skew: float) -> float:
        return self.latest[0][1] - skew * self.latest[0][0]


def summarize(arrivals: Samples, skew: float, pull: int) -> Period:
    """`arrivals` has times and transits in turn."""
    extremes = np.empty((1 + min(len(arrivals) // 2, LATEST), 2))
    figures = _scan(arrivals, skew, pull, extremes)
    promptest, *latest = extremes.tolist()
    return Period(promptest, latest, len(arrivals) // 2, *figures)


@kernel
def _scan(
    arrivals: Samples, skew: float, pull: int, extremes: Samples
) -> tuple[float, float, float, float, int, int]:
    """Puts the promptest arrival and then the latest in `extremes`, and returns the rest of a `Period`."""
    lowest, highest = np.inf, np.full(len(extremes), -np.inf)
    least, most, rise, pulls, packet = np.inf, -np.inf, 0.0, 1, 0
    seen = np.zeros(min(pull, MAX_PHASES), np.bool_)
    for at in range(0, len(arrivals), 2):
        time, transit = arrivals[at], arrivals[at + 1]
        level, place = transit - skew * time, len(extremes) - 1
        if level < lowest:
            lowest, extremes[0, 0], extremes[0, 1] = level, time, transit
        if level > highest[place]:
            while place > 1 and level > highest[place - 1]:
                highest[place] = highest[place - 1]
                extremes[place, 0], extremes[place, 1] = extremes[place - 1, 0], extremes[place - 1, 1]
                place -= 1
            highest[place], extremes[place, 0], extremes[place, 1] = level, time, transit
        least, most, rise = min(least, transit), max(most, transit), max(rise, level - lowest)
        seen[int((transit - arrivals[1]) % pull) * len(seen) // pull] = True
        if at:
            frames = int(time - transit - (arrivals[at - 2] - arrivals[at - 1]))
            pulls, packet = pulls + (time != arrivals[at - 2]), frames if at == 2 or frames == packet else 0
    gap = widest = 0
    for phase in range(len(seen)):
        gap = 1 if seen[phase] else gap + 1
        widest = max(widest, gap)
    return least, most, rise, widest * pull / len(seen), pulls, max(packet, 0)
