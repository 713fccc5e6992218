"""The default universal learner: Hedge over all quantizers on a grid that follows the data."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.universal.choice import AdaHedge, Dice, rate_for
from zerodelay.universal.codebook import codebook, squared_error
from zerodelay.universal.summary import Batch, Grid, Summary
from zerodelay.universal.weights import Path, Weights, log_quantizers

BOLDNESS = 4  # times AdaHedge's rate: its bound holds at any multiple


class Setting(NamedTuple):
    """What all of a stream's learners share."""

    levels: int
    low: float
    high: float
    finest: float  # a power of two: no code point is placed more finely


@dataclass(frozen=True, eq=False)
class Quantizer:
    """Code points at whole multiples of a spacing, which is what a message can spell."""

    multiples: Path
    spacing: float
    distortion: float  # about what it loses on a sample
    setting: Setting

    def rounded(self, spacing: float) -> "Quantizer":
        """The same with a shorter message, at the power of two below `spacing` if that is coarser."""
        if spacing < 2 * self.spacing:
            return self
        spacing = 2.0 ** math.floor(math.log2(spacing))
        multiples = np.rint(self.multiples * (self.spacing / spacing)).astype(np.int64)
        return Quantizer(multiples, spacing, self.distortion, self.setting)

    @cached_property
    def book(self) -> Samples:
        points = self.multiples * self.spacing
        return codebook(np.minimum(np.maximum(points, self.setting.low), self.setting.high))


class GridHedge:
    """Hedge over the quantizers on a grid, with all past samples as losses and AdaHedge's rate.

    The gap sums what each block's *drawn* quantizer lost beyond the mix loss, and keeps the peak.
    So the allowance holds for every run, and no pass over the graph computes an expectation.
    """

    def __init__(self, levels: int) -> None:
        self._levels = levels
        self._gap = self._excess = self._regridding = 0.0
        self._grid: Grid | None = None
        self.rate = self._potential = 0.0

    def redraw(self, summary: Summary, grid: Grid, suffered: float, dice: Dice) -> Samples:
        """End a block in which the last draw lost `suffered`, and draw code points on the next grid."""
        ended = 0.0
        if self._grid:
            ended = self._weigh(summary, self._grid)[1]
            self._excess += suffered - (ended - self._potential)
        # The last two terms keep the rate finite, and rounding errors out of the weights.
        self._gap = max(self._gap, self._excess, summary.width**2 / 16, summary.squares * 2.0**-36)
        self._grid, self.rate = (
            grid,
            rate_for(BOLDNESS * log_quantizers(grid.graph.points, self._levels), self._gap),
        )
        weights, self._potential = self._weigh(summary, grid)
        self._regridding += max(0.0, ended - self._potential)
        return grid.points[weights.draw(dice.seed())]

    def _weigh(self, summary: Summary, grid: Grid) -> tuple[Weights, float]:
        """The weights, and the soft minimum of the losses, which is within the gap of the least."""
        seen, squares = summary.seen_on(grid)
        weights = Weights(grid.graph, seen, self.rate)
        log_mean = weights.log_total - log_quantizers(grid.graph.points, self._levels)
        return weights, squares - log_mean / self.rate

    @property
    def distortion(self) -> float:
        """Nearly the least loss on this grid, from below."""
        return max(0.0, self._potential - self._gap / BOLDNESS)

    @property
    def allowance(self) -> float:
        """A bound on what the ended blocks lost beyond the best quantizer on the present grid."""
        return 2 * self._gap + self._regridding


class Learner:
    """Draws on an even grid, which has the guarantee, and on a fitted one, which is finer where it counts.

    AdaHedge chooses between the two. The first batch is only learned from.
    """

    def __init__(self, setting: Setting, batch: Batch, dice: Dice, growth: float = 0.25) -> None:
        self._setting, self._dice, self._growth = setting, dice, growth
        self.summary = Summary(batch, setting.finest, 4096 if setting.levels <= 64 else 8192)
        self._even, self._fitted = GridHedge(setting.levels), GridHedge(setting.levels)
        self._choice, self._chosen = AdaHedge(2), 0
        self._losses, self._scores = np.zeros((2, 2))
        self.redraw()

    @property
    def quantizer(self) -> Quantizer:
        return self._drawn[self._chosen]

    def end_round(self, batch: Batch, alarm: bool, settling: bool) -> float:
        """Learn from samples, and return the quantizer's loss on them.

        A block ends when its time is up, or while settling if the samples have left the last grids.
        It outlasts an alarm, whose one sample says too little.
        """
        self.summary.add(batch)
        losses = [squared_error(quantizer.book, batch.samples) for quantizer in self._drawn]
        self._losses += losses
        if settling:  # the link is scouting: one overload must not settle the choice for good
            losses[1] = losses[0]
        self._scores += losses
        self.wait -= len(batch.samples)
        loss = losses[self._chosen]
        if not alarm and (self.wait <= 0 or (settling and self._hull != self.hull)):
            self.redraw()
        return loss

    def redraw(self) -> None:
        setting, summary, levels = self._setting, self.summary, self._setting.levels
        self._choice.update(self._scores, self._scores[self._chosen])
        grid = summary.even_grid(levels)
        self._spacing = float(grid.points[1] - grid.points[0])
        even = self._even.redraw(summary, grid, self._losses[0], self._dice)
        grid = summary.fitted_grid(levels)
        fitted = self._fitted.redraw(summary, grid, self._losses[1], self._dice)
        distortion = self._fitted.distortion / summary.count
        self._drawn = [
            Quantizer(np.rint(points / spacing).astype(np.int64), spacing, distortion, setting)
            for points, spacing in ((even, self._spacing), (fitted, summary.width))
        ]
        self._drawn[1] = self._drawn[1].rounded(math.sqrt(distortion) / 2)  # that adds at most 2%
        if summary.low == summary.high:  # any quantizer would do, but with this one a check costs nothing
            constant = np.full(levels, round(summary.low / summary.width))
            self._drawn = [Quantizer(constant, summary.width, 0.0, setting)] * 2
        self._chosen = self._dice.pick(self._choice.shares)
        self._losses, self._scores = np.zeros((2, 2))
        self._hull = summary.low, summary.high
        # Blocks grow more slowly than the stream, or one of them could spoil a share of it.
        age = summary.count
        self.wait = int(max(min(3 * age, 32 * levels), self._growth * min(age, 64 * age ** (2 / 3))))

    @property
    def hull(self) -> tuple[float, float]:
        """The range within which samples are no surprise."""
        return self.summary.low, self.summary.high

    def allowance(self) -> float:
        """A bound on the loss so far beyond the best fixed quantizer's. It ends the block."""
        self.redraw()
        return self._even.allowance + self._choice.allowance + self.summary.count * self._spacing**2 / 4
