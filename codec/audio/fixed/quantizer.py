"""The M-level scalar quantizer in force, and what the other stages need to know of each symbol.

G.726 has such tables too. Here `learner` keeps changing the levels, so the tables are computed from them.
"""

import numpy as np

from zerodelay.audio.records import F32, Record, floats, record
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, count_below, load

MAX_LEVELS = 256
KNOTS = 64

QUANTIZER = record(
    coarse=floats(LANES),  # every sixteenth threshold
    thresholds=floats(MAX_LEVELS),
    levels=floats(MAX_LEVELS),
    magnitudes=floats(MAX_LEVELS),  # what the scale learns from each symbol
    boost_gains=floats(MAX_LEVELS),  # the boost is multiplied by this,
    boost_steps=floats(MAX_LEVELS),  # and this is added
    noises=floats(MAX_LEVELS),  # the variance within each cell
    counts=("i4", (MAX_LEVELS,)),  # since the last draw
    histogram=("f8", (KNOTS,)),  # the learner's histogram, as a ratio to its prior
    mute_sequence=("i8", (2,)),
    count="i8",
    prior_outermost="f8",
    overload="f8",
    boost_step="f8",
    boost_growth="f8",
    boost_decay="f8",
    drawn="?",
)

FAR = F32("inf")
# Whatever was learned, the scale must fall on the innermost symbols and rise on the outermost.
MAX_INNER, MIN_OUTER = 0.75, 1.25


@inline
def nearest(quantizer: Record, error: F32, scale: F32) -> int:
    if quantizer.count <= LANES:
        return count_below(load(quantizer.thresholds, 0) * scale, error)
    start = LANES * count_below(load(quantizer.coarse, 0) * scale, error)
    return start + count_below(load(quantizer.thresholds, start) * scale, error)


@inline
def prepare(quantizer: Record, model: Record, levels: int, prior_outermost: float) -> None:
    quantizer.count, quantizer.prior_outermost, quantizer.overload = levels, prior_outermost, model.overload
    quantizer.boost_step, quantizer.boost_growth = model.boost_step, model.boost_growth
    quantizer.boost_decay, quantizer.histogram[:] = model.boost_decay, 1
    quantizer.thresholds[:] = quantizer.coarse[:] = FAR


@helper
def fill_tables(quantizer: Record) -> None:
    """Fill the tables from `levels`. An outermost level that was learned close in is no overload."""
    levels, last = quantizer.levels, quantizer.count - 1
    for symbol in range(last + 1):
        level = np.float64(levels[symbol])
        below, above = np.float64(levels[max(symbol - 1, 0)]), np.float64(levels[min(symbol + 1, last)])
        quantizer.thresholds[symbol] = (level + above) / 2 if symbol < last else FAR
        if symbol % LANES == LANES - 1:
            quantizer.coarse[symbol // LANES] = quantizer.thresholds[symbol]
        magnitude, severity, width = float(abs(level)), 0.0, (above - below) / 2
        if symbol == last or (symbol == 0 and last > 1):
            severity = min(3 * magnitude / quantizer.prior_outermost - 1.5, 1.0)
            magnitude, width = max(magnitude * quantizer.overload, MIN_OUTER), width * 4
        elif below * above <= 0:
            magnitude = min(magnitude, MAX_INNER)
        gain, step = quantizer.boost_decay, 1 - quantizer.boost_decay
        if severity > 0:
            gain, step = (
                1 + quantizer.boost_growth * severity,
                (quantizer.boost_step - quantizer.boost_growth) * severity,
            )
        quantizer.magnitudes[symbol], quantizer.noises[symbol] = magnitude, width * width / 12
        quantizer.boost_gains[symbol], quantizer.boost_steps[symbol] = gain, step
    if last > 1:
        _choose_mute_sequence(quantizer)


@inline
def _choose_mute_sequence(quantizer: Record) -> None:
    """The inner level nearest 0, and the next across 0 if that is about as near."""
    levels, best = quantizer.levels, 1
    for symbol in range(2, quantizer.count - 1):
        if abs(levels[symbol]) < abs(levels[best]):
            best = symbol
    other = best + 1 if levels[best] < 0 else best - 1
    alike = 0 < other < quantizer.count - 1 and abs(levels[other]) < 4 * abs(levels[best])
    quantizer.mute_sequence[0], quantizer.mute_sequence[1] = best, other if alike else best
