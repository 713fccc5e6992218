"""The default tracking learner: fixed share over universal learners that start afresh each round."""

import numpy as np

from zerodelay.core.mode import Samples
from zerodelay.universal.choice import AdaHedge, Dice, FixedShare
from zerodelay.universal.learner import Learner, Quantizer, Setting
from zerodelay.universal.summary import Batch

LIFESPAN = 3
RATES = 16.0 ** np.arange(-6, 21)  # for a range of 1: from the worst case's rate to the finest source's


class Tracker:
    """No one rate suits fixed share at every scale, so a copy runs at each of `RATES`.

    AdaHedge chooses among the copies and a learner that never restarts, which is number 0 in the laws
    over learners. The draw is kept from round to round as far as those laws allow.
    """

    wait = 0  # every round counts

    def __init__(self, setting: Setting, batch: Batch, dice: Dice) -> None:
        self._setting, self._dice = setting, dice
        self._rates = RATES[:, None] / (setting.high - setting.low) ** 2
        self.shares, self._choice = FixedShare(len(RATES), LIFESPAN), AdaHedge(len(RATES) + 1)
        self.learners = {0: Learner(setting, batch, dice), 1: self._start(batch)}
        self._handicap = 0.0
        self.law = self._mixture()
        self._drawn = dice.pick(self.law)

    def _start(self, batch: Batch) -> Learner:
        return Learner(self._setting, batch, self._dice, growth=3.0)

    def _mixture(self) -> Samples:
        return np.concatenate((self._choice.shares[:1], self._choice.shares[1:] @ self.shares.masses))

    @property
    def quantizer(self) -> Quantizer:
        return self.learners[self._drawn].quantizer

    @property
    def hull(self) -> tuple[float, float]:
        """The likeliest learner's: alarms end rounds, which must not depend on the draw."""
        return self.learners[int(self.law.argmax())].hull

    def end_round(self, batch: Batch, alarm: bool, settling: bool) -> float:
        """Reweigh the learners, start a new one from these samples, and return the drawn one's loss."""
        losses, shares = np.zeros(len(self.law)), self.shares
        for number, learner in self.learners.items():
            losses[number] = learner.end_round(batch, alarm, settling and number == 0)
        scores, loss = np.concatenate((losses[:1], shares.masses @ losses[1:])), losses[self._drawn]
        if settling:
            # Every copy loses heavily after a jump, which would only blunt the choice. But the jump
            # counts against learner 0: it will waste code points on where the signal was.
            handicap = self.law[0] * losses[0] / len(batch.samples)
            scores, loss = np.zeros(len(scores)), losses[0]
            scores[0], self._handicap = handicap, self._handicap + handicap
        self._choice.update(scores, scores[0] * (self._drawn == 0) if settling else loss)
        opened = shares.update(-self._rates * losses[1:], 1 / (shares.round + 1))
        self.learners[1 + opened] = self._start(Batch.of(batch.samples[-1:]) if alarm else batch)
        self.learners = {1 + slot: self.learners[1 + slot] for slot in (-1, *shares.live)}
        before, self.law = self.law, self._mixture()
        before = np.concatenate((before, np.zeros(len(self.law) - len(before))))
        self._drawn = self._dice.follow(self._drawn, before, self.law)
        return float(loss)

    def allowance(self) -> float:
        """A bound on the loss of the ended rounds beyond the best fixed quantizer's."""
        return self._choice.allowance + self._handicap + self.learners[0].allowance()
