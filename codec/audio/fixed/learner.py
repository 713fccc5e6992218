"""Learns the quantizer by exponential weights, where other ADPCM coders have a fixed Lloyd-Max table.

It learns from the symbols alone, so that both ends draw the same one and none is sent. The candidates'
code points lie on a companded grid, even where the prior's best quantizer is. After a block, each
symbol's count is spread over its cell in proportion to the histogram so far. The next quantizer is then
drawn from a band of the graph around the histogram's high-rate (Panter-Dite) optimum.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio.fixed.quantizer import KNOTS, MAX_LEVELS, fill_tables
from zerodelay.audio.records import ONE, Record, record
from zerodelay.audio.state_io import StateIO, positive
from zerodelay.core.quantizer_graph import Graph, Histogram, draw_quantizer
from zerodelay.generator import random_bits
from zerodelay.intrinsics import rows
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES

NUMBERS = record(
    knots=("f8", (KNOTS,)),  # scratch
    first=("i8", (MAX_LEVELS,)),
    path=("i8", (MAX_LEVELS,)),
    points="i8",
    block="i8",
    seed="u8",
    rate="f8",
    prior_share="f8",
    bias="f8",
)

TABLES = 6
GRID, CENTRES, PRIOR, COUNTS, SUMS, ONWARD = range(TABLES)  # The centres are those of the half-cells.

MEMORY = 4096  # samples
SMOOTHING = 1 / 8


class Learner(NamedTuple):
    numbers: Record
    tables: NDArray[np.float64]  # a row each, whose length depends on M


@inline
def _points(levels: int) -> int:
    return 32 * max(2, (levels + 3) // 4)


@inline
def table_length(levels: int) -> int:
    return 2 * (_points(levels) + LANES) + 8


@inline
def expand(model: Record, u: float) -> float:
    """From (-1, 1), where the prior's best quantizer is even, to errors in scales."""
    return float(model.spread * u / math.sqrt(1 - (1 - model.tail) * (u * u)))


@helper
def prepare(learner: Learner, parameters: Record) -> None:
    numbers, tables = learner
    model, levels, points, total = parameters.model, parameters.levels, _points(parameters.levels), 0.0
    for point in range(points):
        tables[GRID, point] = expand(model, (2 * point + 1) / points - 1)
    for cell in range(2 * points):
        centre = (2 * cell + 1) / (2 * points) - 1
        falloff = 1 - (1 - model.tail) * (centre * centre)
        tables[CENTRES, cell] = expand(model, centre)
        tables[PRIOR, cell] = falloff * falloff * falloff  # Student's t, with 8 degrees of freedom
        total += tables[PRIOR, cell]
    for cell in range(2 * points):
        tables[PRIOR, cell] /= total
    numbers.points, numbers.block, numbers.seed = points, model.block, parameters.seed
    # Draws then lose about 0.3% to the best quantizer, whatever M is.
    numbers.rate = 256 * levels * levels * levels / (model.spread * model.spread)
    numbers.prior_share, numbers.bias = model.prior, model.bias * (levels == 2)


@helper
def _density(numbers: Record, quantizer: Record, knot: int) -> float:
    return float(numbers.prior_share + (1 - numbers.prior_share) * quantizer.histogram[knot])


@helper
def _accumulate(learner: Learner, quantizer: Record) -> None:
    """The histogram's prefix sums, as the graph wants them."""
    numbers, tables = learner
    span, count, moment = 2 * numbers.points // KNOTS, 0.0, 0.0
    for knot in range(KNOTS):
        density = _density(numbers, quantizer, knot)
        for cell in range(knot * span, (knot + 1) * span):
            mass = tables[PRIOR, cell] * density
            count, moment = count + mass, moment + mass * tables[CENTRES, cell]
            tables[COUNTS, cell + 1], tables[SUMS, cell + 1] = count, moment


@helper
def update_histogram(learner: Learner, quantizer: Record) -> None:
    """Move the counts since the last draw into the histogram."""
    numbers, tables = learner
    seen = 0
    for symbol in range(quantizer.count):
        seen += quantizer.counts[symbol]
    if not seen:
        return
    _accumulate(learner, quantizer)
    bins, start, observed = 2 * numbers.points, 0, numbers.knots
    span = bins // KNOTS
    observed[:] = 0
    for symbol in range(quantizer.count):
        stop = start
        while stop < bins and tables[CENTRES, stop] < quantizer.thresholds[symbol]:
            stop += 1
        gain = quantizer.counts[symbol] / (seen * span * (tables[COUNTS, stop] - tables[COUNTS, start]))
        for cell in range(start, stop):
            observed[cell // span] += gain
        quantizer.counts[symbol], start = 0, stop
    for knot in range(KNOTS):
        observed[knot] *= _density(numbers, quantizer, knot)
    rate = seen / (seen + MEMORY)
    for knot in range(KNOTS):
        around = observed[max(knot - 1, 0)] + observed[min(knot + 1, KNOTS - 1)]
        smoothed = observed[knot] + (around - 2 * observed[knot]) * SMOOTHING + 2.0**-20
        quantizer.histogram[knot] += (smoothed - quantizer.histogram[knot]) * rate


@helper
def _place_bands(numbers: Record, quantizer: Record) -> None:
    """Centre the bands on the quantiles of the density's cube root (more exactly, its power 21/64)."""
    total = 0.0
    for knot in range(KNOTS):
        density, root = _density(numbers, quantizer, knot), 1.0
        for _ in range(3):
            root = math.sqrt(math.sqrt(density * root))
        numbers.knots[knot], total = root, total + root
    knot, passed, previous = 0, 0.0, -1
    for level in range(quantizer.count):
        quantile = total * (level + 0.5) / quantizer.count
        while passed + numbers.knots[knot] < quantile:
            passed, knot = passed + numbers.knots[knot], knot + 1
        centre = (knot + (quantile - passed) / numbers.knots[knot]) * numbers.points / KNOTS
        first = max(int(centre + 0.5) - LANES // 2, previous + 1)
        previous = numbers.first[level] = min(first, numbers.points - quantizer.count + level)


@helper
def draw(learner: Learner, quantizer: Record, position: int) -> None:
    """Draw a channel's quantizer from frame `position` on. Equal channels get equal ones."""
    numbers, tables = learner
    frozen = numbers.prior_share == 1
    if frozen and quantizer.drawn:  # It would be the same again.
        return
    quantizer.drawn = True
    _accumulate(learner, quantizer)
    _place_bands(numbers, quantizer)
    graph = Graph(tables[GRID], numbers.points, numbers.first[: quantizer.count], LANES)
    seen, onward = Histogram(tables[COUNTS], tables[SUMS]), rows(tables[ONWARD], quantizer.count, LANES)
    rate = numbers.rate / tables[COUNTS, 2 * numbers.points]
    seed = random_bits(numbers.seed, 0 if frozen else position)
    draw_quantizer(graph, seen, rate, onward, seed, numbers.path[:], numbers.knots[:LANES])
    for symbol in range(quantizer.count):
        quantizer.levels[symbol] = tables[GRID, numbers.path[symbol]] + numbers.bias
    fill_tables(quantizer)


@helper
def serialize(quantizer: Record, io: StateIO, pooling: int) -> None:
    previous = ONE
    for start in range(0, KNOTS, pooling):
        mean = 0.0
        for knot in range(start, start + pooling):
            mean += quantizer.histogram[knot] / pooling
        previous = positive(io, np.float32(mean), previous, 2)
        quantizer.histogram[start : start + pooling] = min(max(np.float64(previous), 2.0**-20), 2.0**20)
