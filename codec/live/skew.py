"""Clock skew, from the line that lies closest under the least transit times.

The method is Moon, Skelly and Towsley's. Here times are read only at pulls, so the points form a
staircase. The line through its corners is exact, but it takes two corners to draw.
"""

from array import array

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.jit import kernel

MAX_SKEW = 0.02  # Beyond this, the sender is not keeping time at all.
OUTLIERS, MAX_POINTS = 0.1, 512


@kernel
def lower_hull_slope(times: Samples, transits: Samples) -> float:
    """The slope of the lower convex hull, halfway through times that rise."""
    hull, size = np.empty(len(times), np.int64), 0
    for new in range(len(times)):
        while size >= 2:
            old, last = hull[size - 2], hull[size - 1]
            rise, run = transits[last] - transits[old], times[last] - times[old]
            if rise * (times[new] - times[old]) < (transits[new] - transits[old]) * run:
                break
            size -= 1
        hull[size] = new
        size += 1
    edge = 1
    while 2 * times[hull[edge]] < times[0] + times[-1]:
        edge += 1
    left, right = hull[edge - 1], hull[edge]
    return float((transits[right] - transits[left]) / (times[right] - times[left]))


@kernel
def lowest_line(skew: float, times: Samples, transits: Samples, tolerance: float) -> tuple[float, bool]:
    """Where the lowest line of a slope is at time 0, and whether nearly all points are near it."""
    line, outliers = np.inf, 0
    for at in range(len(times)):
        line = min(line, transits[at] - skew * times[at])
    for at in range(len(times)):
        outliers += transits[at] - skew * times[at] > line + tolerance
    return line, outliers <= OUTLIERS * len(times)


class Points:
    """The promptest arrival of each period."""

    def __init__(self) -> None:
        self._times, self._transits = array("d"), array("d")

    def add(self, time: float, transit: float) -> None:
        self._times.append(time)
        self._transits.append(transit)
        self._keep(MAX_POINTS)

    def _keep(self, count: int) -> None:
        self._times, self._transits = self._times[-count:], self._transits[-count:]

    def fit(self, skew: float, tolerance: float, wanted: bool) -> tuple[float, float | None]:
        """The skew to go on with and, if the points themselves show it, the line's height at time 0."""
        while True:
            times, transits = np.array(self._times), np.array(self._transits)
            if wanted and len(times) >= 4 and max(self._transits) - min(self._transits) > tolerance:
                slope = lower_hull_slope(times, transits)
                line, fits = lowest_line(slope, times, transits, tolerance)
                if fits and tolerance / (self._times[-1] - self._times[0]) < abs(slope) <= MAX_SKEW:
                    return slope, line
            for known in skew, 0.0:
                if len(times) < 8 or lowest_line(known, times, transits, tolerance)[1]:
                    return known, None
            self._keep(len(times) // 2)  # No line fits: the route or a clock has changed.
