"""The universal mode's learner: Hedge over all quantizers on a grid, at AdaHedge's rate.

The textbook's fixed grid and worst-case rate barely learn on ordinary data. Here the grid moves with the
samples and the rate needs no range, so the bound is a certificate that each run tallies for itself.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.online.hedge import AdaHedge, adaptive_rate
from zerodelay.universal.codebook import codebook, squared_error
from zerodelay.universal.default.histogram import AdaptiveHistogram, Batch, Grid
from zerodelay.universal.random_stream import RandomStream
from zerodelay.universal.weights import Path, Weights, log_quantizers

# Multiples of AdaHedge's rate, whose bound holds at any. An encoder may tune them.
GRID_RATE_SCALE = 4
SELECTOR_RATE_SCALE = 256  # at 1, a single jump would slow its learning for good


EVEN, FITTED = range(2)


class Limits(NamedTuple):
    """What all of a stream's learners share."""

    levels: int
    low: float
    high: float
    finest: float  # a power of two: no code point is placed more finely


@dataclass(frozen=True, eq=False)
class Quantizer:
    """Code points at whole multiples of a spacing, which is what a message can carry."""

    multiples: Path
    spacing: float
    distortion: float  # about what it loses on a sample
    limits: Limits

    def rounded(self, spacing: float) -> "Quantizer":
        """The same with a shorter message, at the power of two below `spacing` if that is coarser."""
        if spacing < 2 * self.spacing:
            return self
        spacing = 2.0 ** math.floor(math.log2(spacing))
        multiples = np.rint(self.multiples * (self.spacing / spacing)).astype(np.int64)
        return Quantizer(multiples, spacing, self.distortion, self.limits)

    @cached_property
    def book(self) -> Samples:
        points = self.multiples * self.spacing
        return codebook(np.minimum(np.maximum(points, self.limits.low), self.limits.high))


class Selector(AdaHedge):
    """AdaHedge over a few learners, for a caller that draws from `probabilities` by itself."""

    def __init__(self, learners: int) -> None:
        super().__init__(learners, rate_scale=SELECTOR_RATE_SCALE)

    def end_round(self, losses: Samples, drawn_loss: float) -> None:
        # AdaHedge ignores a shift. With this one, `expected_loss` sums how far the draws beat their mean.
        self.update(losses - drawn_loss)

    @property
    def regret_bound(self) -> float:
        """Against the best learner, for the draws that were made and not only on average."""
        return super().regret_bound + max(0.0, -self.expected_loss)


class GridHedge:
    """Hedge over the quantizers on a grid, with all past samples as losses and AdaHedge's rate.

    The gap sums what each block's *drawn* quantizer lost beyond the mix loss, and keeps the peak.
    So the bound holds for every run, and no pass over the graph computes an expectation.
    """

    def __init__(self, levels: int) -> None:
        self._levels = levels
        self._gap = self._excess = self._regridding = 0.0
        self._grid: Grid | None = None
        self.rate = self._potential = 0.0

    def redraw(self, histogram: AdaptiveHistogram, grid: Grid, loss: float, seed: np.uint64) -> Samples:
        """End a block in which the last draw lost `loss`, and draw code points on the next grid."""
        ended = 0.0
        if self._grid:
            ended = self._weigh(histogram, self._grid)[1]
            self._excess += loss - (ended - self._potential)
        # The last two terms keep the rate finite, and rounding errors out of the weights.
        self._gap = max(self._gap, self._excess, histogram.width**2 / 16, histogram.squares * 2.0**-36)
        log_experts = log_quantizers(grid.graph.points, self._levels)
        self._grid, self.rate = grid, adaptive_rate(GRID_RATE_SCALE * log_experts, self._gap)
        weights, self._potential = self._weigh(histogram, grid)
        self._regridding += max(0.0, ended - self._potential)
        return grid.points[weights.draw(seed)]

    def _weigh(self, histogram: AdaptiveHistogram, grid: Grid) -> tuple[Weights, float]:
        """The weights, and the soft minimum of the losses, which is within the gap of the least."""
        seen, squares = histogram.seen_on(grid)
        weights = Weights(grid.graph, seen, self.rate)
        log_mean = weights.log_total - log_quantizers(grid.graph.points, self._levels)
        return weights, squares - log_mean / self.rate

    @property
    def distortion(self) -> float:
        """Nearly the least loss on this grid, from below."""
        return max(0.0, self._potential - self._gap / GRID_RATE_SCALE)

    @property
    def regret_bound(self) -> float:
        """A bound on what the ended blocks lost beyond the best quantizer on the present grid."""
        return 2 * self._gap + self._regridding


class TwoGridLearner:
    """Draws on an even grid, which has the guarantee, and on a fitted one, which is finer where it counts.

    AdaHedge chooses between the two. The first batch is only learned from.
    A block's draws are slow, so each waits for `work` or its first use. Their seeds are taken at once,
    so the time makes no difference.
    """

    # For pacing, in draws: about the time that `end_round` takes, and what it leaves pending while settling.
    round_cost, round_draws = 0.0, 2

    def __init__(self, limits: Limits, batch: Batch, random: RandomStream, growth: float = 0.25) -> None:
        self._limits, self._random, self._growth = limits, random, growth
        self.histogram = AdaptiveHistogram(batch, limits.finest, 4096 if limits.levels <= 64 else 8192)
        self._hedges = GridHedge(limits.levels), GridHedge(limits.levels)
        self._selector, self._chosen = Selector(2), 0
        self._losses, self._scores = np.zeros(2), np.zeros(2)
        self._end_block()

    @property
    def quantizer(self) -> Quantizer:
        return self._drawn_on(self._chosen)

    @property
    def ready(self) -> bool:
        """Whether `quantizer` has been drawn."""
        return self._chosen in self._drawn

    @property
    def pending(self) -> int:
        """The draws that are still to be made."""
        return 2 - len(self._drawn)

    def _drawn_on(self, which: int) -> Quantizer:
        while which not in self._drawn:
            self.work()
        return self._drawn[which]

    def end_round(self, batch: Batch, changed: bool, settling: bool) -> float:
        """Learn from samples, and return the quantizer's loss on them.

        A block ends when its time is up, or while settling if the samples have left the last grids.
        It outlasts a round that a change ended, since that one sample says too little.
        """
        losses = np.array([squared_error(self._drawn_on(on).book, batch.samples) for on in (EVEN, FITTED)])
        self.histogram.add(batch)
        self._losses += losses
        if settling:  # the fallback is in use: one overload must not settle the choice for good
            losses[FITTED] = losses[EVEN]
        self._scores += losses
        self.wait -= len(batch.samples)
        loss = float(losses[self._chosen])
        if not changed and (self.wait <= 0 or (settling and self._support != self.support)):
            self._end_block()
        return loss

    def _end_block(self) -> None:
        histogram, levels = self.histogram, self._limits.levels
        self._selector.end_round(self._scores, self._scores[self._chosen])
        self._seeds = self._random.seed(), self._random.seed()
        self._chosen = self._random.choose(self._selector.probabilities)
        self._drawn: dict[int, Quantizer] = {}
        self._ended_losses, self._losses, self._scores = self._losses, np.zeros(2), np.zeros(2)
        self._support = self.support
        # Blocks grow more slowly than the stream, or one of them could spoil a share of it.
        age = histogram.count
        self.wait = int(max(min(3 * age, 32 * levels), self._growth * min(age, 64 * age ** (2 / 3))))

    def work(self) -> float:
        """Make a pending draw and return its cost. The fitted grid's is first: it gives the distortion."""
        limits, histogram, which = self._limits, self.histogram, EVEN if self._drawn else FITTED
        grid = histogram.even_grid(limits.levels) if which == EVEN else histogram.fitted_grid(limits.levels)
        cost = 1.0 if self._hedges[which].rate else 0.5  # a first draw has no block to end
        points = self._hedges[which].redraw(histogram, grid, self._ended_losses[which], self._seeds[which])
        distortion = self._hedges[FITTED].distortion / histogram.count
        spacing = grid.spacing if which == EVEN else histogram.width
        drawn = Quantizer(np.rint(points / spacing).astype(np.int64), spacing, distortion, limits)
        if histogram.low == histogram.high:  # any quantizer would do, but with this one a flag costs nothing
            constant = np.full(limits.levels, round(histogram.low / histogram.width))
            drawn = Quantizer(constant, histogram.width, 0.0, limits)
        elif which == FITTED:
            drawn = drawn.rounded(math.sqrt(distortion) / 2)  # that adds at most 2%
        self._drawn[which] = drawn
        return cost

    @property
    def support(self) -> tuple[float, float]:
        """The least and greatest sample so far."""
        return self.histogram.low, self.histogram.high

    def regret_bound(self) -> float:
        """A bound on the loss so far beyond the best fixed quantizer's. It ends the block."""
        self._drawn_on(EVEN)
        self._end_block()
        self._drawn_on(EVEN)
        grid_loss = self.histogram.count * self.histogram.even_grid(self._limits.levels).spacing ** 2 / 4
        return self._hedges[EVEN].regret_bound + self._selector.regret_bound + grid_loss
