"""Clock skew, from the line that lies closest under the least transit times.

The method is Moon, Skelly and Towsley's. Here times are read only at pulls, so the points form a
staircase. The line through its corners is exact, but it takes two corners to draw.
"""

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.jit import kernel

MAX_SKEW = 0.02  # Beyond this, the sender is not keeping time at all.
OUTLIERS = 0.1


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


def fits(skew: float, times: Samples, transits: Samples, tolerance: float) -> bool:
    """Whether nearly all the points lie within a tolerance above a line of this slope."""
    level = transits - skew * times
    return bool(np.count_nonzero(level > level.min() + tolerance) <= OUTLIERS * len(level))


def measure(times: Samples, transits: Samples, tolerance: float) -> float | None:
    """The skew, if the points show one that is more than their own `tolerance`."""
    if len(times) < 4 or np.ptp(transits) <= tolerance:
        return None
    skew = lower_hull_slope(times, transits)
    clear = tolerance / (times[-1] - times[0]) < abs(skew) <= MAX_SKEW
    return skew if clear and fits(skew, times, transits, tolerance) else None
