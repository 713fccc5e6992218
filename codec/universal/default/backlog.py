"""Learning that is put off, and done a step at a time over the calls before its result is needed.

The jobs run in order and hold their own inputs, so no result depends on when a step is taken.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from zerodelay.universal.default.grid_hedge import Limits, TwoGridLearner
from zerodelay.universal.default.histogram import Batch
from zerodelay.universal.default.tracker import Tracker
from zerodelay.universal.random_stream import RandomStream

Learner = TwoGridLearner | Tracker


class Job(NamedTuple):
    run: Callable[[], None]
    is_round: bool  # it uses all of the learner's draws, and not only its quantizer


class Backlog:
    """A channel's learner, and the jobs that wait for it. Work is counted in draws."""

    learner: Learner  # made from the first round

    def __init__(self, kind: type[Learner], limits: Limits, seed: np.uint64, phase: float) -> None:
        """`phase`, between 0 and 1, staggers this channel's steps against the others'."""
        self._kind, self._limits, self._random, self._phase = kind, limits, RandomStream(seed), phase
        self._jobs: deque[Job] = deque()
        self.started, self.learner_loss = False, 0.0
        self._next_step = self._interval = math.inf  # in samples

    def add_round(self, batch: Batch, changed: bool, settling: bool) -> None:
        self._jobs.append(Job(partial(self._learn, batch, changed, settling), is_round=True))

    def add(self, job: Callable[[], None]) -> None:
        self._jobs.append(Job(job, is_round=False))

    def pace(self, start: int, end: int, more_rounds: int = 0) -> None:
        """Space out what waits, this many more rounds, and a last one whose quantizer is needed at `end`."""
        rounds, kind = more_rounds + sum(job.is_round for job in self._jobs), self._kind
        work = self._pending + rounds * kind.round_draws + (rounds + 1) * kind.round_cost + 2
        self._interval = max(end - start, 1) / work
        self._next_step = start + self._phase * self._interval

    def keep_up(self, clock: int) -> None:
        """Take the steps that have fallen due."""
        while self._next_step <= clock:
            self._next_step += self._interval * self._step()

    def catch_up(self) -> Learner:
        """Run every job, and return the learner."""
        while self._jobs:
            self._jobs.popleft().run()
        return self.learner

    @property
    def _pending(self) -> int:
        return self.learner.pending if self.started else 0

    def _step(self) -> float:
        """Make a draw that the next job needs, or else run it. Return the cost: infinite if all is done."""
        needs_all = not self._jobs or self._jobs[0].is_round
        if self._pending and (needs_all or not self.learner.ready):
            return self.learner.work()
        if not self._jobs:
            return math.inf
        job = self._jobs.popleft()
        job.run()
        return job.is_round * self._kind.round_cost

    def _learn(self, batch: Batch, changed: bool, settling: bool) -> None:
        if self.started:
            self.learner_loss += self.learner.end_round(batch, changed, settling)
        else:
            self.learner, self.started = self._kind(self._limits, batch, self._random), True
