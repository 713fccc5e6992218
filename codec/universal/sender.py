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
    is_check,
    is_exit,
    new_links,
    receive,
    scout_level,
    spell,
)
from zerodelay.universal.summary import Batch
from zerodelay.universal.tracker import Tracker

FIRST_ROUND = 16  # samples, at the start and after an alarm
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
        ("stale", "i8"),  # the link's quantizer is not the learner's
        ("length", "i8"),  # of the message on offer, or 0
        ("sent", "i8"),
        ("overhead", "f8"),  # the squared error on samples that the learner's quantizer did not code
        ("book", "f8", codebook.SIZE),
        ("message", "u1", MAX_MESSAGE),
        ("batch", "f8", MAX_PERIOD),
    ]
)


@inline
def _level(link: Record, symbol: int) -> float:
    return scout_level(link, symbol) if link.scouting else float(link.points[symbol])


@inline
def _choose(link: Record, sender: Record, sample: float) -> int:
    """The best symbol that tells the link what it should hear."""
    lowest, stride = 0, 1
    if link.receiving:
        lowest, stride = np.int64(sender.message[sender.sent]), 2
    elif is_check(link):
        lowest, stride = np.int64(sender.length > 0), 2
    highest = link.levels - 1 - (link.levels - 1 - lowest) % stride
    if not (link.scouting or sender.alarmed):
        lowest += stride * is_exit(link, lowest)
        highest -= stride * is_exit(link, highest)
    while lowest < highest:
        middle = lowest + (highest - lowest) // (2 * stride) * stride
        if sample - _level(link, middle) <= _level(link, middle + stride) - sample:
            highest = middle
        else:
            lowest = middle + stride
    return lowest


@inline
def _send(link: Record, sender: Record, sample: float) -> tuple[int, float]:
    if not (link.scouting | link.receiving | sender.stale | (link.run >= link.patience) | is_check(link)):
        symbol = codebook.nearest(sender.book, sample)
        return symbol, receive(link, symbol)
    symbol, receiving = _choose(link, sender, sample), link.receiving
    value = receive(link, symbol)
    sender.overhead += (sample - value) * (sample - value)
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
            symbols[frame, channel], decoded[frame, channel] = _send(link, sender, sample)
            if link.clock == sender.stop:
                return channel * frames + frame + 1
    return 0


class _Channel:
    """Cuts a channel into rounds for its learner, and offers the link each new quantizer.

    An *alarm* is a sample that lies far outside all that the learner has seen. It ends the round,
    and the link may scout through the next few, which are short, while the learner catches up.
    """

    def __init__(self, kind: type[Learner | Tracker], setting: Setting, dice: Dice) -> None:
        self._kind, self._setting, self._dice = kind, setting, dice
        self.learner: Learner | Tracker | None = None
        self._offered: Quantizer | None = None
        self._held: Quantizer | None = None
        self.held_bits = np.empty(0, np.uint8)
        self._alarms = self._alarm_time = 0
        self._round_end = FIRST_ROUND
        self._settling = max(4 * FIRST_ROUND, 4 * setting.levels)

    def attend(self, link: Record, sender: Record) -> None:
        """Do what the kernel stopped for."""
        clock = int(link["clock"])
        if sender["sent"] and not link["receiving"] and self._offered:
            self._held, self.held_bits = self._offered, sender["message"][: sender["sent"]].copy()
            sender["book"], sender["length"], sender["sent"] = self._held.book, 0, 0
            sender["alarmed"] = clock - self._alarm_time < self._settling
        if alarm := sender["tolerance"] < 0:
            self._alarms, self._alarm_time = self._alarms + 1, clock
        if alarm or clock == self._round_end:
            self.end_round(link, sender)
        if self.learner and not link["receiving"]:
            self._offer(self.learner.quantizer, link, sender)
        sender["stale"] = not self.learner or self._held is not self.learner.quantizer
        sender["stop"] = self._round_end

    def end_round(self, link: Record, sender: Record) -> None:
        clock, period = int(link["clock"]), min(2 * int(link["period"]), MAX_PERIOD)
        batch, since = Batch.of(sender["batch"][: sender["filled"]]), clock - self._alarm_time
        if self.learner:
            self.learner.observe(batch)
            self.learner.end_round(batch, 0 < since <= self._settling)
        else:
            self.learner = self._kind(self._setting, batch, self._dice)
        if since < self._settling:
            self._round_end = self._alarm_time + min(self._settling, max(FIRST_ROUND, 2 * since))
        elif 4 * since < period:
            self._round_end = clock + 3 * since
        else:  # a round ends at a check, so that its successor's quantizer need not wait
            self._round_end = (clock + min(max(period, self.learner.wait), MAX_PERIOD)) // period * period
        sender["low"], sender["high"] = low, high = self.learner.hull
        watching = since >= self._settling and self._alarms < 16 + math.isqrt(clock) // 8
        sender["tolerance"] = ((high - low) / min(self._setting.levels, 16)) ** 2 if watching else math.inf
        sender["filled"] = 0

    def _offer(self, quantizer: Quantizer, link: Record, sender: Record) -> None:
        settled = link["clock"] - self._alarm_time >= self._settling
        if not settled or (quantizer is self._held and not link["scouting"] and not sender["alarmed"]):
            sender["length"] = 0
        elif not sender["length"] or quantizer is not self._offered:
            stride, scale = (quantizer.spacing / 2.0 ** int(link["magnitude"])).as_integer_ratio()
            bits = spell(quantizer.multiples, stride, scale.bit_length() - 1)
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
        batch = Batch.of(np.array([0.0, 2.0]))
        learner = kind(setting._replace(levels=2, finest=1.0), batch, Dice(0))
        learner.observe(batch)
        learner.end_round(batch, False)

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
        total = float(self._senders["overhead"].sum())
        for link, sender, channel in zip(
            self._links, self._senders.copy(), deepcopy(self._channels), strict=True
        ):
            if sender["filled"]:
                channel.end_round(link, sender)
            total += channel.learner.allowance() if channel.learner else 0.0
        return total
