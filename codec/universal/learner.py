"""The default universal learner: Hedge over all quantizers on a grid that follows the data."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zerodelay.coder import Samples
from zerodelay.universal.choice import AdaHedge, Dice, rate_for
from zerodelay.universal.codebook import codebook, squared_error
from zerodelay.universal.summary import BAND, Batch, Grid, Summary
from zerodelay.universal.weights import Weights, log_quantizers


class Setting(NamedTuple):
    """What all of a stream's learners share."""

    levels: int
    low: float
    high: float
    finest: float  # a power of two: no code point is placed more finely


@dataclass(frozen=True, eq=False)
class Quantizer:
    """Code points at whole multiples of a spacing, which is what a message can spell."""

    multiples: np.ndarray[tuple[int, ...], np.dtype[np.int64]]
    spacing: float
    setting: Setting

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
        self._rate = self._potential = 0.0

    def redraw(self, summary: Summary, grid: Grid, suffered: float, dice: Dice) -> Samples:
        """End a block in which the last draw lost `suffered`, and draw code points on the next grid."""
        ended = 0.0
        if self._grid:
            ended = self._weigh(summary, self._grid)[1]
            self._excess += suffered - (ended - self._potential)
        # The last two terms keep the rate finite, and rounding errors out of the weights.
        self._gap = max(self._gap, self._excess, summary.width**2 / 16, summary.squares * 2.0**-36)
        self._grid, self._rate = grid, rate_for(log_quantizers(grid.graph.points, self._levels), self._gap)
        weights, self._potential = self._weigh(summary, grid)
        self._regridding += max(0.0, ended - self._potential)
        return grid.points[weights.draw(dice.seed())]

    def _weigh(self, summary: Summary, grid: Grid) -> tuple[Weights, float]:
        """The weights, and the soft minimum of the losses, which is within the gap of the least."""
        weights = Weights(grid.graph, summary.seen_on(grid), self._rate)
        log_mean = weights.log_total - log_quantizers(grid.graph.points, self._levels)
        return weights, summary.squares - log_mean / self._rate

    @property
    def distortion(self) -> float:
        """Nearly the least loss on this grid, from below."""
        return max(0.0, self._potential - self._gap)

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
        self._choice, self._chosen, self._losses = AdaHedge(2), 0, np.zeros(2)
        self.redraw()

    @property
    def quantizer(self) -> Quantizer:
        return self._drawn[self._chosen]

    def observe(self, batch: Batch) -> float:
        """Learn from samples, and return the quantizer's loss on them."""
        self.summary.add(batch)
        losses = [squared_error(quantizer.book, batch.samples) for quantizer in self._drawn]
        self._losses += losses
        self.wait -= len(batch.samples)
        return losses[self._chosen]

    def end_round(self, batch: Batch, urgent: bool) -> None:
        """Redraw if the block is over, or if an alarm finds the samples outside the last grids."""
        if self.wait <= 0 or (urgent and self._hull != (self.summary.low, self.summary.high)):
            self.redraw()

    def redraw(self) -> None:
        setting, summary, levels = self._setting, self.summary, self._setting.levels
        self._choice.update(self._losses, self._losses[self._chosen])
        grid = summary.even_grid(levels, levels + BAND - 1)
        self._spacing = float(grid.points[1] - grid.points[0])
        even = self._even.redraw(summary, grid, self._losses[0], self._dice)
        grid = summary.fitted_grid(levels, max(6 * levels, levels + BAND - 1))
        fitted = self._fitted.redraw(summary, grid, self._losses[1], self._dice)
        # Rounding to under half the RMS error adds at most 2% to it, and shortens the message.
        coarse = max(summary.width, math.sqrt(self._fitted.distortion / summary.count) / 2)
        spacings = (self._spacing, 2.0 ** math.floor(math.log2(coarse)))
        self._drawn = [
            Quantizer(np.rint(points / spacing).astype(np.int64), spacing, setting)
            for points, spacing in zip((even, fitted), spacings, strict=True)
        ]
        self._chosen, self._losses = self._dice.pick(self._choice.shares), np.zeros(2)
        self._hull = summary.low, summary.high
        # Blocks grow more slowly than the stream, or one of them could spoil a share of it.
        age = summary.count
        self.wait = int(max(min(3 * age, 32 * levels), min(self._growth * age, 16 * age ** (2 / 3))))

    @property
    def hull(self) -> tuple[float, float]:
        """The range within which samples are no surprise."""
        return self.summary.low, self.summary.high

    def allowance(self) -> float:
        """A bound on the loss so far beyond the best fixed quantizer's. It ends the block."""
        self.redraw()
        return self._even.allowance + self._choice.allowance + self.summary.count * self._spacing**2 / 4
