"""The decoder of the default code: what one channel's symbols mean.

A link normally outputs the code point that a symbol names. At a *check*, an odd symbol announces a
message, and each later symbol's lowest bit spells the next quantizer while the symbol still names
a level. With no quantizer, or one that the signal has left, the link *scouts*: its levels follow a
running centre and scale until a message arrives. docs/FORMAT-modes.md gives every step.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream import universal_model as layout
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import MAX_PATIENCE, Model
from zerodelay.coder import Samples, Symbols
from zerodelay.errors import StreamError
from zerodelay.jit import inline, kernel

SCOUT_PERIOD = 16  # samples between a scout's checks
MAX_PERIOD = 2**14
MANY_LEVELS = 16  # from here on, a symbol that carries a bit still says enough to steer the scout
MAX_ZEROS = 48

Bits = NDArray[np.uint8]
Record = Any  # an element of a structured array

_REALS = "low high floor octaves centre scale"
_COUNTS = "levels magnitude clock period scouting receiving last run patience count pending word"
LINK = np.dtype(
    [(name, "f8") for name in _REALS.split()]
    + [(name, "i8") for name in _COUNTS.split()]
    + [("numbers", "i8", 258), ("points", "f8", 256)]
)


def new_links(config: Config, model: Model) -> NDArray[np.void]:
    """Every channel's link at the start of a stream."""
    links = np.zeros(config.channels, LINK)
    octaves = min(32, round(math.log2(config.full_scale / config.step)) + 2) if config.step else 32
    half = (model.high - model.low) / 2
    links["low"], links["high"], links["levels"] = model.low, model.high, config.levels
    links["magnitude"] = math.frexp(max(-model.low, model.high))[1]
    links["octaves"], links["floor"] = octaves, half / 2**octaves
    links["centre"], links["scale"] = model.low + half, half
    links["scouting"], links["period"], links["patience"] = True, SCOUT_PERIOD, 3
    return links


def spell(points: NDArray[np.int64], stride: int, shift: int) -> Bits:
    """The message for code points at `points * stride * 2**(magnitude - shift)`."""
    bends = np.concatenate((points[:1], np.diff(np.diff(points), prepend=0))).tolist()
    numbers = [shift, stride - 1, *(2 * bend if bend >= 0 else -2 * bend - 1 for bend in bends)]
    words = (f"{number + 4:0{2 * (number + 4).bit_length() - 3}b}" for number in numbers)
    return np.frombuffer("".join(words).encode(), np.uint8) & 1


@inline
def scout_level(link: Record, symbol: int) -> float:
    """What a symbol means to a scout. The levels rise, crowd at the centre, and reach far."""
    z = (2 * symbol + 1 - link.levels) / link.levels
    if link.clock > 0:
        return float(link.centre + link.scale * (z / (1 - z * z)))
    # Nothing is known yet, not even the size: the levels span all of the source's octaves.
    depth = 1 + 1 / link.levels - abs(z)
    drop = link.octaves * (depth * depth)
    return float(link.centre + link.scale * np.sign(z) * ((1 - (drop - int(drop)) / 2) / (1 << int(drop))))


@inline
def is_check(link: Record) -> bool:
    """Whether the next symbol, if odd, announces a message."""
    period = SCOUT_PERIOD if link.scouting else link.period
    return bool(link.clock & (period - 1) == 0 and link.clock > 0 and not link.receiving)


@inline
def is_exit(link: Record, symbol: int) -> bool:
    """Whether this symbol would leave the quantizer for the scout."""
    if link.receiving:
        return bool(link.levels >= MANY_LEVELS and (symbol == 0 or symbol == link.levels - 1))
    return bool(link.run >= link.patience and symbol == link.last and not is_check(link))


@inline
def _adopt(link: Record) -> None:
    step = (link.numbers[1] + 1) * math.ldexp(1.0, link.magnitude - min(link.numbers[0], 64))
    position = gap = 0.0
    for level in range(link.levels):
        number = link.numbers[level + 2]
        bend = float((number >> 1) ^ -(number & 1))
        gap = gap + bend if level > 1 else bend
        position += gap
        link.points[level] = min(max(position * step, link.low), link.high)
    link.scouting = link.receiving = link.count = link.run = 0


@inline
def _hear(link: Record, bit: int) -> None:
    """Take one bit of a message: M + 2 numbers in the Exp-Golomb code of order 2."""
    if link.word == 0:
        link.word = bit | (link.pending == MAX_ZEROS)
        link.pending += 1 + link.word
        return
    link.word = 2 * link.word + bit
    link.pending -= 1
    if link.pending == 0:
        link.numbers[link.count] = link.word - 4
        link.word = 0
        link.count += 1
        if link.count == link.levels + 2:
            _adopt(link)


@inline
def _steer(link: Record, centre: float, scale: float) -> None:
    link.centre, link.scale = centre, min(max(scale, link.floor), link.high - link.low)


@inline
def _scout(link: Record, value: float) -> None:
    offset = value - link.centre
    if link.clock == 0:
        _steer(link, value, abs(offset))
    elif link.run >= (2 if link.levels > 3 else 3):
        _steer(link, value, link.scale * (3.0 if link.levels > 3 else 2.0))
    else:
        _steer(link, link.centre + offset / 4, link.scale + (1.25 * abs(offset) - link.scale) / 4)


@inline
def _set_clock(link: Record, clock: int) -> None:
    link.clock = clock
    while link.period * link.period <= 4 * clock and link.period < MAX_PERIOD:
        link.period *= 2


@inline
def receive(link: Record, symbol: int) -> float:
    """Take one symbol and return its sample."""
    check, leaving = is_check(link), not link.scouting and is_exit(link, symbol)
    if not (link.scouting or link.receiving):
        if check:
            link.patience = max(1, link.patience - 1 - link.patience // 16)
        elif link.run >= link.patience and not leaving:
            link.patience = min(MAX_PATIENCE, link.patience + 1 + link.patience // 4)
    outermost = (symbol == 0) | (symbol == link.levels - 1)
    link.run = min(link.run * (symbol == link.last) + 1, MAX_PATIENCE) * outermost
    link.last = symbol
    if link.scouting:
        value = min(max(scout_level(link, symbol), link.low), link.high)
        if not link.receiving or link.levels >= MANY_LEVELS:
            _scout(link, value)
    else:
        value = link.points[symbol]
        if leaving:
            link.scouting = 1
            _steer(link, value, link.points[link.levels - 1] - link.points[0])
    if link.receiving:
        _hear(link, symbol & 1)
    elif check:
        link.receiving = symbol & 1
    _set_clock(link, link.clock + 1)
    return float(value)


@kernel
def _decode(links: NDArray[np.void], symbols: Symbols, decoded: Samples) -> None:
    for channel in range(len(links)):
        for frame in range(len(symbols)):
            decoded[frame, channel] = receive(links[channel], np.int64(symbols[frame, channel]))


@kernel
def _replay(links: NDArray[np.void], channel: int, clock: int, bits: Bits) -> int:
    """Hear a message, or the start of one. Return how many bits completed it, or -1."""
    link = links[channel]
    _set_clock(link, clock)
    link.receiving = 1
    for heard in range(len(bits)):
        _hear(link, np.int64(bits[heard]))
        if not link.receiving:
            return heard + 1
    return -1


_SAVED = ("scouting", "receiving", "last", "run", "patience", "centre", "scale")


def describe(link: Record, current: Bits, incoming: Bits) -> dict[str, Any]:
    """One link's part of a restart state, given the bits of its quantizer and of the next so far."""
    fields = {name: link[name].item() for name in _SAVED}
    for name, bits in (("current", current), ("incoming", incoming)):
        fields[name] = {"length": len(bits), "bits": np.packbits(bits).tobytes()}
    return fields


class Decoder:
    """Decodes the default code of both modes."""

    def __init__(self, config: Config, model: Model, state: bytes) -> None:
        self._links = new_links(config, model)
        if state:
            fields = layout.parse(layout.DEFAULT_STATE, state, config)
            for channel, saved in enumerate(fields.links):
                self._restore(channel, fields.clock, saved)
        self.decode(np.empty((0, config.channels), np.uint8), np.empty((0, config.channels)))
        _replay(self._links[:1].copy(), 0, 0, np.empty(0, np.uint8))  # a restart will not wait to compile

    def _restore(self, channel: int, clock: int, saved: Any) -> None:
        nothing = {"length": 0, "bits": b""}
        for message, whole in ((saved.current, True), (saved.incoming or nothing, False)):
            if message:
                bits = np.unpackbits(np.frombuffer(message["bits"], np.uint8), count=message["length"])
                if _replay(self._links, channel, clock, bits) != (len(bits) if whole else -1):
                    raise StreamError("a restart state holds a malformed quantizer")
        for name in _SAVED:
            if saved[name] is not None:
                self._links[name][channel] = saved[name]

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        _decode(self._links, symbols, decoded)
