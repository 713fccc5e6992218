"""The tracking mode's learner: pruned fixed share (György, Linder and Lugosi, 2012).

Its experts are universal learners that start afresh each round, so each has a grid of its own.
"""

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.online.switching import StartWeights
from zerodelay.universal.default.grid_hedge import Limits, Quantizer, Selector, TwoGridLearner
from zerodelay.universal.default.histogram import Batch
from zerodelay.universal.random_stream import RandomStream

LIFESPAN = 3
RATES = 16.0 ** np.arange(-6, 21)  # for a range of 1: from the worst case's rate to the finest source's


class Tracker:
    """No one rate suits fixed share at every scale, so a copy runs at each of `RATES`.

    AdaHedge chooses among the copies and a learner that never restarts, which is learner 0.
    Maximal coupling keeps the draw from round to round as far as `distribution` allows.
    """

    wait = 0  # every round counts
    round_cost, round_draws = 0.5, 7

    def __init__(self, limits: Limits, batch: Batch, random: RandomStream) -> None:
        self._limits, self._random = limits, random
        self._rates = RATES[:, None] / (limits.high - limits.low) ** 2
        self.starts, self._selector = StartWeights(len(RATES), LIFESPAN), Selector(len(RATES) + 1)
        self.learners = {0: TwoGridLearner(limits, batch, random), 1: self._start(batch)}
        self._penalties = 0.0
        self.distribution = self._mixture()
        self._drawn = random.choose(self.distribution)

    def _start(self, batch: Batch) -> TwoGridLearner:
        return TwoGridLearner(self._limits, batch, self._random, growth=3.0)

    def _mixture(self) -> Samples:
        probabilities = self._selector.probabilities
        return np.concatenate((probabilities[:1], probabilities[1:] @ self.starts.masses))

    @property
    def quantizer(self) -> Quantizer:
        return self.learners[self._drawn].quantizer

    @property
    def support(self) -> tuple[float, float]:
        """The likeliest learner's: changes end rounds, which must not depend on the draw."""
        return self.learners[int(self.distribution.argmax())].support

    @property
    def ready(self) -> bool:
        """Whether `quantizer` has been drawn."""
        return self.learners[self._drawn].ready

    @property
    def pending(self) -> int:
        """The draws that the learners have still to make."""
        return sum(learner.pending for learner in self.learners.values())

    def work(self) -> float:
        """Make one of them, for `quantizer` first."""
        learners = self.learners.values() if self.ready else [self.learners[self._drawn]]
        return next(learner for learner in learners if learner.pending).work()

    def end_round(self, batch: Batch, changed: bool, settling: bool) -> float:
        """Reweigh the learners, start a new one from these samples, and return the drawn one's loss."""
        losses, starts = np.zeros(len(self.distribution)), self.starts
        for number, learner in self.learners.items():
            losses[number] = learner.end_round(batch, changed, settling and number == 0)
        scores, loss = np.concatenate((losses[:1], starts.masses @ losses[1:])), losses[self._drawn]
        if settling:
            # Every copy loses heavily after a jump, which would only slow the selector. But the jump
            # counts against learner 0: it will waste code points on where the signal was.
            penalty = self.distribution[0] * losses[0] / len(batch.samples)
            scores, loss = np.zeros(len(scores)), losses[0]
            scores[0], self._penalties = penalty, self._penalties + penalty
        self._selector.end_round(scores, scores[0] * (self._drawn == 0) if settling else loss)
        opened = starts.update(-self._rates * losses[1:], 1 / (starts.round + 1))
        self.learners[1 + opened] = self._start(Batch.of(batch.samples[-1:]) if changed else batch)
        self.learners = {1 + slot: self.learners[1 + slot] for slot in (-1, *starts.live)}
        before, self.distribution = self.distribution, self._mixture()
        before = np.concatenate((before, np.zeros(len(self.distribution) - len(before))))
        self._drawn = self._random.couple(self._drawn, before, self.distribution)
        return float(loss)

    def regret_bound(self) -> float:
        """A bound on the loss of the ended rounds beyond the best fixed quantizer's."""
        return self._selector.regret_bound + self._penalties + self.learners[0].regret_bound()
