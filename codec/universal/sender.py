"""The encoder of the default code: it steers each channel's link towards its learner's quantizer."""

import math
from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream import universal_model as layout
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import Model
from zerodelay.coder import Samples, Symbols
from zerodelay.jit import inline, kernel
from zerodelay.universal import codebook
from zerodelay.universal.choice import Dice
from zerodelay.universal.learner import Learner, Quantizer, Setting
from zerodelay.universal.link import (
    MAX_PERIOD,
    Record,
    describe,
    first_period,
    is_check,
    is_exit,
    new_links,
    receive,
    scout_level,
    spell,
    swing,
)
from zerodelay.universal.summary import Batch
from zerodelay.universal.tracker import Tracker

FIRST_ROUND = 16  # samples, at the start and after an alarm
MAX_SETTLING = 2048
MAX_MESSAGE = 2**14  # bits: numbers of under 2**20, and one of under 2**46

SENDER = np.dtype(
    [
        ("stop", "i8"),  # the clock at which Python must be called
        ("filled", "i8"),
        ("clipped", "i8"),
        ("low", "f8"),  # the learner's hull
        ("high", "f8"),
        ("tolerance", "f8"),  # the squared distance outside it that is left before an alarm
        ("alarmed", "i8"),  # the link may leave its quantizer
        ("urge", "f8"),  # what waiting for the next check would lose, beyond what a scout would
        ("swinging", "i8"),  # towards the exit, at this edge
        ("edge", "i8"),
        ("length", "i8"),  # of the message on offer, or 0
        ("sent", "i8"),
        ("loss", "f8"),  # the squared error so far
        ("book", "f8", codebook.SIZE),
        ("message", "u1", MAX_MESSAGE),
        ("batch", "f8", MAX_PERIOD),
    ]
)


@inline
def _level(link: Record, symbol: int) -> float:
    return scout_level(link, symbol) if link.scouting else float(link.points[symbol])


@inline
def _search(link: Record, sample: float, lowest: int, highest: int, stride: int) -> int:
    """The symbol of the nearest level among every `stride`-th."""
    while lowest < highest:
        middle = lowest + (highest - lowest) // (2 * stride) * stride
        if sample - _level(link, middle) <= _level(link, middle + stride) - sample:
            highest = middle
        else:
            lowest = middle + stride
    return lowest


@inline
def _partner(link: Record, edge: int) -> int:
    return abs(edge - swing(link))


@inline
def _weigh_exit(link: Record, sender: Record, sample: float, symbol: int) -> None:
    """Start to swing towards the exit, if that costs less than staying."""
    top = link.levels - 1
    edge = 0 if 2 * sample < link.points[0] + link.points[top] else top
    worst = max(abs(sample - link.points[edge]), abs(sample - link.points[_partner(link, edge)]))
    staying = max(sender.urge, 8 * FIRST_ROUND * (sample - link.points[symbol]) ** 2)
    # A lone spike is no reason to go: the symbol before must have been at the edge, too.
    if worst * worst * (link.patience + 2) < staying and (link.last == edge or symbol != edge):
        sender.swinging, sender.edge = 1, edge


@inline
def _choose(link: Record, sender: Record, sample: float) -> int:
    """The best symbol that tells the link what it should hear."""
    lowest, stride, top = 0, 1, link.levels - 1
    if link.receiving:
        lowest, stride = codebook.signed(sender.message[sender.sent]), 2
    elif is_check(link):
        lowest, stride = codebook.signed(sender.length > 0), 2
    symbol = _search(link, sample, lowest, top - (top - lowest) % stride, stride)
    if link.scouting:
        sender.swinging = 0
    elif not sender.alarmed:
        symbol += (stride if 2 * symbol < top else -stride) * is_exit(link, symbol)
    elif stride == 1:
        if not sender.swinging:
            _weigh_exit(link, sender, sample, symbol)
        if sender.swinging:
            symbol = _partner(link, sender.edge) if link.last == sender.edge else sender.edge
    return symbol


@inline
def _send(link: Record, sender: Record, sample: float) -> tuple[int, float]:
    if not (link.scouting | link.receiving | sender.alarmed | (link.run >= link.patience) | is_check(link)):
        symbol = codebook.nearest(sender.book, sample)
        return symbol, receive(link, symbol)
    symbol, receiving = _choose(link, sender, sample), link.receiving
    value = receive(link, symbol)
    sender.sent += receiving
    if receiving and not link.receiving:
        sender.stop = link.clock
    return symbol, value


@kernel
def _encode(
    links: NDArray[np.void],
    senders: NDArray[np.void],
    samples: Samples,
    symbols: Symbols,
    decoded: Samples,
    done: int,
) -> int:
    """Go on after `done` samples, channel by channel. Return how many are done when one stops, or 0."""
    frames = len(samples)
    for channel in range(done // frames if frames else len(links), len(links)):
        link, sender = links[channel], senders[channel]
        for frame in range(max(0, done - channel * frames), frames):
            sample = samples[frame, channel]
            if not sender.low <= sample <= sender.high:
                sender.clipped += not link.low <= sample <= link.high
                sample = min(max(sample, link.low), link.high)
                outside = max(sender.low - sample, sample - sender.high)
                sender.tolerance -= outside * outside
                if sender.tolerance < 0:
                    sender.alarmed, sender.stop = 1, link.clock + 1
            sender.batch[sender.filled] = sample
            sender.filled += 1
            symbol, value = _send(link, sender, sample)
            symbols[frame, channel], decoded[frame, channel] = symbol, value
            sender.loss += (sample - value) * (sample - value)
            if link.clock == sender.stop:
                return channel * frames + frame + 1
    return 0


class _Channel:
    """Cuts a channel into rounds for its learner, and offers the link the learner's quantizer.

    The link keeps what it holds until that has lost more than a message costs, so it switches rarely.
    An *alarm* is a sample that lies far outside all that the learner has seen. It ends the round,
    and the link may scout through the next few, which are short, while the learner catches up.
    """

    def __init__(self, kind: type[Learner | Tracker], setting: Setting, dice: Dice) -> None:
        self._kind, self._setting, self._dice = kind, setting, dice
        self.learner: Learner | Tracker | None = None
        self.learner_loss = 0.0
        self.held_bits = np.empty(0, np.uint8)
        self._offered: Quantizer | None = None
        self._debt = self._price = self._drain = self._spread = 0.0
        self._alarms = self._alarm_time = 0
        self._round_end = FIRST_ROUND
        self._settling = self._least_settling = max(4 * FIRST_ROUND, 8 * setting.levels)

    def attend(self, link: Record, sender: Record) -> None:
        """Do what the kernel stopped for."""
        clock = int(link["clock"])
        if self._offered and sender["sent"] and not link["receiving"]:
            self.held_bits = sender["message"][: sender["sent"]].copy()
            self._debt = self._price = 0.0
            sender["book"] = self._offered.book
            sender["length"] = sender["sent"] = sender["swinging"] = 0
            sender["alarmed"] = clock - self._alarm_time < self._settling
        if alarm := sender["tolerance"] < 0:
            # An alarm hard upon the last means that the learner saw too little: give it longer.
            hasty = clock - self._alarm_time < 16 * self._settling and self._alarms
            self._settling = min(2 * self._settling, MAX_SETTLING) if hasty else self._least_settling
            self._alarms, self._alarm_time = self._alarms + 1, clock
        if alarm or clock == self._round_end:
            self.end_round(link, sender)
        if self.learner and not link["receiving"]:
            settled, sender["length"], sender["urge"] = clock - self._alarm_time >= self._settling, 0, 0
            if settled and (link["scouting"] or self._debt > self._price):
                self._offer(self.learner.quantizer, link, sender)
                sender["urge"] = max(0.0, self._drain * (-clock % link["period"]) - 16 * self._spread**2)
                sender["alarmed"] = sender["alarmed"] or sender["urge"] > 0
            elif settled:
                sender["alarmed"] = sender["swinging"] = False
        sender["stop"] = self._round_end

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
        sender["low"], sender["high"] = low, high = self.learner.hull
        # Past a budget that grows as the root of the time, each alarm must be twice as loud as the last.
        distance = max((high - low) / min(self._setting.levels, 8), self._setting.finest / 2)
        distance *= 2.0 ** max(0, self._alarms - 16 - math.isqrt(clock) // 8)
        sender["tolerance"] = distance**2 if since >= self._settling else math.inf
        sender["filled"] = 0

    def _next_round_end(self, clock: int, wait: int) -> int:
        since, period = clock - self._alarm_time, min(2 * first_period(clock), MAX_PERIOD)
        if since < self._settling:
            return self._alarm_time + min(self._settling, max(FIRST_ROUND, 2 * since))
        if 4 * since < period:
            return clock + 3 * since
        # Checks come at multiples of a power of two: a new quantizer need not wait long for one.
        return (clock + min(max(period, wait), MAX_PERIOD)) // period * period

    def _weigh_switch(self, book: Samples, drawn: Quantizer, batch: Batch) -> None:
        held, loss = (codebook.squared_error(each, batch.samples) for each in (book, drawn.book))
        self._debt, self._drain = max(0.0, self._debt + held - loss), (held - loss) / len(batch.samples)
        if not self._price:  # a sample that carries a bit has only every other code point
            points = book[codebook.POINTS :][: self._setting.levels]
            halved = [
                codebook.squared_error(codebook.codebook(points[bit::2]), batch.samples) for bit in (0, 1)
            ]
            self._price = (sum(halved) / 2 - held) / len(batch.samples) * 2 * len(self.held_bits)

    def _offer(self, quantizer: Quantizer, link: Record, sender: Record) -> None:
        if link["scouting"]:  # a scout carries bits badly: send a rough quantizer, and refine it later
            quantizer = quantizer.rounded(self._spread / (2 * self._setting.levels))
        # Swings may be avoided more often where that costs little beside the distortion.
        gap = max(np.diff(quantizer.multiples)[[0, -1]]) * quantizer.spacing
        cost = gap**2 / max(quantizer.distortion, self._setting.finest**2 / 64)
        calm = int(cost * int(link["clock"]) ** 0.25 / 64).bit_length()
        stride, scale = (quantizer.spacing / 2.0 ** int(link["magnitude"])).as_integer_ratio()
        bits = spell(quantizer.multiples, stride, scale.bit_length() - 1, calm)
        self._offered, sender["length"], sender["message"][: len(bits)] = quantizer, len(bits), bits


class Encoder:
    """Encodes the default code of either mode."""

    def __init__(self, config: Config, model: Model, dice: Dice) -> None:
        self._config, self._links = config, new_links(config, model)
        self._senders = np.zeros(config.channels, SENDER)
        self._senders["stop"], self._senders["tolerance"] = FIRST_ROUND, math.inf
        self._senders["low"], self._senders["high"] = model.low, model.high
        finest = config.step or 2.0 ** (int(self._links["magnitude"][0]) - 44)
        setting = Setting(config.levels, model.low, model.high, finest)
        kind = Tracker if config.mode == "tracking" else Learner
        self._channels = [_Channel(kind, setting, Dice(dice.seed())) for _ in range(config.channels)]
        self.restart_interval = layout.restart_interval(config, 16 + config.levels)
        self._compile(kind, setting)

    def _compile(self, kind: type[Learner | Tracker], setting: Setting) -> None:
        """Run every kernel once, so that no live call waits for the compiler."""
        nothing = np.empty((0, self._config.channels))
        self.encode(nothing, nothing.astype(np.uint8), nothing)
        batch = Batch.of(np.array([0.0, 4.0]))
        learner = kind(setting._replace(levels=2, finest=1.0), batch, Dice(0))
        learner.end_round(batch, False, False)

    @property
    def clipped(self) -> int:
        return int(self._senders["clipped"].sum())

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        done = 0
        while done := _encode(self._links, self._senders, samples, symbols, decoded, done):
            channel = (done - 1) // len(samples)
            self._channels[channel].attend(self._links[channel], self._senders[channel])

    def restart(self) -> bytes:
        links = [
            describe(link, channel.held_bits, sender["message"][: sender["sent"]])
            for link, sender, channel in zip(self._links, self._senders, self._channels, strict=True)
        ]
        fields = {"clock": int(self._links["clock"][0]), "links": links}
        return layout.build(layout.DEFAULT_STATE, fields, self._config)

    def allowance(self) -> float:
        """A bound on this run's squared error so far, less that of each channel's best fixed quantizer."""
        total = 0.0
        senders, channels = self._senders.copy(), deepcopy(self._channels)
        for link, sender, channel in zip(self._links, senders, channels, strict=True):
            if sender["filled"]:
                channel.end_round(link, sender)
            if channel.learner:
                total += channel.learner.allowance() + max(0.0, float(sender["loss"]) - channel.learner_loss)
        return total
