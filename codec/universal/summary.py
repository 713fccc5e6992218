"""A histogram that zooms out to hold every sample, and the two grids that are laid over it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zerodelay.coder import Samples
from zerodelay.jit import kernel
from zerodelay.quantizer_graph import Graph, Histogram
from zerodelay.universal.weights import Path, graph_on

BAND = 64  # the grid points among which one level of a fitted grid may move


class Grid(NamedTuple):
    """Candidate code points, and the half-cells that the graph sums the samples in."""

    graph: Graph
    edges: Samples  # where the half-cells meet, without the two ends: a point, a threshold, a point...

    @property
    def points(self) -> Samples:
        return self.edges[::2]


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
def _sum_below(bins: Samples, ends: NDArray[np.int64], seen: Histogram) -> None:
    count, total, slot = 0.0, 0.0, 0
    for edge in range(len(ends) + 1):
        while slot < (min(ends[edge], len(bins)) if edge < len(ends) else len(bins)):
            count, total, slot = count + bins[slot, 0], total + bins[slot, 1], slot + 1
        seen.counts[edge + 1], seen.sums[edge + 1] = count, total


class Summary:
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
            used = np.flatnonzero(self._bins[:, 0])
            slots = (used + self._start) // round(self.width / before) - start
            self._bins = np.stack([np.bincount(slots, sums, size) for sums in self._bins[used].T], axis=1)
        self._start = start

    def seen_on(self, grid: Grid) -> Histogram:
        """The samples so far, in a grid's half-cells."""
        seen = Histogram(*np.zeros((2, 2 * len(grid.graph.grid) + 1)))
        _sum_below(self._bins, np.ceil(grid.edges / self.width).astype(np.int64) - self._start, seen)
        return seen

    def even_grid(self, levels: int, points: int) -> Grid:
        """Evenly spaced points that cover the samples, at multiples of their spacing."""
        bins = (self.high - self.low) / self.width / (points - 1)
        # Midpoints must be bin edges, unless the bins are the source's own steps.
        stride = 1 if bins <= 1 and self._is_exact() else 2 * max(1, math.ceil(bins / 2))
        first = round((self.low + self.high) / 2 / self.width / stride - (points - 1) / 2)
        return self._grid((first + np.arange(points)) * stride, levels)

    def _is_exact(self) -> bool:
        return self.width == self._finest

    def fitted_grid(self, levels: int, points: int, band: int = BAND) -> Grid:
        """Points as dense as the cube root of the samples' density, as the best code points are."""
        used = np.flatnonzero(self._bins[:, 0])
        points = min(points, used[-1] - used[0] + 1)
        if points <= levels:
            return self.even_grid(levels, levels + 1)
        counts, gaps = self._bins[used, 0], np.diff(used)
        shares = np.concatenate(([0], np.cbrt((counts[:-1] + counts[1:]) * gaps * gaps).cumsum()))
        ranks = np.arange(points)
        spots = np.interp(ranks * (shares[-1] / (points - 1)), shares, used).round().astype(np.int64)
        spots = np.minimum(np.maximum.accumulate(spots - ranks), used[-1] - points + 1) + ranks
        if points - levels < band:
            return self._grid(spots + self._start, levels)
        order = np.arange(levels)
        homes = np.searchsorted(spots, np.interp((order + 0.5) * (shares[-1] / levels), shares, used))
        slack = np.maximum.accumulate(homes - band // 2 - order).clip(0, points - levels - band + 1)
        return self._grid(spots + self._start, levels, slack + order, band)

    def _grid(self, spots: Path, levels: int, first: Path | None = None, band: int = 0) -> Grid:
        edges = np.empty(2 * len(spots) - 1)
        edges[::2] = points = spots * self.width
        edges[1::2] = (points[:-1] + points[1:]) / 2
        return Grid(graph_on(points - self.origin, levels, first, band), edges)
