"""The sufficient statistics of a quantizer's loss, and the two grids of code points laid over them.

The textbook code bins the whole range evenly, which is too coarse for a quiet signal. This histogram starts
at the source's own step and doubles its bins as the samples spread. One grid is even, as the bound needs.
The other follows Panter and Dite's point density.
"""

import math
from typing import NamedTuple

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.core.quantizer_graph import Graph, Histogram
from zerodelay.jit import kernel
from zerodelay.universal.weights import Path, graph_on

BAND = 64  # the grid points among which one level of a fitted grid may move

# A fitted grid has pseudo-counts beyond the extremes, which buys headroom while data is scarce.
HEADROOM = np.array([1 / 4, 1 / 12, 1 / 36])  # as shares of the range seen
PSEUDO_COUNTS = np.array([0.2, 0.8, 3.2])  # at each of those


class Grid(NamedTuple):
    """Candidate code points, and the half-cells that the graph sums the samples in."""

    graph: Graph
    edges: Samples  # a point, a midpoint, a point and so on
    has_headroom: bool  # its outermost points hold pseudo-counts

    @property
    def points(self) -> Samples:
        return self.edges[::2]

    @property
    def spacing(self) -> float:
        """Of an even grid."""
        return float(self.edges[2] - self.edges[0])


class Batch(NamedTuple):
    """Samples with their extremes."""

    samples: Samples
    low: float
    high: float

    @classmethod
    def of(cls, samples: Samples) -> "Batch":
        return cls(samples, float(samples.min()), float(samples.max()))


@kernel
def _count(bins: Samples, samples: Samples, width: float, start: int, origin: float) -> float:
    squares, scale = 0.0, 1 / width
    for index in range(len(samples)):
        slot, offset = math.floor(samples[index] * scale) - start, samples[index] - origin
        bins[slot, 0] += 1
        bins[slot, 1] += offset
        squares += offset * offset
    return squares


@kernel
def _sum_below(bins: Samples, edges: Samples, width: float, start: int, seen: Samples) -> None:
    count, total, slot = 0.0, 0.0, 0
    for edge in range(len(edges) + 1):
        end = min(math.ceil(edges[edge] / width) - start, len(bins)) if edge < len(edges) else len(bins)
        while slot < end:
            count, total, slot = count + bins[slot, 0], total + bins[slot, 1], slot + 1
        seen[0, edge + 1], seen[1, edge + 1] = count, total


@kernel
def _add_pseudo_counts(graph: Graph, seen: Histogram) -> float:
    squares = 0.0
    for depth, count in enumerate(PSEUDO_COUNTS):
        for point in (depth, graph.points - 1 - depth):
            squares += count * graph.grid[point] * graph.grid[point]
            for edge in range(2 * point + 1, 2 * graph.points + 1):
                seen.counts[edge] += count
                seen.sums[edge] += count * graph.grid[point]
    return squares


class AdaptiveHistogram:
    """Counts and sums in bins whose width is a power of two. Bins merge, so nothing is approximated.

    Sums and grids are taken from the first sample, or an offset would cancel their digits.
    """

    def __init__(self, batch: Batch, finest: float, size: int) -> None:
        self.origin, self.low, self.high = float(batch.samples[0]), batch.low, batch.high
        self.count, self.squares = 0, 0.0
        self.width, self._finest = finest, finest
        self._bins, self._start = np.zeros((size, 2)), 0
        self._make_room()
        self.add(batch)

    def add(self, batch: Batch) -> None:
        self.low, self.high = min(self.low, batch.low), max(self.high, batch.high)
        if self.low < self._start * self.width or self.high >= (self._start + len(self._bins)) * self.width:
            self._make_room()
        self.squares += _count(self._bins, batch.samples, self.width, self._start, self.origin)
        self.count += len(batch.samples)

    def _make_room(self) -> None:
        size, before = len(self._bins), self.width
        while (self.high - self.low) / self.width > 0.875 * size:
            self.width *= 2
        start = round((self.low + self.high) / 2 / self.width) - size // 2
        if self.count:
            used = (self._bins[:, 0] > 0).nonzero()[0]
            slots = (used + self._start) // round(self.width / before) - start
            self._bins = np.stack([np.bincount(slots, sums, size) for sums in self._bins[used].T], axis=1)
        self._start = start

    def seen_on(self, grid: Grid) -> tuple[Histogram, float]:
        """The samples so far in a grid's half-cells, and their sum of squares."""
        below = np.zeros((2, 2 * len(grid.graph.grid) + 1))
        _sum_below(self._bins, grid.edges, self.width, self._start, below)
        seen = Histogram(below[0], below[1])
        return seen, self.squares + (_add_pseudo_counts(grid.graph, seen) if grid.has_headroom else 0.0)

    def even_grid(self, levels: int) -> Grid:
        """Evenly spaced points that cover the samples, at multiples of their spacing."""
        points = levels + BAND - 1
        bins = (self.high - self.low) / self.width / (points - 1)
        # Midpoints must be bin edges, unless the bins are the source's own steps.
        stride = 1 if bins <= 1 and self.width == self._finest else 2 * max(1, math.ceil(bins / 2))
        first = round((self.low + self.high) / 2 / self.width / stride - (points - 1) / 2)
        return self._grid((first + np.arange(points)) * stride, levels, has_headroom=False)

    def fitted_grid(self, levels: int) -> Grid:
        """Points that are dense where the best code points are, and a band of them for each level."""
        used = (self._bins[:, 0] > 0).nonzero()[0]
        span = int(used[-1] - used[0])
        if span < levels:
            return self.even_grid(levels)
        points = min(max(6 * levels, levels + BAND - 1 - 2 * len(HEADROOM)), span + 1)
        ranks, order = np.arange(points), np.arange(levels)
        # The best code points follow the cube root of the density: take that function's quantiles.
        counts, places = self._bins[:, 0][used], used.astype(float)
        gaps = places[1:] - places[:-1]
        shares = np.concatenate(([0], np.cbrt((counts[:-1] + counts[1:]) * gaps * gaps).cumsum()))
        ideal = np.interp(ranks / (points - 1) * shares[-1], shares, places)
        centres = np.interp((order + 0.5) / levels * shares[-1], shares, places)
        slots = np.maximum.accumulate(np.rint(ideal).astype(np.int64) - ranks)  # at most one to a bin
        slots = np.minimum(slots, used[-1] - points + 1) + ranks
        margins = np.ceil(HEADROOM * span).astype(np.int64) + np.arange(len(HEADROOM))[::-1]
        slots = np.concatenate((used[0] - margins, slots, used[-1] + margins[::-1]))
        first = None
        if (room := len(slots) - levels - BAND + 1) > 0:
            lowest = np.maximum.accumulate(slots.searchsorted(centres) - BAND // 2 - order)
            first = np.minimum(np.maximum(lowest, 0), room) + order
        return self._grid(slots + self._start, levels, first, has_headroom=True)

    def _grid(self, slots: Path, levels: int, first: Path | None = None, *, has_headroom: bool) -> Grid:
        points, edges = slots.astype(float) * self.width, np.empty(2 * len(slots) - 1)
        edges[::2], edges[1::2] = points, (points[:-1] + points[1:]) / 2
        return Grid(graph_on(points - self.origin, levels, first, BAND), edges, has_headroom)
