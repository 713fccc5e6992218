"""Halving and weighted majority: yes/no prediction from the advice of experts, where a mistake loses 1.

An expert's weight is `keep` to the power of its total: its mistakes beyond the leader's.
Counting from the leader keeps the weights from underflowing.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zerodelay.errors import InputError
from zerodelay.jit import inline, kernel
from zerodelay.online import checks
from zerodelay.online.actions import Experts
from zerodelay.online.checks import Floats, Integers
from zerodelay.online.game import Game, KnowsRegret, Run, round_seed
from zerodelay.online.pushing import Records, draw_path, forward_pass, push_weights, rebase

MIN_EPS = 1e-9

Bits = NDArray[np.bool_]

Rule = tuple[float, bool]
"""The part of its weight that a wrong expert keeps, and whether to follow the draw and not the majority."""

Tally = tuple[Integers, Integers, Floats]
"""Each expert's mistakes so far, and room for each round's prediction and expected loss."""


class _Voter(KnowsRegret[int]):
    def __init__(self, n_experts: int, rule: Rule, seed: int) -> None:
        super().__init__(Experts(n_experts), None, (0.0, 1.0), seed)
        self._rule = rule
        self._mistakes = np.zeros(self._actions.size, np.int64)
        self.run(np.empty((0, self._actions.size), bool), [])

    def predict(self, advice: ArrayLike) -> int:
        """This round's prediction, 0 or 1, given each expert's. A tied majority says 1."""
        bits = _bits("advice", advice, self._mistakes.shape)
        with self._lock:
            return _predict(self._edges, self._path, self._rule, bits)

    def update(self, advice: ArrayLike, outcome: int) -> None:
        """End the round. The experts whose advice differs from the outcome lose 1."""
        self._play(_bits("advice", advice, self._mistakes.shape)[None], _bits("outcome", outcome, ())[None])

    def run(self, advice: ArrayLike, outcomes: ArrayLike) -> Run:
        """Play a round for each row of advice and its outcome, in one compiled call."""
        truth = checks.floats("outcomes", outcomes)
        rounds = truth.size
        return self._play(
            _bits("advice", advice, (rounds, self._actions.size)), _bits("outcomes", truth, (rounds,))
        )

    def _play(self, advice: Bits, outcomes: Bits) -> Run:
        predictions, expected = np.empty(len(advice), np.int64), np.empty(len(advice))
        with self._lock:
            _play(self._game, self._rule, advice, outcomes, (self._mistakes, predictions, expected))
        return Run(predictions, (predictions != outcomes).astype(np.float64), expected)

    @property
    def mistakes(self) -> int:
        """The number of wrong predictions."""
        return int(self.loss)

    @property
    def mistake_bound(self) -> float:
        """The most mistakes, on average if randomized, that can go with the best expert's so far."""
        keep, randomized = self._rule
        if keep == 0:
            halvings = self._actions.size.bit_length() - 1
            return self.best_loss * (halvings + 1) + halvings
        per_mistake = 1 - keep if randomized else -math.log((1 + keep) / 2)
        return (self._log_count - self.best_loss * math.log(keep)) / per_mistake

    @property
    def regret_bound(self) -> float:
        with self._lock:
            return self.mistake_bound - self.best_loss


class Halving(_Voter):
    """Follow the majority of the experts that have not erred, and revive them all when none is left.

    If the best of N experts makes m mistakes, this makes at most (m + 1) floor(log2 N) + m.
    """

    def __init__(self, n_experts: int, *, seed: int = 0) -> None:
        super().__init__(n_experts, (0.0, False), seed)


class WeightedMajority(_Voter):
    """Follow the heavier side, and take the part `eps` off each wrong expert's weight.

    For eps <= 1/2 this makes at most 2 (1 + eps) m + 2 ln(N) / eps mistakes (Littlestone and Warmuth, 1994).
    """

    def __init__(self, n_experts: int, eps: float = 0.5, *, seed: int = 0) -> None:
        super().__init__(n_experts, (1 - checks.fraction("eps", eps, MIN_EPS), False), seed)


class RandomizedWeightedMajority(_Voter):
    """Follow an expert drawn by those weights: on average at most (1 + eps) m + ln(N) / eps mistakes."""

    def __init__(self, n_experts: int, eps: float = 0.5, *, seed: int = 0) -> None:
        super().__init__(n_experts, (1 - checks.fraction("eps", eps, MIN_EPS), True), seed)


def _bits(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Bits:
    if isinstance(values, np.ndarray) and values.dtype == bool and values.shape == shape:
        return np.asarray(values, order="C")
    array = checks.floats(name, values, shape)
    bits = np.asarray(array, bool)
    if (other := array[bits != array]).size:
        raise InputError(f"{name} must be 0 or 1, not {'NaN' if np.isnan(other[0]) else other[0]}")
    return bits


@kernel
def _predict(experts: Records, path: Integers, rule: Rule, advice: Bits) -> int:
    keep, randomized = rule
    if randomized:
        return int(advice[path[0]])
    # Knuth's two-sum carries the rounding errors, so that a tie is a tie in any order.
    margin = error = 0.0
    for expert in experts:
        vote = keep**expert.total * (1 if advice[expert.number] else -1)
        before, margin = margin, margin + vote
        added = margin - before
        error += (before - (margin - added)) + (vote - added)
    return int(margin + error >= 0)


@inline
def _prepare(game: Game, keep: float) -> None:
    (state,), nodes, experts, path = game
    if rebase(nodes, experts) > 0 and keep == 0:  # Halving has no expert left
        for expert in experts:
            expert.total = 0.0
    push_weights(nodes, experts, -math.log(keep) if keep else checks.HUGE)
    forward_pass(nodes, experts)
    draw_path(nodes, experts, round_seed(state), path)


@kernel
def _play(game: Game, rule: Rule, advice: Bits, outcomes: Bits, tally: Tally) -> None:
    (state,), _, experts, path = game
    (keep, randomized), (mistakes, predictions, expected) = rule, tally
    if state.rounds == 0:
        _prepare(game, keep)
    for now, outcome in enumerate(outcomes):
        predictions[now] = _predict(experts, path, rule, advice[now])
        loss, wrong_share, state.best_loss = 1.0 * (predictions[now] != outcome), 0.0, math.inf
        for expert in experts:
            wrong = advice[now, expert.number] != outcome
            wrong_share += wrong * expert.probability
            expert.total += wrong
            mistakes[expert.number] += wrong
            state.best_loss = min(state.best_loss, mistakes[expert.number])
        expected[now] = wrong_share if randomized else loss
        state.loss += loss
        state.expected_loss += expected[now]
        state.rounds += 1
        _prepare(game, keep)
