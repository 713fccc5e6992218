"""Hedge (Freund and Schapire, 1997) and AdaHedge, over experts or over the paths of a DAG.

Weights are recomputed from the cumulative losses in every round, since the bounds for a falling rate need it.
`log_experts` is ln N for N experts. A rate of 0 gives every expert the same weight.
"""

import math
from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from zerodelay.checks import number
from zerodelay.errors import InputError
from zerodelay.jit import inline, kernel
from zerodelay.online import checks
from zerodelay.online.actions import Choice, Edges, Experts, Route, Routes
from zerodelay.online.checks import HUGE, TINY, Floats, Integers
from zerodelay.online.game import Game, KnowsRegret, LossLearner, accepts, round_seed, score_round
from zerodelay.online.pushing import add_losses, draw_path, forward_pass, push_weights, rebase

CONSTANT, ANYTIME, ADAPTIVE = range(3)
"""The rate's schedules. `ANYTIME` needs no horizon: regret <= B sqrt(n ln N) at every n."""

Tuning = tuple[int, float, float, float]
"""The rate's schedule, what stands for ln N in it, the span of a path's loss, and fixed share's alpha."""


def constant_rate(log_experts: float, horizon: float, loss_range: float, given: float | None = None) -> float:
    """The caller's rate, or else the best for n rounds of losses that span B: regret <= B sqrt(n ln N/2)."""
    if given is not None:
        return number("rate", given, TINY, HUGE)
    return math.sqrt(8 * log_experts / horizon) / loss_range


def hedge_bound(log_experts: float, rate: float, rounds: float, loss_range: float) -> float:
    """The most regret that Hedge can have after this many rounds at a constant rate."""
    return log_experts / rate + rate * loss_range * rounds * loss_range / 8 if log_experts else 0.0


@kernel
def adaptive_rate(log_experts: float, gap: float) -> float:
    """AdaHedge's rate: regret <= 2 gap. While the gap is 0 the experts are tied, and so is the rate."""
    return log_experts / max(gap, 1e-150) if gap > 0 else 0.0  # The floor keeps rate * loss finite.


class _ExponentialWeights(LossLearner[Choice], KnowsRegret[Choice]):
    def _tune(self, rate: float | None, adaptive: bool = False, rate_scale: float = 1.0) -> None:
        if adaptive and rate is not None:
            raise InputError("an adaptive learner sets its own rate")
        self._schedule = ADAPTIVE if adaptive else CONSTANT if rate is not None or self._horizon else ANYTIME
        if self._schedule == CONSTANT:
            self._state["rate"] = constant_rate(self._log_count, self._horizon, self._span, rate)
        self._tuning = self._schedule, rate_scale * self._log_count, self._span, 0.0
        self._begin()

    @property
    def rate(self) -> float:
        """This round's learning rate."""
        return self._read("rate")

    @property
    def regret_bound(self) -> float:
        if self._schedule == ADAPTIVE:
            return 2 * self._read("gap")
        if self._schedule == ANYTIME:
            return self._span * math.sqrt(self.rounds * self._log_count)
        return hedge_bound(self._log_count, self.rate, self._horizon or self.rounds, self._span)

    def _play(self, losses: Floats, paths: Integers, outcomes: Floats) -> bool:
        return play_hedge(self._game, self._tuning, losses, paths, outcomes)


class Hedge(_ExponentialWeights[int]):
    """Exponential weights over N experts whose losses lie in a range of width B.

    Regret after n rounds is at most B sqrt(n ln N / 2) if n is given as `horizon`, and
    B sqrt(n ln N) at every n if not. A `rate` of your own replaces the one behind those bounds.

    A `prior` gives each expert a positive starting weight, and leaves the rate as it is. If expert i has
    the part p of their sum, the bound against it moves by ln(1 / (N p)) / rate.
    """

    def __init__(
        self,
        n_experts: int,
        horizon: int | None = None,
        *,
        loss_range: tuple[float, float] = (0.0, 1.0),
        rate: float | None = None,
        prior: ArrayLike | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(Experts(n_experts), horizon, loss_range, seed)
        if prior is not None:
            weights = checks.within("prior", checks.floats("prior", prior, self._edges.shape), TINY, HUGE)
            self._edges["log_prior"] = np.log(weights / weights.mean())
        self._tune(rate)

    @property
    def regret_bound(self) -> float:
        """The most regret against any expert, and so against the one with the least prior."""
        penalty = -float(self._edges["log_prior"].min())
        with self._lock:
            return super().regret_bound + (penalty / self.rate if penalty else 0.0)


class AdaHedge(_ExponentialWeights[int]):
    """Hedge that tunes its own rate (de Rooij, van Erven, Grünwald and Koolen, 2014).

    It needs neither a horizon nor a range, and scaling or shifting the losses changes nothing.
    `rate_scale`, from 1, multiplies its rate. `regret_bound` still holds, but may grow faster.
    """

    def __init__(self, n_experts: int, *, rate_scale: float = 1.0, seed: int = 0) -> None:
        super().__init__(Experts(n_experts), None, (-HUGE, HUGE), seed)
        self._tune(None, adaptive=True, rate_scale=number("rate_scale", rate_scale, 1, 1e6))


class PathForecaster(_ExponentialWeights[Route]):
    """Hedge over all routes from `source` to `sink` in a DAG, in time linear in its edges.

    Losses are given for edges, in the order of `edges`, and a route loses their sum. The bounds
    are Hedge's, times the most edges on a route. With `adaptive`, it is AdaHedge and needs no range.
    """

    def __init__(
        self,
        edges: Edges,
        source: Hashable,
        sink: Hashable,
        horizon: int | None = None,
        *,
        loss_range: tuple[float, float] | None = None,
        rate: float | None = None,
        adaptive: bool = False,
        seed: int = 0,
    ) -> None:
        if loss_range is None:
            loss_range = (-HUGE, HUGE) if adaptive else (0.0, 1.0)
        super().__init__(Routes(edges, source, sink), horizon, loss_range, seed)
        self._tune(rate, adaptive)


@inline
def _prepare(game: Game, tuning: Tuning) -> None:
    (state,), nodes, edges, path = game
    schedule, log_count, span, share = tuning
    if schedule == ANYTIME:
        state.rate = 2 * math.sqrt(log_count / (state.rounds + 1)) / span
    elif schedule == ADAPTIVE:
        state.rate = adaptive_rate(log_count, state.gap)
    state.log_weight = push_weights(nodes, edges, state.rate)
    if share > 0:  # Otherwise the totals stand, and a weight too small for a float can recover.
        for edge in edges:
            edge.transition = share / len(edges) + (1 - share) * edge.transition
            edge.total = -math.log(edge.transition) / state.rate
    forward_pass(nodes, edges)
    draw_path(nodes, edges, round_seed(state), path)


@kernel
def play_hedge(game: Game, tuning: Tuning, losses: Floats, paths: Integers, outcomes: Floats) -> bool:
    """See `LossLearner._play`. With a share, which only experts may have, this is fixed share."""
    (state,), nodes, edges, _ = game
    if not accepts(state, losses):
        return False
    if state.rounds == 0:
        _prepare(game, tuning)
    for now in range(len(losses)):
        score_round(game, losses[now], paths[now], outcomes[now])
        add_losses(edges, losses[now])
        least = rebase(nodes, edges)
        state.best_loss += least
        if tuning[0] == ADAPTIVE:
            mix = least  # the mix loss, which is the round's least loss while the experts are tied
            if state.rate > 0:
                mix += (state.log_weight - push_weights(nodes, edges, state.rate)) / state.rate
            state.gap += max(0.0, outcomes[now, 1] - mix)
        _prepare(game, tuning)
    return True
