"""The repeated game of prediction with expert advice (Cesa-Bianchi and Lugosi, 2006): choose, then lose.

A learner is always ready for its next round: its probabilities are set and its draw is made.
Each has one kernel, which plays any number of rounds, so `update` and `run` agree bit for bit.
Kernels release the GIL, so all that reads or changes a learner's state holds its lock.
"""

from abc import ABC, abstractmethod
from copy import deepcopy
from threading import RLock
from typing import Any, Generic, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from zerodelay.checks import whole_number
from zerodelay.errors import InputError
from zerodelay.generator import random_bits
from zerodelay.jit import inline
from zerodelay.online import checks
from zerodelay.online.actions import Actions, Choice
from zerodelay.online.checks import Floats, Integers
from zerodelay.online.pushing import Records

STATE = np.dtype(
    [
        ("seed", "u8"),
        ("rounds", "i8"),
        ("horizon", "i8"),  # or 0 for none
        ("low", "f8"),  # the range of one loss
        ("high", "f8"),
        ("loss", "f8"),  # these three are sums over the rounds
        ("expected_loss", "f8"),
        ("best_loss", "f8"),
        ("rate", "f8"),
        ("log_weight", "f8"),  # of all paths, at that rate
        ("gap", "f8"),  # AdaHedge's mixability gap
    ],
    align=True,
)

Game = tuple[Records, Records, Records, Integers]
"""What every kernel works on: one `STATE`, the nodes, the edges, and the path drawn for this round."""


class Run(NamedTuple):
    """What happened in each round."""

    choices: Integers
    """The expert, arm or yes/no prediction; for routes, a row of edges padded with -1."""
    losses: Floats
    """The loss of that choice."""
    expected_losses: Floats
    """The loss averaged over the draw."""


class Learner(ABC, Generic[Choice]):
    """Probabilities over some actions, and a draw from them."""

    _bound: float  # where the horizon decides it

    def __init__(
        self, actions: Actions[Choice], horizon: int | None, loss_range: tuple[float, float], seed: int
    ) -> None:
        self._actions, self._edges, self._log_count = actions, actions.edges, actions.log_count
        self._horizon = 0 if horizon is None else whole_number("horizon", horizon, 1)
        self._low, self._high = low, high = checks.interval("loss_range", loss_range)
        self._state = np.zeros(1, STATE)
        self._state["seed"] = whole_number("seed", seed, 0, 2**64 - 1)
        self._state[["horizon", "low", "high"]] = self._horizon, low, high
        # The links that pad a short route lose 0, which may lie outside the range.
        self._link_range = (min(low, 0.0), max(high, 0.0)) if actions.links.max() > 1 else (low, high)
        self._span = actions.depth * (self._link_range[1] - self._link_range[0])
        self._path = np.zeros(actions.depth, np.int64)
        self._game = self._state, actions.nodes, actions.edges, self._path
        self._lock = RLock()

    def __getstate__(self) -> dict[str, Any]:
        """A snapshot between calls, which shares nothing with this learner even in a shallow copy."""
        with self._lock:
            return deepcopy(vars(self) | {"_lock": None})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=RLock())

    def _read(self, field: str) -> float:
        with self._lock:
            return float(self._state[field][0])

    @property
    def probabilities(self) -> Floats:
        """For each expert, arm or edge, the probability that this round's draw uses it."""
        probabilities = np.zeros(self._actions.size)
        with self._lock:
            probabilities[self._edges["number"]] = self._edges["probability"]
        return probabilities

    def draw(self) -> Choice:
        """This round's choice. It depends only on the seed and the past, so asking twice changes nothing."""
        with self._lock:
            return self._actions.name(self._path)

    @property
    def rounds(self) -> int:
        """The number of rounds played."""
        return int(self._read("rounds"))

    @property
    def loss(self) -> float:
        """The total loss of the choices made."""
        return self._read("loss")

    @property
    def regret_bound(self) -> float:
        """The most regret that any losses can cause: by the horizon if there is one, or else by now.

        A tracker's is against sequences that switch. A bandit's is on `loss`, with probability 1 - delta.
        """
        return self._bound


class LossLearner(Learner[Choice]):
    """A learner that is told losses."""

    @abstractmethod
    def _play(self, losses: Floats, paths: Integers, outcomes: Floats) -> bool:
        """Call the kernel. It returns False, with nothing changed, unless it `accepts` the losses."""

    def _begin(self) -> None:
        """Get ready for the first round, by playing none."""
        self._scratch = np.empty((1, self._actions.depth), np.int64), np.empty((1, 2))
        self._play(np.empty((0, self._actions.size)), *self._scratch)

    def update(self, losses: ArrayLike) -> None:
        """End the round, with one loss for each expert or edge."""
        row = checks.floats("losses", losses, (self._actions.size,))
        with self._lock:
            if not self._play(row[None], *self._scratch):
                self._refuse(row)

    def run(self, losses: ArrayLike) -> Run:
        """Play a round for each row of losses, in one compiled call. A bandit reads only what it chose."""
        matrix = checks.floats("losses", losses)
        if matrix.shape[1:] != (self._actions.size,):
            raise InputError(f"losses must have shape (rounds, {self._actions.size}), not {matrix.shape}")
        paths, outcomes = np.empty((len(matrix), self._actions.depth), np.int64), np.empty((len(matrix), 2))
        with self._lock:
            if not self._play(matrix, paths, outcomes):
                self._refuse(matrix)
        return Run(self._actions.name_all(paths), *outcomes.T)

    def _refuse(self, losses: Floats) -> NoReturn:
        checks.within("losses", losses, self._low, self._high)
        raise InputError(f"this would pass the horizon of {self._horizon} rounds: {self.rounds} are played")


class FullInformation(Learner[Choice]):
    """A learner that sees every loss, and so knows what it expected to lose."""

    @property
    def expected_loss(self) -> float:
        """The total loss, averaged over the draws."""
        return self._read("expected_loss")


class KnowsRegret(FullInformation[Choice]):
    """A learner that competes with the best fixed choice."""

    @property
    def best_loss(self) -> float:
        """The total loss of the best expert or route in hindsight."""
        return self._read("best_loss")

    @property
    def regret(self) -> float:
        """The expected loss less the best loss."""
        with self._lock:
            return self.expected_loss - self.best_loss


@inline
def accepts(state: Any, losses: Floats) -> bool:
    """Whether the losses are in range and within the horizon. In Python this costs more than a round."""
    inside = bool(state.horizon == 0 or state.rounds + len(losses) <= state.horizon)
    for loss in losses.flat:
        inside &= (loss >= state.low) & (loss <= state.high)
    return inside


@inline
def round_seed(state: Any) -> np.uint64:
    return random_bits(state.seed, state.rounds)


@inline
def score_round(game: Game, losses: Floats, played: Integers, outcome: Floats) -> None:
    """Count a round. `played` gets the path, and `outcome` its loss and the expected loss."""
    (state,), _, edges, path = game
    loss = expected = 0.0
    for step, position in enumerate(path):
        played[step] = position
        if position >= 0:
            loss += losses[edges[position].number]
    for edge in edges:
        expected += edge.probability * losses[edge.number]
    outcome[0], outcome[1] = loss, expected
    state.loss += loss
    state.expected_loss += expected
    state.rounds += 1
