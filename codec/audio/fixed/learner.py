"""Learns the quantizer by exponential weights, where other ADPCM coders have a fixed Lloyd-Max table.

It learns from the symbols alone, so that both ends draw the same one and none is sent. The candidates'
code points lie on a companded grid, even where the prior's best quantizer is. After a block, each
symbol's count is spread over its cell in proportion to the histogram so far. The next quantizer is then
drawn from a band of the graph around the histogram's high-rate (Panter-Dite) optimum.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zerodelay.audio.fixed.quantizer import KNOTS, MAX_LEVELS, fill_tables
from zerodelay.audio.records import ONE, Record, record
from zerodelay.audio.state_io import StateIO, positive
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.core.quantizer_graph import Graph, Histogram, draw_quantizer
from zerodelay.generator import random_bits
from zerodelay.jit import helper
from zerodelay.vector import LANES

MAX_POINTS = 8 * MAX_LEVELS
MAX_BINS = 2 * (MAX_POINTS + LANES) + 1

LEARNER = record(
    onward=("f8", (MAX_LEVELS, LANES)),
    grid=("f8", (MAX_POINTS + LANES,)),
    centres=("f8", (MAX_BINS,)),  # of the half-cells
    prior=("f8", (MAX_BINS,)),
    counts=("f8", (MAX_BINS,)),
    sums=("f8", (MAX_BINS,)),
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

MEMORY = 4096  # samples
SMOOTHING = 1 / 8


def expand(model: AudioModel, u: ArrayLike) -> NDArray[np.float64]:
    """From (-1, 1), where the prior's best quantizer is even, to errors in scales."""
    return np.asarray(np.multiply(model.spread, u) / np.sqrt(1 - (1 - model.tail) * np.square(u)))


def prepare(learner: Record, model: AudioModel, levels: int, seed: int) -> None:
    points = 32 * max(2, -(-levels // 4))
    centres = (2 * np.arange(2 * points) + 1) / (2 * points) - 1
    falloff = 1 - (1 - model.tail) * np.square(centres)
    prior = falloff * falloff * falloff  # Student's t, with 8 degrees of freedom
    learner["grid"][:points] = expand(model, (2 * np.arange(points) + 1) / points - 1)
    learner["centres"][: 2 * points] = expand(model, centres)
    learner["prior"][: 2 * points] = prior / np.cumsum(prior)[-1]
    learner["points"], learner["block"], learner["seed"] = points, model.block, seed
    # Draws then lose about 0.3% to the best quantizer, whatever M is.
    learner["rate"] = 256 * levels**3 / (model.spread * model.spread)
    learner["prior_share"], learner["bias"] = model.prior, model.bias * (levels == 2)


@helper
def _density(learner: Record, quantizer: Record, knot: int) -> float:
    return float(learner.prior_share + (1 - learner.prior_share) * quantizer.histogram[knot])


@helper
def _accumulate(learner: Record, quantizer: Record) -> None:
    """The histogram's prefix sums, as the graph wants them."""
    span, count, moment = 2 * learner.points // KNOTS, 0.0, 0.0
    for knot in range(KNOTS):
        density = _density(learner, quantizer, knot)
        for at in range(knot * span, (knot + 1) * span):
            mass = learner.prior[at] * density
            count, moment = count + mass, moment + mass * learner.centres[at]
            learner.counts[at + 1], learner.sums[at + 1] = count, moment


@helper
def update_histogram(learner: Record, quantizer: Record) -> None:
    """Move the counts since the last draw into the histogram."""
    seen = 0
    for symbol in range(quantizer.count):
        seen += quantizer.counts[symbol]
    if not seen:
        return
    _accumulate(learner, quantizer)
    bins, start, observed = 2 * learner.points, 0, learner.knots
    span = bins // KNOTS
    observed[:] = 0
    for symbol in range(quantizer.count):
        stop = start
        while stop < bins and learner.centres[stop] < quantizer.thresholds[symbol]:
            stop += 1
        gain = quantizer.counts[symbol] / (seen * span * (learner.counts[stop] - learner.counts[start]))
        for at in range(start, stop):
            observed[at // span] += gain
        quantizer.counts[symbol], start = 0, stop
    for knot in range(KNOTS):
        observed[knot] *= _density(learner, quantizer, knot)
    rate = seen / (seen + MEMORY)
    for knot in range(KNOTS):
        around = observed[max(knot - 1, 0)] + observed[min(knot + 1, KNOTS - 1)]
        smoothed = observed[knot] + (around - 2 * observed[knot]) * SMOOTHING + 2.0**-20
        quantizer.histogram[knot] += (smoothed - quantizer.histogram[knot]) * rate


@helper
def _place_bands(learner: Record, quantizer: Record) -> None:
    """Centre the bands on the quantiles of the density's cube root (more exactly, its power 21/64)."""
    total = 0.0
    for knot in range(KNOTS):
        density, root = _density(learner, quantizer, knot), 1.0
        for _ in range(3):
            root = math.sqrt(math.sqrt(density * root))
        learner.knots[knot], total = root, total + root
    knot, passed, previous = 0, 0.0, -1
    for level in range(quantizer.count):
        quantile = total * (level + 0.5) / quantizer.count
        while passed + learner.knots[knot] < quantile:
            passed, knot = passed + learner.knots[knot], knot + 1
        centre = (knot + (quantile - passed) / learner.knots[knot]) * learner.points / KNOTS
        first = max(int(centre + 0.5) - LANES // 2, previous + 1)
        previous = learner.first[level] = min(first, learner.points - quantizer.count + level)


@helper
def draw(learner: Record, quantizer: Record, position: int) -> None:
    """Draw a channel's quantizer from frame `position` on. Equal channels get equal ones."""
    frozen = learner.prior_share == 1
    if frozen and quantizer.drawn:  # It would be the same again.
        return
    quantizer.drawn = True
    _accumulate(learner, quantizer)
    _place_bands(learner, quantizer)
    graph = Graph(learner.grid[:], learner.points, learner.first[: quantizer.count], LANES)
    seen = Histogram(learner.counts[:], learner.sums[:])
    rate = learner.rate / learner.counts[2 * learner.points]
    seed = random_bits(learner.seed, 0 if frozen else position)
    draw_quantizer(graph, seen, rate, learner.onward[:], seed, learner.path[:])
    for symbol in range(quantizer.count):
        quantizer.levels[symbol] = learner.grid[learner.path[symbol]] + learner.bias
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
