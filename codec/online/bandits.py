"""Adversarial bandits: Exp3.P, and its extension to routes. They see only the losses of what they chose.

Exp3.P is the router on N parallel edges, with constants of its own. An edge's total is minus
its estimated gain, and its gain is how far its loss stayed below the highest possible.
"""

import math
from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from zerodelay.checks import whole_number
from zerodelay.errors import InputError
from zerodelay.generator import random_uniform
from zerodelay.jit import inline, kernel
from zerodelay.online import checks
from zerodelay.online.actions import Choice, Edges, Experts, Route, Routes
from zerodelay.online.checks import Floats, Integers
from zerodelay.online.game import Game, LossLearner, accepts, round_seed, score_round
from zerodelay.online.pushing import Records, draw_path, forward_pass, push_weights, rebase

Exploration = tuple[float, Integers, Floats]
"""The probability of exploring, the paths that cover all edges, and the share of those that use each edge."""

Gains = tuple[float, float, float, Integers]
"""The bonus that every link gets, the lowest and highest loss of a link, and the links in each edge."""

Tuning = tuple[Exploration, Gains]


class _Bandit(LossLearner[Choice]):
    def _tune(
        self, cover: Integers, shortest: float, rate: float, explore: float, bonus: float, bound: float
    ) -> None:
        if self._horizon < shortest:
            raise InputError(
                f"the bound needs a horizon of at least {math.ceil(shortest)}, not {self._horizon}"
            )
        self._state["rate"] = rate
        self._exploration = explore, cover, np.bincount(cover[cover >= 0]) / len(cover)
        self._gains = bonus, *self._link_range, self._actions.links
        self._bound = bound * self._span / self._actions.depth
        self._seen = np.full((1, self._actions.size), self._low)
        self._begin()

    def _update_seen(self, where: int | list[int], losses: Floats) -> None:
        self._seen[0, where] = losses
        if not self._play(self._seen, *self._scratch):
            self._seen[0, where] = self._low
            self._refuse(losses)

    def _play(self, losses: Floats, paths: Integers, outcomes: Floats) -> bool:
        return _play(self._game, (self._exploration, self._gains), losses, paths, outcomes)


class Exp3P(_Bandit[int]):
    """Exp3.P (Auer, Cesa-Bianchi, Freund and Schapire, 2002), for N arms and n rounds.

    With probability 1 - delta its regret is at most 5.5 sqrt(n N ln(N / delta)) + ln(N) / 2,
    times the width of `loss_range`, even if the losses depend on its past draws.
    """

    def __init__(
        self,
        n_arms: int,
        horizon: int,
        *,
        delta: float = 0.05,
        loss_range: tuple[float, float] = (0.0, 1.0),
        seed: int = 0,
    ) -> None:
        super().__init__(Experts(n_arms, "n_arms"), whole_number("horizon", horizon, 1), loss_range, seed)
        arms, rounds = self._actions.size, self._horizon
        log_confidence = math.log(arms / checks.fraction("delta", delta))
        bonus = math.sqrt(log_confidence / (rounds * arms))
        explore = 4 * arms * bonus / (3 + bonus)
        self._tune(
            cover=np.arange(arms).reshape(arms, 1),
            shortest=8 * arms * log_confidence,
            rate=explore / (2 * arms),
            explore=explore,
            bonus=bonus,
            bound=5.5 * math.sqrt(rounds * arms * log_confidence) + self._log_count / 2,
        )

    def update(self, losses: ArrayLike) -> None:
        """End the round, with the loss of the arm that `draw` gave: one number."""
        loss = checks.floats("losses", losses)
        if loss.size != 1:
            raise InputError(f"a bandit takes one loss, that of the drawn arm, not {loss.size}")
        with self._lock:
            self._update_seen(self._path.item(), loss.reshape(()))


class BanditRouter(_Bandit[Route]):
    """Routing that sees the loss of each edge that it used (György, Linder, Lugosi and Ottucsák, 2007).

    Routes may differ in length. The bound holds with probability 1 - delta, and grows with the
    square root of the horizon and only polynomially with the graph.
    """

    def __init__(
        self,
        edges: Edges,
        source: Hashable,
        sink: Hashable,
        horizon: int,
        *,
        delta: float = 0.05,
        loss_range: tuple[float, float] = (0.0, 1.0),
        seed: int = 0,
    ) -> None:
        routes = Routes(edges, source, sink)
        super().__init__(routes, whole_number("horizon", horizon, 1), loss_range, seed)
        rounds, depth, links = self._horizon, routes.depth, int(routes.links.sum())
        log_confidence = math.log(links / checks.fraction("delta", delta))
        cover = _cover(routes)
        rate = math.sqrt(self._log_count / (4 * rounds * depth**2 * len(cover)))
        self._tune(
            cover=cover,
            shortest=max(depth / links * log_confidence, 4 * len(cover) * self._log_count),
            rate=rate,
            explore=2 * rate * depth * len(cover),
            bonus=math.sqrt(depth * log_confidence / (rounds * links)),
            bound=4 * depth * math.sqrt(rounds * len(cover) * self._log_count)
            + 2 * math.sqrt(rounds * depth * links * log_confidence),
        )

    def update(self, losses: ArrayLike) -> None:
        """End the round, with the loss of each edge of the route that `draw` gave, in that order."""
        with self._lock:
            used = self.draw().edges
            self._update_seen(used, checks.floats("the drawn route's losses", losses, (len(used),)))


def _cover(routes: Routes) -> Integers:
    """Paths that use every edge. Few give a better bound, so each takes all the new edges it can."""
    edges, uncovered, cover = routes.edges.copy(), np.ones(len(routes.edges)), []
    while uncovered.any():
        edges["total"], path = -uncovered, np.empty(routes.depth, np.int64)
        _shortest_path(routes.nodes, edges, path)
        uncovered[path[path >= 0]] = 0
        cover.append(path)
    return np.array(cover)


@kernel
def _shortest_path(nodes: Records, edges: Records, path: Integers) -> None:
    rebase(nodes, edges)
    for edge in edges:
        edge.transition = edge.total == 0
    draw_path(nodes, edges, np.uint64(0), path)


@inline
def _prepare(game: Game, exploration: Exploration) -> None:
    (state,), nodes, edges, path = game
    explore, cover, covering = exploration
    push_weights(nodes, edges, state.rate)
    forward_pass(nodes, edges)
    for position, edge in enumerate(edges):
        edge.probability = (1 - explore) * edge.probability + explore * covering[position]
    seed = round_seed(state)
    if random_uniform(seed, len(path)) < explore:
        for step, position in enumerate(cover[int(random_uniform(seed, 0) * len(cover))]):
            path[step] = position
    else:
        draw_path(nodes, edges, seed, path)


@inline
def _estimate_gains(edges: Records, path: Integers, losses: Floats, gains: Gains) -> None:
    bonus, low, high, links = gains
    for position, edge in enumerate(edges):
        edge.total -= links[position] * bonus / edge.probability
    for position in path:
        if position >= 0:
            edge = edges[position]
            edge.total -= (links[position] * high - losses[edge.number]) / (high - low) / edge.probability


@kernel
def _play(game: Game, tuning: Tuning, losses: Floats, paths: Integers, outcomes: Floats) -> bool:
    (state,), _, edges, path = game
    exploration, gains = tuning
    if not accepts(state, losses):
        return False
    if state.rounds == 0:
        _prepare(game, exploration)
    for now in range(len(losses)):
        score_round(game, losses[now], paths[now], outcomes[now])
        _estimate_gains(edges, path, losses[now], gains)
        _prepare(game, exploration)
    return True
