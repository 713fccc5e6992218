"""The optimal scalar quantizers in hindsight, which the universal modes are measured against.

The fixed one is Bruce's dynamic program: a shortest path through the places for a threshold. To keep
it quick on long inputs, those are only the boundaries of a finer quantizer, made by splitting as in LBG.
The switching one alternates between that and a Viterbi search for the switches.
"""

import heapq
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zerodelay.bitstream.config import FULL_SCALE, LIMITS
from zerodelay.checks import whole_number
from zerodelay.core.intake import as_array
from zerodelay.core.mode import MAX_SAMPLE, Array, Samples
from zerodelay.errors import InputError
from zerodelay.jit import inline, kernel
from zerodelay.universal.codebook import codebook, squared_error

MAX_SWITCHES = 255
CELLS = 4096  # of the finer quantizer: 16 for each of 256 levels


class BestQuantizer(NamedTuple):
    """A nearest-neighbour quantizer, in the samples' own units."""

    points: Samples  # rising; fewer than the levels if the samples take fewer values
    distortion: float  # the mean squared error


@inline
def _cell(ordered: Array, start: int, stop: int) -> tuple[float, float, int, int]:
    """Minus a run's squared error, so that a heap puts the worst first; its mean; and its ends."""
    first, total, squares = np.float64(ordered[start]), 0.0, 0.0
    for sample in ordered[start:stop]:
        total += sample - first
        squares += (sample - first) ** 2
    return total * total / (stop - start) - squares, float(first + total / (stop - start)), start, stop


@kernel
def _split(ordered: Array, most: int) -> tuple[Samples, Samples]:
    """The means and counts of up to `most` cells, made by cutting the worst one at its mean each time."""
    cells = [_cell(ordered, 0, len(ordered))]
    while len(cells) < most and cells[0][0] < 0:
        _, mean, start, stop = heapq.heappop(cells)
        cut = start + 1
        while cut < stop - 1 and ordered[cut] <= mean:
            cut += 1
        heapq.heappush(cells, _cell(ordered, start, cut))
        heapq.heappush(cells, _cell(ordered, cut, stop))
    return np.array([cell[1] for cell in cells]), np.array([float(cell[3] - cell[2]) for cell in cells])


@kernel
def _last_starts(means: Samples, counts: Samples, levels: int) -> NDArray[np.int16]:
    """Element [n, m] is where the last cell starts, in the best m-level quantizer of the first n values."""
    least, losses = np.full((len(means) + 1, levels + 1), np.inf), np.empty(len(means))
    starts = np.zeros(least.shape, np.int16)
    least[0, 0] = 0.0
    for stop in range(1, len(least)):
        count = total = squares = 0.0
        # Sums begin afresh within each cell. In running sums, an outlier would cancel the others' digits.
        for start in range(stop - 1, -1, -1):
            offset, count = means[start] - means[stop - 1], count + counts[start]
            total, squares = total + counts[start] * offset, squares + counts[start] * offset * offset
            losses[start] = squares - total * total / count
        latest = stop - 1
        for level in range(min(levels, stop), 0, -1):
            # Knuth's speed-up: the start never moves down with more values, or with more levels.
            for start in range(min(starts[stop - 1, level], latest), latest + 1):
                loss = least[start, level - 1] + losses[start]
                if loss < least[stop, level]:
                    least[stop, level], starts[stop, level] = loss, start
            latest = starts[stop, level]
    return starts


def _fit(samples: Array, levels: int, cells: int = CELLS) -> BestQuantizer:
    ordered = np.sort(samples, axis=None)  # in the samples' own type: float64 can take four times the memory
    means, counts = _split(ordered, cells)
    points, counts = np.sort(means), counts[means.argsort()]
    if len(points) > levels:
        starts, cuts = _last_starts(points, counts, levels), [len(points)]
        for level in range(levels, 0, -1):
            cuts.append(starts[cuts[-1], level])
        points = np.add.reduceat(points * counts, cuts[:0:-1]) / np.add.reduceat(counts, cuts[:0:-1])
    return BestQuantizer(points, squared_error(codebook(points), ordered) / len(ordered))


def best_quantizer(samples: ArrayLike, levels: int) -> BestQuantizer:
    """The quantizer with the least squared error on these samples, all channels taken together.

    It is exact for up to 4,096 distinct values. With more, thresholds are chosen among that many
    places that follow the samples, outliers included, which costs under 0.01 dB in practice.
    """
    levels, given = whole_number("levels", levels, *LIMITS["levels"]), as_array(samples)
    if given.dtype.kind not in "iuf" or not given.size:
        raise InputError("samples must be real numbers, and there must be at least one")
    values = given if given.dtype in list(FULL_SCALE) else given.astype(np.float64)
    if not -MAX_SAMPLE <= float(values.min()) <= float(values.max()) <= MAX_SAMPLE:
        raise InputError("samples must be finite, and within 2**40 of zero")
    return _fit(values, levels)


def _cheapest_runs(losses: Samples, switches: int) -> list[tuple[int, int]]:
    """(first block, quantizer) for each run of the sequence that loses least, by dynamic programming."""
    totals = np.zeros((switches + 1, losses.shape[1]))  # by switches allowed and present quantizer
    choices, usual = [], np.median(losses.min(axis=1))
    for block in losses:
        leaders = totals.argmin(axis=1)
        # A block that holds a switch suits no one quantizer. It is charged as if it suited both.
        switched = np.concatenate(([np.inf], totals.min(axis=1)[:-1]))[:, None] + usual
        choices.append((np.packbits(switched < totals + block, axis=1), leaders))
        totals = np.minimum(totals + block, switched)
    runs, quantizer = [], int(totals[-1].argmin())
    for block, (changed, leaders) in reversed(list(enumerate(choices))):
        if block == 0 or np.unpackbits(changed[switches])[quantizer]:
            runs.append((block, quantizer))
            switches, quantizer = switches - 1, int(leaders[switches - 1])
    return runs[::-1]


def _errors(points: Samples, samples: Array) -> Samples:
    return np.square(samples - points[((points[:-1] + points[1:]) / 2).searchsorted(samples)])


def best_switching(samples: Array, levels: int, switches: int) -> float:
    """The mean squared error of the best sequence of quantizers that a search finds.

    It alternates between placing the switches, on up to 2,048 blocks and then to the sample, and fitting
    the quantizers. The true least may be lower. Switches past `MAX_SWITCHES` go unused.
    """
    switches, cells = min(switches, MAX_SWITCHES), max(256, 8 * levels)
    marks = np.unique(np.linspace(0, len(samples), 2049).astype(int))
    cuts = np.unique(np.linspace(0, len(samples), max(32, 2 * switches) + 1).astype(int)).tolist()
    candidates = [_fit(samples[start:stop], levels, cells).points for start, stop in pairwise(cuts)]
    parts = [samples]
    for _ in range(3):
        pool = [_fit(part, levels, cells).points for part in parts] + candidates
        books = [codebook(points) for points in pool]
        blocks = (samples[start:stop].astype(np.float64) for start, stop in pairwise(marks))
        losses = [[squared_error(book, block) for book in books] for block in blocks]
        runs, cuts = _cheapest_runs(np.array(losses), switches), [0]
        for (_, earlier), (block, later) in pairwise(runs):
            start = max(marks[block - 1], cuts[-1])
            near = samples[start : marks[block + 1]]
            gains = (_errors(pool[earlier], near) - _errors(pool[later], near)).cumsum()
            cuts.append(start + int(np.append(0.0, gains).argmin()))
        parts = [part for part in np.split(samples, cuts[1:]) if len(part)]
    return sum(_fit(part, levels).distortion * len(part) for part in parts) / len(samples)
