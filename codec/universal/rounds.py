"""When the default encoder learns, and when it offers the link a new quantizer."""

import numpy as np

from zerodelay.bitstream.universal_model import MAX_PERIOD
from zerodelay.core.mode import Samples
from zerodelay.universal.choice import Dice
from zerodelay.universal.codebook import POINTS, codebook, squared_error
from zerodelay.universal.learner import Learner, Quantizer, Setting
from zerodelay.universal.link import Record, first_period, spell
from zerodelay.universal.summary import Batch
from zerodelay.universal.tracker import Tracker

FIRST_ROUND = 16  # samples, at the start and after an alarm
MAX_SETTLING = 2048


class Rounds:
    """Cuts a channel into rounds for its learner, and offers the link the learner's quantizer.

    The link keeps what it holds until that has lost more than a message costs, so it switches rarely.
    An *alarm* is a sample that lies far outside all that the learner has seen. It ends the round,
    and while the learner *settles*, in a few short rounds, the link may scout.
    """

    def __init__(self, kind: type[Learner | Tracker], setting: Setting, dice: Dice) -> None:
        self._kind, self._setting, self._dice = kind, setting, dice
        self.learner: Learner | Tracker | None = None
        self.learner_loss = 0.0
        self.held_bits = np.empty(0, np.uint8)
        self._offered: Quantizer | None = None
        self._debt = 0.0  # what the held quantizer has lost beyond the learner's
        self._drain = 0.0  # and how fast, for each sample of the last round
        self._price = 0.0  # about what a message would lose, or 0 until it is known
        self._spread = 0.0  # the last round's range
        self._alarms = self._alarm_time = 0
        self._widest = 0.0  # the widest hull since the learner last settled
        self._round_end = FIRST_ROUND
        self._settling = self._least_settling = max(4 * FIRST_ROUND, 8 * setting.levels)

    def attend(self, link: Record, sender: Record) -> None:
        """Do what the kernel stopped for: a message's end, an alarm, or a round's end."""
        clock = int(link["clock"])
        if self._offered and sender["sent"] and not link["receiving"]:
            self.held_bits, sender["book"] = sender["message"][: sender["sent"]].copy(), self._offered.book
            self._debt = self._price = 0.0
            sender["sent"] = sender["swinging"] = 0
        if alarm := sender["tolerance"] < 0 and sender["hurry"]:
            # An alarm hard upon the last means that the learner saw too little: give it longer.
            hasty = self._alarms > 0 and clock - self._alarm_time < 16 * self._settling
            self._settling = min(2 * self._settling, MAX_SETTLING) if hasty else self._least_settling
            self._alarms, self._alarm_time = self._alarms + 1, clock
        if alarm or clock == self._round_end:
            self.end_round(link, sender)
        sender["stop"] = self._round_end
        if not self.learner or link["receiving"]:
            return
        sender["length"] = sender["urge"] = 0
        if clock - self._alarm_time < self._settling:
            return
        if link["scouting"] or self._debt > self._price:
            self._offer(self.learner.quantizer, link, sender)
            sender["urge"] = max(0.0, self._drain * (-clock % link["period"]) - 16 * self._spread**2)
            sender["alarmed"] |= sender["urge"] > 0
        else:
            sender["alarmed"] = sender["swinging"] = False

    def end_round(self, link: Record, sender: Record) -> None:
        clock = int(link["clock"])
        batch, since = Batch.of(sender["batch"][: sender["filled"]]), clock - self._alarm_time
        if self.learner:
            self.learner_loss += self.learner.end_round(batch, since == 0, since <= self._settling)
        else:
            self.learner = self._kind(self._setting, batch, self._dice)
        if not link["scouting"]:
            self._weigh_switch(sender["book"], self.learner.quantizer, batch)
        self._spread = batch.high - batch.low
        self._round_end = self._next_round_end(clock, self.learner.wait)
        self._watch(self.learner.hull, clock, sender)
        sender["filled"] = 0

    def _watch(self, hull: tuple[float, float], clock: int, sender: Record) -> None:
        """Set the alarm for the next round."""
        sender["low"], sender["high"] = hull
        width = max(hull[1] - hull[0], self._setting.finest)
        if clock - self._alarm_time < self._settling:  # the hull is still growing: only a leap counts
            self._widest = max(self._widest, width)
            distance = 4 * self._widest
        else:
            distance, self._widest = width / min(self._setting.levels, 32), width
        sender["tolerance"] = distance**2
        # Short rounds take time. Past this budget, an alarm only lets the link scout.
        sender["hurry"] = self._alarms < 32 + clock // 2**15

    def _next_round_end(self, clock: int, wait: int) -> int:
        since, period = clock - self._alarm_time, min(2 * first_period(clock), MAX_PERIOD)
        if since < self._settling:
            return self._alarm_time + min(self._settling, max(FIRST_ROUND, 4 * since))
        if 4 * since < period:
            return clock + 3 * since
        # Checks come at multiples of a power of two: a new quantizer need not wait long for one.
        return (clock + min(max(period, wait), MAX_PERIOD)) // period * period

    def _weigh_switch(self, book: Samples, drawn: Quantizer, batch: Batch) -> None:
        held, loss = (squared_error(each, batch.samples) for each in (book, drawn.book))
        self._debt, self._drain = max(0.0, self._debt + held - loss), (held - loss) / len(batch.samples)
        if not self._price:  # a sample that carries a bit has only every other code point
            points = book[POINTS:][: self._setting.levels]
            halved = [squared_error(codebook(points[bit::2]), batch.samples) for bit in (0, 1)]
            self._price = (sum(halved) / 2 - held) / len(batch.samples) * 2 * len(self.held_bits)

    def _offer(self, quantizer: Quantizer, link: Record, sender: Record) -> None:
        # A scout carries a long message badly: send a rough quantizer, and refine it later.
        if link["scouting"]:
            quantizer = quantizer.rounded(self._spread / (2 * self._setting.levels))
        # Swings may be avoided more often where that costs little beside the distortion.
        gap = max(np.diff(quantizer.multiples)[[0, -1]]) * quantizer.spacing
        cost = gap**2 / max(quantizer.distortion, self._setting.finest**2 / 64)
        calm = int(cost * int(link["clock"]) ** 0.25 / 64).bit_length()
        stride, scale = (quantizer.spacing / 2.0 ** int(link["magnitude"])).as_integer_ratio()
        bits = spell(quantizer.multiples, stride, scale.bit_length() - 1, calm)
        self._offered, sender["length"], sender["message"][: len(bits)] = quantizer, len(bits), bits
