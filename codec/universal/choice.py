"""The generator and the update rules of `zerodelay.online`, for learners that run in Python."""

import math

import numpy as np
from numpy.typing import NDArray

from zerodelay.core.mode import Samples
from zerodelay.generator import random_bits, random_uniform
from zerodelay.jit import kernel
from zerodelay.online.rates import adaptive_rate, mix_loss, next_gap
from zerodelay.online.switching import share_mass, slots_needed

# AdaHedge's bound holds at any multiple of its rate. At 1, a single jump blunts it for good.
BOLDNESS = 256


@kernel
def _random(seed: np.uint64, counter: int) -> tuple[np.uint64, float]:
    return random_bits(seed, counter), random_uniform(seed, counter)


class Dice:
    """One stream of the seeded generator."""

    def __init__(self, seed: int | np.uint64, counter: int = 0) -> None:
        self._seed, self._counter = np.uint64(seed), counter

    def _next(self) -> tuple[np.uint64, float]:
        self._counter += 1
        return _random(self._seed, self._counter - 1)

    def seed(self) -> np.uint64:
        """The seed of a new stream."""
        return np.uint64(self._next()[0])

    def pick(self, weights: Samples) -> int:
        """An index, drawn in proportion to its weight."""
        running = weights.cumsum()
        return int(running.searchsorted(self._next()[1] * running[-1], "right"))

    def follow(self, drawn: int, before: Samples, after: Samples) -> int:
        """Turn a draw from one law into a draw from the next, changing it as rarely as can be."""
        gained = np.maximum(after - before, 0)
        stays = self._next()[1] * before[drawn] < after[drawn] or not gained.any()
        return drawn if stays else self.pick(gained)


@kernel
def rate_for(log_experts: float, gap: float) -> float:
    """AdaHedge's rate."""
    return adaptive_rate(log_experts, gap)


@kernel
def _weigh(totals: Samples, rate: float, shares: Samples) -> float:
    least, mass = np.inf, 0.0
    for total in totals:
        least = min(least, total)
    for expert, total in enumerate(totals):
        shares[expert] = math.exp(rate * (least - total))
        mass += shares[expert]
    for expert in range(len(shares)):
        shares[expert] /= mass
    return math.log(mass) - rate * least


@kernel
def _adahedge(totals: Samples, shares: Samples, losses: Samples, gap: float) -> tuple[float, float]:
    log_experts, expected, least, leader = BOLDNESS * math.log(len(totals)), 0.0, np.inf, np.inf
    for expert, loss in enumerate(losses):
        expected, least = expected + shares[expert] * loss, min(least, loss)
    rate = adaptive_rate(log_experts, gap)
    before = _weigh(totals, rate, shares)
    for expert, loss in enumerate(losses):
        totals[expert] += loss - least
        leader = min(leader, totals[expert])
    mix = least + (mix_loss(before, _weigh(totals, rate, shares), rate) if gap > 0 else 0.0)
    for expert in range(len(totals)):
        totals[expert] -= leader
    gap = next_gap(gap, expected, mix)
    _weigh(totals, adaptive_rate(log_experts, gap), shares)
    return gap, expected


class AdaHedge:
    """A scale-free choice among a few experts."""

    def __init__(self, experts: int) -> None:
        self.shares = np.full(experts, 1 / experts)
        self._totals = np.zeros(experts)
        self._gap = self._luck = 0.0

    def update(self, losses: Samples, suffered: float) -> None:
        """End a round, in which the expert that was drawn lost `suffered`."""
        self._gap, expected = _adahedge(self._totals, self.shares, losses, self._gap)
        self._luck += suffered - expected

    @property
    def allowance(self) -> float:
        """A bound on what the draws have lost beyond the best expert."""
        return 2 * self._gap + max(0.0, self._luck)


@kernel
def _share(starts: NDArray[np.int64], log_masses: Samples, now: int, share: float, lifespan: int) -> int:
    opened = 0
    for copy in range(len(starts)):
        opened = share_mass(starts[copy], log_masses[copy], now, share, lifespan)
    return opened


class FixedShare:
    """Copies of pruned fixed share that run in step, so that a slot means one start in them all."""

    def __init__(self, copies: int, lifespan: int) -> None:
        self.round = 1
        self._lifespan = lifespan
        self._starts = np.ones((copies, 1), np.int64)
        self._log_masses = np.zeros((copies, 1))

    @property
    def masses(self) -> Samples:
        """Each copy's law over the slots."""
        return np.exp(self._log_masses)

    @property
    def live(self) -> list[int]:
        """The slots in use."""
        return [slot for slot, start in enumerate(self._starts[0].tolist()) if start]

    def update(self, log_gains: Samples, share: float) -> int:
        """End a round, given ln of each mass's factor. Return the slot of the start that opens."""
        self._log_masses += log_gains
        if (more := slots_needed(self.round + 1, self._lifespan) - self._starts.shape[1]) > 0:
            self._starts = np.pad(self._starts, ((0, 0), (0, more)))
            self._log_masses = np.pad(self._log_masses, ((0, 0), (0, more)), constant_values=-np.inf)
        self.round += 1
        return _share(self._starts, self._log_masses, self.round - 1, share, self._lifespan)
