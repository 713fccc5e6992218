"""Hedge and AdaHedge, over experts or over the paths of a DAG."""

import math
from collections.abc import Hashable
from typing import Any

from zerodelay.errors import InputError
from zerodelay.jit import inline, kernel
from zerodelay.online import checks
from zerodelay.online.checks import HUGE, TINY, Floats, Integers
from zerodelay.online.learner import ENDLESS, KnowsRegret, LossLearner, admits, round_seed, settle
from zerodelay.online.options import Choice, Edges, Experts, Options, Route, Routes
from zerodelay.online.pushing import Records, add_losses, draw_path, push_weights, rebase, spread_chances
from zerodelay.online.rates import adaptive_rate, anytime_rate, hedge_bound, horizon_rate, mix_loss, widen_gap

CONSTANT, ANYTIME, ADAPTIVE = range(3)

Tuning = tuple[int, float, float]
"""One of the three schedules, ln of the number of paths, and the span of a path's loss."""


class _ExponentialWeights(LossLearner[Choice], KnowsRegret[Choice]):
    def __init__(
        self,
        options: Options[Choice],
        horizon: int | None,
        loss_range: tuple[float, float],
        rate: float | None,
        adaptive: bool,
        seed: int,
    ) -> None:
        super().__init__(options, horizon, loss_range, seed)
        if adaptive:
            if rate is not None:
                raise InputError("an adaptive learner sets its own rate")
        elif rate is not None:
            rate = checks.number("rate", rate, TINY, HUGE)
        elif horizon is not None:
            rate = horizon_rate(self._log_count, float(horizon), self._span)
        self._state["rate"] = rate or 0.0
        self._schedule = ADAPTIVE if adaptive else ANYTIME if rate is None else CONSTANT
        self._tuning = self._schedule, self._log_count, self._span
        self._begin()

    @property
    def rate(self) -> float:
        """This round's learning rate."""
        return float(self._state["rate"][0])

    @property
    def regret_bound(self) -> float:
        if self._schedule == ADAPTIVE:
            return 2 * float(self._state["gap"][0])
        if self._schedule == ANYTIME:
            return self._span * math.sqrt(self.rounds * self._log_count)
        rounds = self.rounds if self._horizon == ENDLESS else self._horizon
        return hedge_bound(self._log_count, self.rate, rounds, self._span)

    def _play(self, losses: Floats, paths: Integers, outcomes: Floats) -> bool:
        return _play(self._state, self._nodes, self._edges, self._path, self._tuning, losses, paths, outcomes)


class Hedge(_ExponentialWeights[int]):
    """Exponential weights over N experts whose losses lie in a range of width B.

    Regret after n rounds is at most B sqrt(n ln N / 2) if n is given as `horizon`, and
    B sqrt(n ln N) at every n if not. A `rate` of your own replaces the one behind those bounds.
    """

    def __init__(
        self,
        n_experts: int,
        horizon: int | None = None,
        *,
        loss_range: tuple[float, float] = (0.0, 1.0),
        rate: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(Experts(n_experts), horizon, loss_range, rate, False, seed)


class AdaHedge(_ExponentialWeights[int]):
    """Hedge that tunes its own rate (de Rooij, van Erven, Grünwald and Koolen, 2014).

    It needs neither a horizon nor a range, and scaling or shifting the losses changes nothing.
    """

    def __init__(self, n_experts: int, *, seed: int = 0) -> None:
        super().__init__(Experts(n_experts), None, (-HUGE, HUGE), None, True, seed)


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
        super().__init__(Routes(edges, source, sink), horizon, loss_range, rate, adaptive, seed)


@inline
def _prepare(state: Any, nodes: Records, edges: Records, path: Integers, tuning: Tuning) -> None:
    schedule, log_count, span = tuning
    if schedule == ANYTIME:
        state.rate = anytime_rate(log_count, state.rounds + 1, span)
    elif schedule == ADAPTIVE:
        state.rate = adaptive_rate(log_count, state.gap)
    state.log_weight = push_weights(nodes, edges, state.rate)
    spread_chances(nodes, edges)
    draw_path(nodes, edges, round_seed(state), path)


@kernel
def _play(
    states: Records,
    nodes: Records,
    edges: Records,
    path: Integers,
    tuning: Tuning,
    losses: Floats,
    paths: Integers,
    outcomes: Floats,
) -> bool:
    state = states[0]
    if not admits(state, losses):
        return False
    if state.rounds == 0:
        _prepare(state, nodes, edges, path, tuning)
    for now in range(len(losses)):
        settle(state, edges, path, losses[now], paths[now], outcomes[now])
        add_losses(edges, losses[now])
        least = rebase(nodes, edges)
        state.best_loss += least
        if tuning[0] == ADAPTIVE:
            mix = least
            if state.rate > 0:
                mix += mix_loss(state.log_weight, push_weights(nodes, edges, state.rate), state.rate)
            state.gap = widen_gap(state.gap, outcomes[now, 1], mix)
        _prepare(state, nodes, edges, path, tuning)
    return True
