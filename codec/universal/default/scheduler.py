"""When the default encoder learns, and when it sends a new codebook. An encoder may tune all of this.

Switching follows the rent-or-buy rule: keep the old codebook until it has lost what a message would.
A cumulative sum of squared distances outside the learner's support detects a change in the signal.
"""

import math
from functools import partial

import numpy as np

from zerodelay.bitstream.universal_model import MAX_PERIOD
from zerodelay.core.mode import Samples
from zerodelay.universal.codebook import POINTS, codebook, squared_error
from zerodelay.universal.default import states
from zerodelay.universal.default.backlog import Backlog
from zerodelay.universal.default.decoder import Record, first_period, message_bits
from zerodelay.universal.default.grid_hedge import Limits, Quantizer
from zerodelay.universal.default.histogram import Batch

FIRST_ROUND = 16  # samples, at the start and after a change
MAX_SETTLING = 2048
MIN_LEAD = 64  # samples from a round's end to its review: fewer would seldom reach another call
AGE_PER_LEAD = 8  # a review misses at most an eighth of the samples since the last change


class Scheduler:
    """Cuts a channel into rounds for its learner, and offers the decoder the learner's quantizer.

    A round's *review* acts on what was learned from it. A long round ends a little before its review, so
    that the learning is spread over several calls. A change ends the round at once. The learner then
    *settles* in a few short rounds, and nothing is offered, so their learning can wait too.
    With few levels, learning is quick and a late answer costs distortion, so only unused draws wait.
    """

    def __init__(self, limits: Limits, backlog: Backlog) -> None:
        self._limits, self._backlog = limits, backlog
        self._max_lead = 2 * limits.levels if 2 * limits.levels >= MIN_LEAD else 0
        self.held_bits = np.empty(0, np.uint8)
        self._offered: Quantizer | None = None
        self._excess_loss = 0.0  # what the held quantizer has lost beyond the learner's
        self._excess_rate = 0.0  # and how fast, for each sample of the last round
        self._switch_cost = 0.0  # about what a message would lose, or 0 until it is known
        self._spread = 0.0  # the last round's range
        self._changes = self._change_time = 0
        self._widest = 0.0  # the widest support since the learner last settled
        self._support = math.inf, -math.inf  # the learner's when last asked, and the rounds' since
        self._round_end = self._review_time = FIRST_ROUND
        self._settling = self._min_settling = max(4 * FIRST_ROUND, 8 * limits.levels)

    def on_stop(self, state: Record, control: Record) -> None:
        """Do what the kernel stopped for: a message's end, a change, a round's end or its review."""
        clock = int(state["clock"])
        if self._offered and control["message"] == states.SENT:
            self.held_bits, control["book"] = control["bits"][: control["sent"]].copy(), self._offered.book
            self._backlog.add(self._forget_held)
            control["sent"] = 0
            states.fire(control, states.DELIVERED)
        if changed := control["tolerance"] < 0 and control["stop_on_change"]:
            # A change soon after the last means that the learner saw too little: give it longer.
            too_soon = self._changes > 0 and clock - self._change_time < 16 * self._settling
            self._settling = min(2 * self._settling, MAX_SETTLING) if too_soon else self._min_settling
            self._changes, self._change_time = self._changes + 1, clock
        if changed or clock == self._round_end:
            self._end_round(state, control)
        if changed or clock == self._review_time:
            self._review(clock, control)
        learning = clock >= self._round_end
        control["stop"] = self._review_time if learning else self._round_end
        if learning or control["message"] == states.SENDING:
            return
        control["waiting_cost"] = 0
        if clock - self._change_time < self._settling:
            states.fire(control, states.WITHDRAW)
            return
        learner = self._backlog.catch_up()
        if state["fallback"] or self._excess_loss > self._switch_cost:
            self._offer(learner.quantizer, state, control)
            if (cost := self._excess_rate * (-clock % state["flag_period"]) - 16 * self._spread**2) > 0:
                control["waiting_cost"] = cost
                states.fire(control, states.MISFIT)
        else:
            states.fire(control, states.FIT)

    def regret_bound(self, state: Record, control: Record) -> float:
        """A bound on the channel's loss beyond the best fixed quantizer's. It ends the round."""
        if control["filled"]:
            self._end_round(state, control)
        if not state["clock"]:
            return 0.0
        bound = self._backlog.catch_up().regret_bound()
        return bound + max(0.0, float(control["loss"]) - self._backlog.learner_loss)

    def _end_round(self, state: Record, control: Record) -> None:
        clock = int(state["clock"])
        batch, since = Batch.of(control["batch"][: control["filled"]].copy()), clock - self._change_time
        self._backlog.pace(clock, self._review_time)
        self._backlog.add_round(batch, since == 0, since <= self._settling)
        book = None if state["fallback"] else control["book"].copy()
        self._backlog.add(partial(self._weigh_switch, book, len(self.held_bits), batch))
        self._spread = batch.high - batch.low
        self._support = min(self._support[0], batch.low), max(self._support[1], batch.high)
        control["filled"] = 0

    def _review(self, clock: int, control: Record) -> None:
        """Plan the next round."""
        settled = self._change_time + self._settling
        if clock >= settled or not self._max_lead:
            self._support = self._backlog.catch_up().support
        self._arm_detector(clock, control)
        self._review_time = self._next_review(clock)
        self._round_end = self._review_time - self._lead(clock)
        # While settling, rounds grow fourfold, and only the last one's review needs the learner.
        more_rounds = (self._settling // max(clock - self._change_time, 4) // 2).bit_length() // 2
        needed = max(self._review_time, settled)
        self._backlog.pace(clock, needed - (needed - clock) // 8, more_rounds)  # the work is only estimated

    def _lead(self, clock: int) -> int:
        """How long before its review the next round ends."""
        age = self._review_time - self._change_time
        lead = min((self._review_time - clock) // 2, age // AGE_PER_LEAD, self._max_lead)
        return lead if lead >= MIN_LEAD and age >= self._settling else 0

    def _arm_detector(self, clock: int, control: Record) -> None:
        """Set the change detector for the next round."""
        control["low"], control["high"] = low, high = self._support
        width = max(high - low, self._limits.finest)
        if clock - self._change_time < self._settling:  # the support is still growing: only a leap counts
            self._widest = max(self._widest, width)
            distance = 4 * self._widest
        else:
            distance, self._widest = width / min(self._limits.levels, 32), width
        control["tolerance"] = distance**2
        # Short rounds take time. Past this budget, a change only allows an escape.
        control["stop_on_change"] = self._changes < 32 + clock // 2**15

    def _next_review(self, clock: int) -> int:
        since = clock - self._change_time
        period = min(2 * first_period(clock), MAX_PERIOD)
        while period < 2 * self._max_lead:
            period *= 2
        if since < self._settling:
            return self._change_time + min(self._settling, max(FIRST_ROUND, 4 * since))
        if 4 * since < period:
            return clock + 3 * since
        # Flags come at multiples of a power of two: a new quantizer need not wait long for one.
        review = (clock + min(max(period, self._backlog.learner.wait), MAX_PERIOD)) // period * period
        if review - clock < self._max_lead:  # too soon to spread the learning over
            review += min(period, MAX_PERIOD // 2)
        return review

    def _forget_held(self) -> None:
        self._excess_loss = self._switch_cost = 0.0

    def _weigh_switch(self, book: Samples | None, bits: int, batch: Batch) -> None:
        if book is None:  # the fallback was in use
            return
        drawn = self._backlog.learner.quantizer
        held, loss = (squared_error(each, batch.samples) for each in (book, drawn.book))
        self._excess_loss = max(0.0, self._excess_loss + held - loss)
        self._excess_rate = (held - loss) / len(batch.samples)
        if not self._switch_cost:  # a sample that carries a bit has only every other code point
            points = book[POINTS:][: self._limits.levels]
            halved = [squared_error(codebook(points[bit::2]), batch.samples) for bit in (0, 1)]
            self._switch_cost = (sum(halved) / 2 - held) / len(batch.samples) * 2 * bits

    def _offer(self, quantizer: Quantizer, state: Record, control: Record) -> None:
        # The fallback carries a long message badly: send a rough quantizer, and refine it later.
        if state["fallback"]:
            quantizer = quantizer.rounded(self._spread / (2 * self._limits.levels))
        # Toggles may be avoided more often where that costs little beside the distortion.
        gap = max(np.diff(quantizer.multiples)[[0, -1]]) * quantizer.spacing
        cost = gap**2 / max(quantizer.distortion, self._limits.finest**2 / 64)
        decay = int(cost * int(state["clock"]) ** 0.25 / 64).bit_length()
        stride, scale = (quantizer.spacing / 2.0 ** int(state["magnitude"])).as_integer_ratio()
        bits = message_bits(quantizer.multiples, stride, scale.bit_length() - 1, decay)
        self._offered, control["bits"][: len(bits)] = quantizer, bits
        states.fire(control, states.OFFER)
