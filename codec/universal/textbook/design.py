"""The textbook codes' learning rate and redundancy bound, and the grid and block that make it least.

The papers give those two only as orders of the horizon, so they are found by a numerical search.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from zerodelay.bitstream.universal_model import MAX_BLOCK, MAX_GRID
from zerodelay.errors import InputError
from zerodelay.online.hedge import constant_rate, hedge_bound
from zerodelay.online.switching import log_sequences, switch_rate
from zerodelay.universal.weights import log_quantizers

UNPRUNED = 255  # blocks: up to here the tracking code keeps every start
DEFAULT_HORIZON = 2**20


@cache
def index_length(grid: int, levels: int) -> int:
    """The fewest base-M digits that hold every quantizer's rank."""
    quantizers = math.comb(grid, levels)
    length = int(math.log(quantizers, levels))
    while levels**length < quantizers:
        length += 1
    return length


class Design(NamedTuple):
    """A textbook code for samples in a range of 1."""

    levels: int
    horizon: int
    grid: int
    block: int
    switches: int

    def _blocks(self, samples: int) -> int:
        return -(-samples // self.block)

    @property
    def share(self) -> float:
        """Fixed share's alpha."""
        return switch_rate(self.switches, self._blocks(self.horizon))

    @property
    def lifespan(self) -> int:
        """Pruning's g."""
        return UNPRUNED if self._blocks(self.horizon) <= UNPRUNED else 3

    def _log_comparators(self, blocks: int) -> float:
        lifespan = self.lifespan if self.switches else None
        return log_sequences(log_quantizers(self.grid, self.levels), self.switches, blocks, lifespan)

    @property
    def rate(self) -> float:
        """Hedge's eta."""
        log_comparators = self._log_comparators(self._blocks(self.horizon))
        return constant_rate(log_comparators, self.horizon / self.block, self.block)

    def regret_bound(self, samples: int) -> float:
        """A bound on the redundancy times the length. At the horizon it is the published one."""
        blocks, planned = self._blocks(samples), self._blocks(self.horizon)
        past_horizon = max(0, blocks - planned) * -math.log1p(-self.share)
        log_comparators = self._log_comparators(max(blocks, planned)) + past_horizon
        learning = hedge_bound(log_comparators, self.rate, samples / self.block, self.block)
        indices = index_length(self.grid, self.levels) * blocks / 4
        return learning + indices + self.switches * self.block / 2 + samples / (4 * self.grid**2)


def _geometric(low: int, high: int, count: int) -> list[int]:
    return sorted(set(np.geomspace(low, high, count).round().astype(int).tolist())) if low <= high else []


@cache
def design(levels: int, horizon: int, grid: int | None, block: int | None, switches: int) -> Design:
    """The code with the least bound among those that have the given numbers."""
    # Pruned fixed share needs alpha <= 1/2, and so more than two blocks for each switch.
    longest = min((horizon - 1) // (2 * switches), MAX_BLOCK) if switches else MAX_BLOCK
    candidates = []
    for points in [grid] if grid else _geometric(levels + 1, MAX_GRID, 40):
        shortest = index_length(points, levels) + 1
        lengths = [block] if block else _geometric(shortest, min(longest, max(shortest, horizon)), 80)
        candidates += [
            Design(levels, horizon, points, n, switches) for n in lengths if shortest <= n <= longest
        ]
    if candidates:
        return min(candidates, key=lambda candidate: candidate.regret_bound(horizon))
    if block and block <= (length := index_length(grid or levels + 1, levels)):
        raise InputError(f"block must be longer than a quantizer's index, which takes {length} symbols")
    raise InputError(
        f"{switches} switches need more than {2 * switches} blocks: raise horizon or lower switches"
    )
