"""The encoder of the default code: it picks the symbols that tell each link what is on offer."""

import math
from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream import universal_model as layout
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import MAX_PERIOD, Model
from zerodelay.core.mode import Samples, Symbols
from zerodelay.jit import inline, kernel
from zerodelay.universal import codebook
from zerodelay.universal.choice import Dice
from zerodelay.universal.learner import Learner, Setting
from zerodelay.universal.link import (
    Record,
    describe,
    is_check,
    is_exit,
    new_links,
    receive,
    scout_level,
    swing,
)
from zerodelay.universal.rounds import FIRST_ROUND, Rounds
from zerodelay.universal.tracker import Tracker

MAX_MESSAGE = 2**14  # bits: numbers of under 2**20, and one of under 2**46

SENDER = np.dtype(
    [
        ("stop", "i8"),  # the clock at which Python must be called
        ("filled", "i8"),
        ("clipped", "i8"),
        ("low", "f8"),  # the learner's hull
        ("high", "f8"),
        ("tolerance", "f8"),  # the squared distance outside it that is left before an alarm
        ("hurry", "i8"),  # an alarm ends the round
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
    # One spike is no reason to go: it takes two samples in a row at the edge.
    overload = (sample - link.points[edge]) ** 2 if symbol == edge == link.last else 0.0
    if worst * worst * (link.patience + 2) < max(sender.urge, 3 * FIRST_ROUND * overload):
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
                    sender.alarmed, sender.stop = 1, link.clock + 1 if sender.hurry else sender.stop
            sender.batch[sender.filled] = sample
            sender.filled += 1
            symbol, value = _send(link, sender, sample)
            symbols[frame, channel], decoded[frame, channel] = symbol, value
            sender.loss += (sample - value) * (sample - value)
            if link.clock == sender.stop:
                return channel * frames + frame + 1
    return 0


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
        self._channels = [Rounds(kind, setting, Dice(dice.seed())) for _ in range(config.channels)]
        self.restart_interval = layout.restart_interval(config, 16 + config.levels)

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
