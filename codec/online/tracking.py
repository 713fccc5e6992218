"""Tracking the best expert: fixed share, against sequences of experts or routes with a few switches.

Over routes it takes the last-switch form of `switching`, since there are too many to keep a weight for each.
"""

import math
from collections.abc import Hashable

import numpy as np

from zerodelay.checks import whole_number
from zerodelay.errors import InputError
from zerodelay.generator import random_uniform
from zerodelay.jit import inline, kernel
from zerodelay.online.actions import Choice, Edges, Experts, Route, Routes
from zerodelay.online.checks import Floats, Integers
from zerodelay.online.game import FullInformation, Game, LossLearner, accepts, round_seed, score_round
from zerodelay.online.hedge import CONSTANT, constant_rate, hedge_bound, play_hedge
from zerodelay.online.pushing import EDGE, Records, add_losses, draw_path, forward_pass, push_weights
from zerodelay.online.switching import draw_start, log_sequences, share_mass, slots_needed, switch_rate

MAX_BYTES = 2**30

Copies = tuple[Records, Floats, Integers, Floats]
"""By slot, each copy of Hedge's edges, ln of its weight, its start and ln of its mass."""

Tuning = tuple[Copies, float, int]
"""The copies, fixed share's alpha, and pruning's lifespan."""


class _Tracker(LossLearner[Choice], FullInformation[Choice]):
    def _tune(self, horizon: int, switches: int, lifespan: int | None, rate: float | None) -> None:
        horizon = whole_number("horizon", horizon, 1)
        # The bound needs a share below 1, and of at most 1/2 under pruning.
        most = max(horizon - 2, 0) if lifespan is None else (horizon - 1) // 2
        switches = whole_number("switches, for this horizon,", switches, 0, most)
        self._share = switch_rate(switches, horizon)
        log_count = log_sequences(self._log_count, switches, horizon, lifespan)
        self._state["rate"] = rate = constant_rate(log_count, horizon, self._span, rate)
        self._bound = hedge_bound(log_count, rate, horizon, self._span)


class FixedShare(_Tracker[int]):
    """Hedge that keeps handing a little weight back to every expert (Herbster and Warmuth, 1998).

    Over n rounds it is within B sqrt(n A / 2) of the best sequence of experts with m switches,
    where B is the width of `loss_range` and A = (m + 1) ln N + m ln(e (n - 1) / m).
    """

    def __init__(
        self,
        n_experts: int,
        horizon: int,
        switches: int = 1,
        *,
        loss_range: tuple[float, float] = (0.0, 1.0),
        rate: float | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(Experts(n_experts), horizon, loss_range, seed)
        self._tune(horizon, switches, None, rate)
        self._begin()

    def _play(self, losses: Floats, paths: Integers, outcomes: Floats) -> bool:
        tuning = CONSTANT, self._log_count, self._span, self._share
        return play_hedge(self._game, tuning, losses, paths, outcomes)


class PathTracker(_Tracker[Route]):
    """Fixed share over all routes of a DAG, as a mixture of path forecasters started at different times.

    With `lifespan=None` it is exact, and round t costs t passes over the edges. An odd `lifespan`
    prunes that to (lifespan + 1) / 2 * log2 t passes, for a bound up to sqrt(log2 horizon) times larger.
    """

    def __init__(
        self,
        edges: Edges,
        source: Hashable,
        sink: Hashable,
        horizon: int,
        switches: int = 1,
        *,
        lifespan: int | None = 7,
        loss_range: tuple[float, float] = (0.0, 1.0),
        rate: float | None = None,
        seed: int = 0,
    ) -> None:
        if lifespan is not None and (lifespan := whole_number("lifespan", lifespan, 1)) % 2 == 0:
            raise InputError(f"lifespan must be odd, not {lifespan}")
        super().__init__(Routes(edges, source, sink), horizon, loss_range, seed)
        self._tune(horizon, switches, lifespan, rate)
        self._lifespan = lifespan or self._horizon + 1
        slots = slots_needed(self._horizon + 1, self._lifespan)
        if slots * self._edges.nbytes > MAX_BYTES:
            raise InputError(f"{slots} copies of the graph would take over 1 GiB: give a smaller lifespan")
        starts, log_masses = np.zeros(slots, np.int64), np.full(slots, -np.inf)
        starts[0], log_masses[0] = 1, 0.0
        self._copies = np.zeros((slots, len(self._edges)), EDGE), np.zeros(slots), starts, log_masses
        self._begin()

    def _play(self, losses: Floats, paths: Integers, outcomes: Floats) -> bool:
        used = slots_needed(self.rounds + len(losses) + 1, self._lifespan)
        graphs, log_weights, starts, log_masses = self._copies
        copies = graphs, log_weights, starts[:used], log_masses[:used]
        return _play(self._game, (copies, self._share, self._lifespan), losses, paths, outcomes)


@inline
def _open_and_mix(game: Game, copies: Copies, opened: int) -> None:
    (state,), nodes, edges, path = game
    graphs, log_weights, starts, log_masses = copies
    for position, edge in enumerate(edges):
        graphs[opened, position] = edge  # Its total is always 0.
        edge.probability = 0.0
    log_weights[opened] = push_weights(nodes, graphs[opened], state.rate)
    for slot, start in enumerate(starts):
        if start > 0:
            forward_pass(nodes, graphs[slot])
            mass = math.exp(log_masses[slot])
            for position, edge in enumerate(edges):
                edge.probability += mass * graphs[slot, position].probability
    seed = round_seed(state)
    draw_path(nodes, graphs[draw_start(log_masses, random_uniform(seed, len(path)))], seed, path)


@kernel
def _play(game: Game, tuning: Tuning, losses: Floats, paths: Integers, outcomes: Floats) -> bool:
    (state,), nodes, _, _ = game
    copies, share, lifespan = tuning
    graphs, log_weights, starts, log_masses = copies
    if not accepts(state, losses):
        return False
    if state.rounds == 0:
        _open_and_mix(game, copies, 0)
    for now in range(len(losses)):
        score_round(game, losses[now], paths[now], outcomes[now])
        for slot, start in enumerate(starts):
            if start > 0:
                add_losses(graphs[slot], losses[now])
                log_weight = push_weights(nodes, graphs[slot], state.rate)
                log_masses[slot] += log_weight - log_weights[slot]
                log_weights[slot] = log_weight
        opened = share_mass(starts, log_masses, state.rounds, share, lifespan)
        _open_and_mix(game, copies, opened)
    return True
