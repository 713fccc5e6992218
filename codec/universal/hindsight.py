"""The optimal scalar quantizers in hindsight, which the universal modes are measured against.

The fixed one is a shortest path through the graph of quantizers, finished by Lloyd's algorithm.
The switching one alternates between that and a Viterbi search for the switches.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zerodelay.bitstream.config import LIMITS
from zerodelay.checks import whole_number
from zerodelay.core.intake import as_array
from zerodelay.core.mode import MAX_SAMPLE, Samples
from zerodelay.core.quantizer_graph import Graph, Histogram, closing_losses, edge_losses
from zerodelay.errors import InputError
from zerodelay.jit import inline, kernel
from zerodelay.universal.codebook import codebook, squared_error
from zerodelay.universal.default.histogram import companded
from zerodelay.universal.weights import Path, graph_on, half_cells, histogram_on
from zerodelay.vector import LANES, at_most, store

MAX_SWITCHES = 255


class BestQuantizer(NamedTuple):
    """A nearest-neighbour quantizer, in the samples' own units."""

    points: Samples  # rising; fewer than the levels if the samples take fewer values
    distortion: float  # the mean squared error


@inline
def _edge_loss(graph: Graph, seen: Histogram, lower: int, upper: int) -> float:
    return float(edge_losses(graph, seen, upper, lower)[0])


@kernel
def shortest_path(graph: Graph, seen: Histogram) -> Path:
    """The grid points of the quantizer with the least loss, in a graph of all quantizers."""
    levels, nodes = len(graph.first), graph.points - len(graph.first) + 1
    onward = np.empty((levels, graph.width))  # the least loss from each node to the end
    for node in range(0, graph.width, LANES):
        store(onward[levels - 1], node, closing_losses(graph, seen, levels - 1 + node))
    for level in range(levels - 2, -1, -1):
        for node in range(0, graph.width, LANES):
            least = edge_losses(graph, seen, level + nodes, level + node) + onward[level + 1, nodes - 1]
            for above in range(node + LANES, nodes - 1):
                through = edge_losses(graph, seen, level + 1 + above, level + node)
                least = at_most(through + onward[level + 1, above], least)
            store(onward[level], node, least)
            for below in range(node, min(node + LANES, nodes)):  # edges within this vector's own nodes
                for above in range(below, min(node + LANES, nodes)):
                    loss = _edge_loss(graph, seen, level + below, level + 1 + above)
                    onward[level, below] = min(onward[level, below], loss + onward[level + 1, above])
    path = np.empty(levels, np.int64)
    for level in range(levels):
        best = np.inf
        for node in range(path[level - 1] - level + 1 if level else 0, nodes):
            loss = onward[level, node] + (
                _edge_loss(graph, seen, path[level - 1], level + node) if level else 0
            )
            if loss < best:
                best, path[level] = loss, level + node
    return path


class _Sorted:
    """Samples as distinct values around their median, with running counts and sums."""

    def __init__(self, samples: Samples) -> None:
        self.distinct, counts = np.unique(samples, return_counts=True)
        self.origin = self.distinct[counts.cumsum().searchsorted(len(samples) / 2)]
        self.values, self.counts = self.distinct - self.origin, counts.astype(float)
        self._below = np.zeros((2, len(counts) + 1))
        np.cumsum([self.counts, self.counts * self.values], axis=1, out=self._below[:, 1:])

    def cells(self, edges: Samples) -> Samples:
        """The counts and sums below, between and above these edges."""
        ends = np.concatenate(([0], self.values.searchsorted(edges), [len(self.values)]))
        return np.diff(self._below[:, ends])

    def best_on(self, grid: Samples, levels: int) -> Samples:
        """The best code points on a grid, then moved off it to their cells' means while that helps."""
        graph = graph_on(grid, levels)
        points = grid[shortest_path(graph, histogram_on(graph, self.cells(half_cells(grid))))]
        for _ in range(100):
            counts, sums = self.cells((points[:-1] + points[1:]) / 2)
            before, points = points, np.sort(np.divide(sums, counts, out=points.copy(), where=counts > 0))
            if (before == points).all():
                break
        return np.asarray(points + self.origin)


def _fit(samples: Samples, levels: int, grid: int) -> BestQuantizer:
    data, fractions = _Sorted(samples), np.linspace(0, 1, grid)
    if len(data.values) <= levels:
        return BestQuantizer(data.distinct, 0.0)
    even = data.values[0] + fractions * (data.values[-1] - data.values[0])
    found = [data.best_on(each, levels) for each in (even, *companded(data.values, data.counts, fractions))]
    fits = [
        BestQuantizer(points, squared_error(codebook(points), samples) / len(samples)) for points in found
    ]
    return min(fits, key=lambda fit: fit.distortion)


def best_quantizer(samples: ArrayLike, levels: int) -> BestQuantizer:
    """The quantizer with the least squared error on these samples, all channels taken together.

    It is the shortest path through the graph of all quantizers on a grid of K = max(1024, 8 * levels)
    points, so its distortion is within (max - min)**2 / (4 * (K - 1)**2) of the least. It is usually
    far nearer, for a second grid that follows the samples is tried too, and Lloyd's steps finish both.
    """
    levels, given = whole_number("levels", levels, *LIMITS["levels"]), as_array(samples)
    if given.dtype.kind not in "iuf" or not given.size:
        raise InputError("samples must be real numbers, and there must be at least one")
    values = given.astype(np.float64, order="C").ravel()
    if not np.abs(values).max() <= MAX_SAMPLE:
        raise InputError("samples must be finite, and within 2**40 of zero")
    return _fit(values, levels, max(1024, 8 * levels))


def _cheapest_runs(losses: Samples, switches: int) -> list[tuple[int, int]]:
    """(first block, quantizer) for each run of the sequence that loses least, by dynamic programming."""
    totals = np.zeros((switches + 1, losses.shape[1]))  # by switches allowed and present quantizer
    choices, usual = [], np.median(losses.min(axis=1))
    for block in losses:
        leaders = totals.argmin(axis=1)
        switched = np.concatenate(([np.inf], totals.min(axis=1)[:-1]))[:, None]
        # A block that holds a switch suits no one quantizer. It is charged as if it suited both.
        switched = switched + usual
        choices.append((np.packbits(switched < totals + block, axis=1), leaders))
        totals = np.minimum(totals + block, switched)
    runs, quantizer = [], int(totals[-1].argmin())
    for block, (changed, leaders) in reversed(list(enumerate(choices))):
        if block == 0 or np.unpackbits(changed[switches])[quantizer]:
            runs.append((block, quantizer))
            switches, quantizer = switches - 1, int(leaders[switches - 1])
    return runs[::-1]


def _errors(points: Samples, samples: Samples) -> Samples:
    return np.square(samples - points[((points[:-1] + points[1:]) / 2).searchsorted(samples)])


def best_switching(samples: Samples, levels: int, switches: int) -> float:
    """The mean squared error of the best sequence of quantizers that a search finds.

    It alternates between placing the switches, on up to 2,048 blocks and then to the sample, and fitting
    the quantizers. The true least may be lower. Switches past `MAX_SWITCHES` go unused.
    """
    switches, grid = min(switches, MAX_SWITCHES), max(256, 3 * levels)
    marks = np.unique(np.linspace(0, len(samples), 2049).astype(int))
    cuts = np.unique(np.linspace(0, len(samples), max(32, 2 * switches) + 1).astype(int)).tolist()
    candidates = [_fit(samples[start:stop], levels, grid).points for start, stop in pairwise(cuts)]
    fitted = [_fit(samples, levels, grid).points]
    for _ in range(3):
        pool = fitted + candidates
        books = [codebook(points) for points in pool]
        losses = [
            [squared_error(book, samples[start:stop]) for book in books] for start, stop in pairwise(marks)
        ]
        runs, cuts = _cheapest_runs(np.array(losses), switches), [0]
        for (_, earlier), (block, later) in pairwise(runs):
            start = max(marks[block - 1], cuts[-1])
            near = samples[start : marks[block + 1]]
            gains = (_errors(pool[earlier], near) - _errors(pool[later], near)).cumsum()
            cuts.append(start + int(np.append(0.0, gains).argmin()))
        parts = [part for part in np.split(samples, cuts[1:]) if len(part)]
        fits = [_fit(part, levels, grid) for part in parts]
        fitted = [fit.points for fit in fits]
    return sum(fit.distortion * len(part) for fit, part in zip(fits, parts, strict=True)) / len(samples)
