"""The M-level quantizer in force, and what the other stages need to know of each symbol."""

import numpy as np

from zerodelay.audio.records import F32, Record, floats, record
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, count_below, load

MAX_LEVELS = 256
KNOTS = 64

QUANTIZER = record(
    coarse=floats(LANES),  # every sixteenth threshold
    thresholds=floats(MAX_LEVELS),
    levels=floats(MAX_LEVELS),
    sizes=floats(MAX_LEVELS),  # what the scale learns from each symbol
    holds=floats(MAX_LEVELS),  # the boost is multiplied by this,
    rises=floats(MAX_LEVELS),  # and this is added
    noises=floats(MAX_LEVELS),  # the variance within each cell
    counts=("i4", (MAX_LEVELS,)),  # since the last draw
    shape=("f8", (KNOTS,)),  # the learner's histogram, as a ratio to its prior
    quietest=("i8", (2,)),
    count="i8",
    usual_outermost="f8",
    overload="f8",
    jump="f8",
    surge="f8",
    jump_decay="f8",
)

FAR = F32("inf")
# Whatever was learned, the scale must fall on the innermost symbols and rise on the outermost.
MAX_INNER_SIZE, MIN_OUTER_SIZE = 0.75, 1.25


@inline
def nearest(quantizer: Record, error: F32, scale: F32) -> int:
    if quantizer.count <= LANES:
        return count_below(load(quantizer.thresholds, 0) * scale, error)
    start = LANES * count_below(load(quantizer.coarse, 0) * scale, error)
    return start + count_below(load(quantizer.thresholds, start) * scale, error)


def prepare(quantizer: Record, model: AudioModel, levels: int, usual_outermost: float) -> None:
    quantizer["count"], quantizer["shape"], quantizer["usual_outermost"] = levels, 1, usual_outermost
    quantizer["thresholds"] = quantizer["coarse"] = FAR
    for name in ("overload", "jump", "surge", "jump_decay"):
        quantizer[name] = getattr(model, name)


@helper
def describe(quantizer: Record) -> None:
    """Fill the tables from `levels`. An outermost level that was learned close in is no overload."""
    levels, last = quantizer.levels, quantizer.count - 1
    for symbol in range(last + 1):
        level = np.float64(levels[symbol])
        below, above = np.float64(levels[max(symbol - 1, 0)]), np.float64(levels[min(symbol + 1, last)])
        quantizer.thresholds[symbol] = (level + above) / 2 if symbol < last else FAR
        if symbol % LANES == LANES - 1:
            quantizer.coarse[symbol // LANES] = quantizer.thresholds[symbol]
        size, alarm, width = float(abs(level)), 0.0, (above - below) / 2
        if symbol == last or (symbol == 0 and last > 1):
            alarm = min(3 * size / quantizer.usual_outermost - 1.5, 1.0)
            size, width = max(size * quantizer.overload, MIN_OUTER_SIZE), width * 4
        elif below * above <= 0:
            size = min(size, MAX_INNER_SIZE)
        hold, rise = quantizer.jump_decay, 1 - quantizer.jump_decay
        if alarm > 0:
            hold, rise = 1 + quantizer.surge * alarm, (quantizer.jump - quantizer.surge) * alarm
        quantizer.sizes[symbol], quantizer.noises[symbol] = size, width * width / 12
        quantizer.holds[symbol], quantizer.rises[symbol] = hold, rise
    if last > 1:
        _find_quietest(quantizer)


@inline
def _find_quietest(quantizer: Record) -> None:
    """The inner level nearest 0, and the next across 0 if that is about as near."""
    levels, best = quantizer.levels, 1
    for symbol in range(2, quantizer.count - 1):
        if abs(levels[symbol]) < abs(levels[best]):
            best = symbol
    other = best + 1 if levels[best] < 0 else best - 1
    alike = 0 < other < quantizer.count - 1 and abs(levels[other]) < 4 * abs(levels[best])
    quantizer.quietest[0], quantizer.quietest[1] = best, other if alike else best
