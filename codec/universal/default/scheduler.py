"""When the default encoder learns, and when it sends a new codebook. An encoder may tune all of this.

Switching follows the rent-or-buy rule: keep the old codebook until it has lost what a message would.
A cumulative sum of squared distances outside the learner's support detects a change in the signal.
"""

import numpy as np

from zerodelay.bitstream.universal_model import MAX_PERIOD
from zerodelay.core.mode import Samples
from zerodelay.universal.codebook import POINTS, codebook, squared_error
from zerodelay.universal.default import states
from zerodelay.universal.default.decoder import Record, first_period, message_bits
from zerodelay.universal.default.grid_hedge import Limits, Quantizer, TwoGridLearner
from zerodelay.universal.default.histogram import Batch
from zerodelay.universal.default.tracker import Tracker
from zerodelay.universal.random_stream import RandomStream

FIRST_ROUND = 16  # samples, at the start and after a change
MAX_SETTLING = 2048


class Scheduler:
    """Cuts a channel into rounds for its learner, and offers the decoder the learner's quantizer.

    A change ends the round. The learner then *settles* in a few short rounds, and nothing is offered.
    """

    def __init__(self, kind: type[TwoGridLearner | Tracker], limits: Limits, seed: np.uint64) -> None:
        self._kind, self._limits, self._random = kind, limits, RandomStream(seed)
        self.learner: TwoGridLearner | Tracker | None = None
        self.learner_loss = 0.0
        self.held_bits = np.empty(0, np.uint8)
        self._offered: Quantizer | None = None
        self._excess_loss = 0.0  # what the held quantizer has lost beyond the learner's
        self._excess_rate = 0.0  # and how fast, for each sample of the last round
        self._switch_cost = 0.0  # about what a message would lose, or 0 until it is known
        self._spread = 0.0  # the last round's range
        self._changes = self._change_time = 0
        self._widest = 0.0  # the widest support since the learner last settled
        self._round_end = FIRST_ROUND
        self._settling = self._min_settling = max(4 * FIRST_ROUND, 8 * limits.levels)

    def on_stop(self, state: Record, control: Record) -> None:
        """Do what the kernel stopped for: a message's end, a change, or a round's end."""
        clock = int(state["clock"])
        if self._offered and control["message"] == states.SENT:
            self.held_bits, control["book"] = control["bits"][: control["sent"]].copy(), self._offered.book
            self._excess_loss = self._switch_cost = 0.0
            control["sent"] = 0
            states.fire(control, states.DELIVERED)
        if changed := control["tolerance"] < 0 and control["stop_on_change"]:
            # A change soon after the last means that the learner saw too little: give it longer.
            too_soon = self._changes > 0 and clock - self._change_time < 16 * self._settling
            self._settling = min(2 * self._settling, MAX_SETTLING) if too_soon else self._min_settling
            self._changes, self._change_time = self._changes + 1, clock
        if changed or clock == self._round_end:
            self.end_round(state, control)
        control["stop"] = self._round_end
        if not self.learner or control["message"] == states.SENDING:
            return
        control["waiting_cost"] = 0
        if clock - self._change_time < self._settling:
            states.fire(control, states.WITHDRAW)
        elif state["fallback"] or self._excess_loss > self._switch_cost:
            self._offer(self.learner.quantizer, state, control)
            if (cost := self._excess_rate * (-clock % state["flag_period"]) - 16 * self._spread**2) > 0:
                control["waiting_cost"] = cost
                states.fire(control, states.MISFIT)
        else:
            states.fire(control, states.FIT)

    def end_round(self, state: Record, control: Record) -> None:
        clock = int(state["clock"])
        batch, since = Batch.of(control["batch"][: control["filled"]]), clock - self._change_time
        if self.learner:
            self.learner_loss += self.learner.end_round(batch, since == 0, since <= self._settling)
        else:
            self.learner = self._kind(self._limits, batch, self._random)
        if not state["fallback"]:
            self._weigh_switch(control["book"], self.learner.quantizer, batch)
        self._spread = batch.high - batch.low
        self._round_end = self._next_round_end(clock, self.learner.wait)
        self._arm_detector(self.learner.support, clock, control)
        control["filled"] = 0

    def _arm_detector(self, support: tuple[float, float], clock: int, control: Record) -> None:
        """Set the change detector for the next round."""
        control["low"], control["high"] = support
        width = max(support[1] - support[0], self._limits.finest)
        if clock - self._change_time < self._settling:  # the support is still growing: only a leap counts
            self._widest = max(self._widest, width)
            distance = 4 * self._widest
        else:
            distance, self._widest = width / min(self._limits.levels, 32), width
        control["tolerance"] = distance**2
        # Short rounds take time. Past this budget, a change only allows an escape.
        control["stop_on_change"] = self._changes < 32 + clock // 2**15

    def _next_round_end(self, clock: int, wait: int) -> int:
        since, period = clock - self._change_time, min(2 * first_period(clock), MAX_PERIOD)
        if since < self._settling:
            return self._change_time + min(self._settling, max(FIRST_ROUND, 4 * since))
        if 4 * since < period:
            return clock + 3 * since
        # Flags come at multiples of a power of two: a new quantizer need not wait long for one.
        return (clock + min(max(period, wait), MAX_PERIOD)) // period * period

    def _weigh_switch(self, book: Samples, drawn: Quantizer, batch: Batch) -> None:
        held, loss = (squared_error(each, batch.samples) for each in (book, drawn.book))
        self._excess_loss = max(0.0, self._excess_loss + held - loss)
        self._excess_rate = (held - loss) / len(batch.samples)
        if not self._switch_cost:  # a sample that carries a bit has only every other code point
            points = book[POINTS:][: self._limits.levels]
            halved = [squared_error(codebook(points[bit::2]), batch.samples) for bit in (0, 1)]
            self._switch_cost = (sum(halved) / 2 - held) / len(batch.samples) * 2 * len(self.held_bits)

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
