"""Weight pushing over all M-level quantizers, as paths through a graph (György, Linder and Lugosi, 2004).

Their graph lets every level take any grid point. Ours may hold each to a band, for time linear in M.

Code point k of a quantizer is one of the grid points `first[k] <= j < first[k] + width`, and the
code points rise. The samples are summed in half-cells: grid point j lies between bins 2j and 2j+1,
so the threshold between points i and j is the lower edge of bin i+j+1, which on an even grid is
their midpoint. Regrouping a quantizer's squared error by threshold gives each edge (i, j) the loss

    (c_i - c_j) * ((c_i + c_j) * counts[i+j+1] - 2 * sums[i+j+1])

where `counts` and `sums` cover the bins below that edge. The last point adds c * (c * n - 2 * sum).
A path's loss is then the quantizer's squared error less the samples' sum of squares.

Decoders run this too, so it uses nothing but IEEE arithmetic in a written order.
"""

import inspect
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zerodelay.generator import random_uniform
from zerodelay.jit import helper, inline, kernel
from zerodelay.vector import (
    LANE_NUMBERS,
    LANES,
    Vector,
    at_least,
    count_below,
    load,
    sqrt,
    store,
    where_below,
)

IMPOSSIBLE = -1e300
"""The log weight of a node from which no path leads on."""


class Graph(NamedTuple):
    """The candidates. A band may reach past the grid's end: those nodes are left out."""

    grid: NDArray[np.float64]  # rising, then padding as far as the last band reaches
    points: int  # the grid's length without the padding
    first: NDArray[np.int64]  # one for each level, strictly rising
    width: int  # a multiple of LANES, at most 4096


class Histogram(NamedTuple):
    """Element b covers the samples in bins below b. Both are twice the padded grid's length, plus one."""

    counts: NDArray[np.float64]
    sums: NDArray[np.float64]


@inline
def exp_negative(x: Vector) -> Vector:
    """e**x for x <= 0, within 1e-12 of it, and 0 below -40: a Taylor series at x/256, squared 8 times."""
    y = at_least(x, -40.0) * (1 / 256)
    power = (((((y * (1 / 720) + 1 / 120) * y + 1 / 24) * y + 1 / 6) * y + 1 / 2) * y + 1.0) * y + 1.0
    for _ in range(8):
        power = power * power
    return where_below(x, -40.0, 0.0, power)


@inline
def log_small(x: Vector) -> Vector:
    """ln x for 1 <= x <= 4096, within 1e-9: twice the series of atanh, at the 16th root."""
    root = sqrt(sqrt(sqrt(sqrt(x))))
    t = (root - 1.0) / (root + 1.0)
    square = t * t
    series = square * (1 / 15) + 1 / 13
    for odd in (11, 9, 7, 5, 3, 1):
        series = series * square + 1 / odd
    return series * t * 32.0


@inline
def edge_losses(graph: Graph, seen: Histogram, point: int, others: int) -> Vector:
    """The losses of the edges from 16 grid points, `others` onward, up to `point`."""
    lower, upper, edge = load(graph.grid, others), float(graph.grid[point]), point + others + 1
    return (lower - upper) * ((lower + upper) * load(seen.counts, edge) - load(seen.sums, edge) * 2.0)


@inline
def closing_losses(graph: Graph, seen: Histogram, start: int) -> Vector:
    """What each of 16 grid points adds as the last code point."""
    last = load(graph.grid, start)
    return last * (last * float(seen.counts[2 * graph.points]) - float(seen.sums[2 * graph.points]) * 2.0)


@inline
def _through(graph: Graph, seen: Histogram, rate: float, start: int, point: int, onward: float) -> Vector:
    """The log weight of going on through `point`, from each of 16 grid points."""
    weights = edge_losses(graph, seen, point, start) * -rate + onward
    return where_below(load(LANE_NUMBERS, 0), point - start, weights, IMPOSSIBLE)


@helper
def _push_weights(graph: Graph, seen: Histogram, rate: float, onward: NDArray[np.float64]) -> None:
    """Fill `onward[k, n]` with ln of the sum of exp(-rate * loss) over the paths from node n of level k."""
    last = len(graph.first) - 1
    for node in range(0, graph.width, LANES):
        start = graph.first[last] + node
        closing = closing_losses(graph, seen, start) * -rate
        store(
            onward[last], node, where_below(load(LANE_NUMBERS, 0), graph.points - start, closing, IMPOSSIBLE)
        )
    for level in range(last - 1, -1, -1):
        above = graph.first[level + 1]
        for node in range(0, graph.width, LANES):
            start = graph.first[level] + node
            successors = range(max(start + 1, above), above + graph.width)
            mass = load(LANE_NUMBERS, 0) * 0.0
            peak = mass + IMPOSSIBLE
            for point in successors:
                peak = at_least(
                    _through(graph, seen, rate, start, point, onward[level + 1, point - above]), peak
                )
            for point in successors:
                weights = _through(graph, seen, rate, start, point, onward[level + 1, point - above])
                if count_below(weights - peak, -40.0) < LANES:  # otherwise every lane would add 0
                    mass = mass + exp_negative(weights - peak)
            store(onward[level], node, peak + log_small(mass))


@inline
def _choices(graph: Graph, seen: Histogram, rate: float, below: int, start: int, onward: Vector) -> Vector:
    """The log weights of 16 grid points as the code point after `below`, which is -1 at first."""
    if below < 0:
        return onward
    # Seen from its other end, an edge's loss changes sign.
    weights = edge_losses(graph, seen, below, start) * rate + onward
    return where_below(load(LANE_NUMBERS, 0), below + 1 - start, IMPOSSIBLE, weights)


@helper
def _draw_path(
    graph: Graph,
    seen: Histogram,
    rate: float,
    onward: NDArray[np.float64],
    seed: np.uint64,
    path: NDArray[np.int64],
    running: NDArray[np.float64],
) -> None:
    """Fill `path` with the grid points of a quantizer drawn by the weights that `push_weights` left.

    `running` is scratch, as long as the graph is wide.
    """
    below = -1
    for level, first in enumerate(graph.first):
        for node in range(0, graph.width, LANES):
            store(running, node, _choices(graph, seen, rate, below, first + node, load(onward[level], node)))
        peak, mass = IMPOSSIBLE, 0.0
        for weight in running:
            peak = max(peak, weight)
        for node in range(0, graph.width, LANES):
            store(running, node, exp_negative(load(running, node) - peak))
        for node in range(graph.width):
            mass = running[node] = mass + running[node]
        target, node = random_uniform(seed, level) * mass, 0
        while node < graph.width - 1 and running[node] <= target:
            node += 1
        below = path[level] = first + node


@helper
def draw_quantizer(
    graph: Graph,
    seen: Histogram,
    rate: float,
    onward: NDArray[np.float64],
    seed: np.uint64,
    path: NDArray[np.int64],
    running: NDArray[np.float64],
) -> None:
    """Both, for other kernels."""
    _push_weights(graph, seen, rate, onward)
    _draw_path(graph, seen, rate, onward, seed, path, running)


push_weights, draw_path = kernel(inspect.unwrap(_push_weights)), kernel(inspect.unwrap(_draw_path))
