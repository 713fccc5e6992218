"""Hedge over all quantizers on a grid, by weight pushing (György, Linder and Lugosi, 2004).

This wraps the kernels of `core.quantizer_graph`. The grid may be uneven, and each level may be held to
a band of it, which makes a pass linear in the number of levels.
"""

import math

import numpy as np
from numpy.typing import NDArray

from zerodelay.core.mode import Samples
from zerodelay.core.quantizer_graph import Graph, Histogram, draw_path, push_weights
from zerodelay.vector import LANES

Path = NDArray[np.int64]


def log_quantizers(points: int, levels: int) -> float:
    """ln N for the quantizers on a grid."""
    return math.lgamma(points + 1) - math.lgamma(levels + 1) - math.lgamma(points - levels + 1)


def graph_on(grid: Samples, levels: int, first: Path | None = None, width: int = 0) -> Graph:
    """The graph of all quantizers on a grid, or of those within bands."""
    if first is None:
        first, width = np.arange(levels), -((levels - 1 - len(grid)) // LANES) * LANES
    padded = np.zeros(max(len(grid) + LANES, first[-1] + width))  # a vector may start at any point
    padded[: len(grid)] = grid
    return Graph(padded, len(grid), first, width)


class Weights:
    """Each quantizer weighs exp(-rate * loss), the loss being less the samples' sum of squares."""

    def __init__(self, graph: Graph, seen: Histogram, rate: float) -> None:
        self._pushed = graph, seen, rate, np.empty((len(graph.first), graph.width))
        push_weights(*self._pushed)
        self.log_total = float(np.logaddexp.reduce(self._pushed[3][0]))

    def draw(self, seed: np.uint64) -> Path:
        """The grid points of a quantizer drawn by weight."""
        path = np.empty_like(self._pushed[0].first)
        draw_path(*self._pushed, seed, path, np.empty(self._pushed[0].width))
        return path
