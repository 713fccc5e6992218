"""The default tracking learner: fixed share over universal learners that start afresh each round."""

import numpy as np

from zerodelay.coder import Samples
from zerodelay.universal.choice import AdaHedge, Dice, FixedShare
from zerodelay.universal.learner import Learner, Quantizer, Setting
from zerodelay.universal.summary import Batch

LIFESPAN = 3
RATES = 16.0 ** np.arange(-3, 21)  # for a range of 1: from the worst case's rate to the finest source's


class Tracker:
    """No one rate suits fixed share at every scale, so a copy runs at each of `RATES`.

    AdaHedge chooses among the copies and a learner that never restarts, which is number 0 in the laws
    over learners. The draw is kept from round to round as far as those laws allow.
    """

    wait = 0  # every round counts

    def __init__(self, setting: Setting, batch: Batch, dice: Dice) -> None:
        self._setting, self._dice = setting, dice
        self._rates = RATES[:, None] / (setting.high - setting.low) ** 2
        self._shares, self._choice = FixedShare(len(RATES), LIFESPAN), AdaHedge(len(RATES) + 1)
        self._learners = {0: Learner(setting, batch, dice), 1: self._start(batch)}
        self.law = self._mixture()
        self._losses = np.zeros(len(self.law))
        self._drawn = dice.pick(self.law)

    def _start(self, batch: Batch) -> Learner:
        return Learner(self._setting, batch, self._dice, growth=1.0)

    def _mixture(self) -> Samples:
        return np.concatenate((self._choice.shares[:1], self._choice.shares[1:] @ self._shares.masses))

    @property
    def quantizer(self) -> Quantizer:
        return self._learners[self._drawn].quantizer

    @property
    def hull(self) -> tuple[float, float]:
        """The likeliest learner's: alarms end rounds, which must not depend on the draw."""
        return self._learners[int(self.law.argmax())].hull

    def observe(self, batch: Batch) -> None:
        for number, learner in self._learners.items():
            self._losses[number] += learner.observe(batch)

    def end_round(self, batch: Batch, urgent: bool) -> None:
        """Reweigh the learners, and start a new one from the round's last batch."""
        losses, shares = self._losses, self._shares
        self._choice.update(np.concatenate((losses[:1], shares.masses @ losses[1:])), losses[self._drawn])
        opened = 1 + shares.update(-self._rates * losses[1:], 1 / (shares.round + 1))
        kept = [0, *(slot + 1 for slot in shares.live if slot + 1 != opened)]
        self._learners = {number: self._learners[number] for number in kept}
        for learner in self._learners.values():
            learner.end_round(batch, urgent)
        self._learners[opened] = self._start(batch)
        law = self._mixture()
        before = np.concatenate((self.law, np.zeros(len(law) - len(self.law))))
        self._drawn = self._dice.follow(self._drawn, before, law)
        self.law, self._losses = law, np.zeros(len(law))

    def allowance(self) -> float:
        """A bound on the loss of the ended rounds beyond the best fixed quantizer's."""
        return self._choice.allowance + self._learners[0].allowance()
