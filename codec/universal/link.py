"""The decoder of the default code: what one channel's symbols mean.

A link normally outputs the code point that a symbol names. At a *check*, an odd symbol announces a
message, and each later symbol's lowest bit spells the next quantizer while the symbol still names
a level. With no quantizer, or one that the signal has left, the link *scouts*: its levels follow a
running centre and scale until a message arrives. docs/FORMAT.md gives every step.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream import universal_model as layout
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import MAX_PERIOD, Model
from zerodelay.core.mode import Samples, Symbols
from zerodelay.errors import StreamError
from zerodelay.jit import inline, kernel
from zerodelay.universal.codebook import signed

SCOUT_PERIOD = 16  # samples between a scout's checks
MANY_LEVELS = 16  # from here on, a symbol that carries a bit still says enough to steer the scout
MAX_ZEROS = 48

Bits = NDArray[np.uint8]
Record = Any  # an element of a structured array

_REALS = "low high floor octaves centre scale"
_COUNTS = "levels magnitude clock period scouting receiving last run patience calm count pending word lost"
LINK = np.dtype(
    [(name, "f8") for name in _REALS.split()]
    + [(name, "i8") for name in _COUNTS.split()]
    + [("numbers", "i8", 259), ("points", "f8", 256)]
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


def spell(points: NDArray[np.int64], stride: int, shift: int, calm: int) -> Bits:
    """The message for code points at `points * stride * 2**(magnitude - shift)`."""
    bends = np.concatenate((points[:1], np.diff(np.diff(points), prepend=0))).tolist()
    numbers = [shift, stride - 1, calm, *(2 * bend if bend >= 0 else -2 * bend - 1 for bend in bends)]
    words = (f"{number + 4:0{2 * (number + 4).bit_length() - 3}b}" for number in numbers)
    return np.frombuffer("".join(words).encode(), np.uint8) & np.uint8(1)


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


@kernel
def first_period(clock: int) -> int:
    """Samples between a new quantizer's checks: the power of two above twice the clock's root."""
    period = SCOUT_PERIOD
    while period * period <= 4 * clock and period < MAX_PERIOD:
        period *= 2
    return period


@inline
def is_check(link: Record) -> bool:
    """Whether the next symbol, if odd, announces a message."""
    period = SCOUT_PERIOD if link.scouting else link.period
    return bool(link.clock & (period - 1) == 0 and link.clock > 0 and not (link.receiving | link.lost))


@inline
def is_outermost(link: Record, symbol: int) -> bool:
    return bool((symbol == 0) | (symbol == link.levels - 1))


@inline
def swing(link: Record) -> int:
    """The step between an outermost symbol and its partner, which smooth signals seldom take."""
    return int(min(3, link.levels - 1))


@inline
def _swings(link: Record, symbol: int) -> bool:
    ends = is_outermost(link, symbol) | is_outermost(link, link.last)
    return bool(ends & (abs(symbol - link.last) == swing(link)))


@inline
def is_exit(link: Record, symbol: int) -> bool:
    """Whether this symbol would leave the quantizer for the scout."""
    if link.receiving:
        return bool(link.levels >= MANY_LEVELS and is_outermost(link, symbol))
    return bool(link.run >= link.patience and _swings(link, symbol) and not (is_check(link) | link.lost))


@inline
def _adopt(link: Record) -> None:
    step = (link.numbers[1] + 1) * math.ldexp(1.0, link.magnitude - min(link.numbers[0], 64))
    position = gap = 0.0
    for level in range(link.levels):
        number = link.numbers[level + 3]
        bend = float((number >> 1) ^ -(number & 1))
        gap = gap + bend if level > 1 else bend
        position += gap
        link.points[level] = min(max(position * step, link.low), link.high)
    link.scouting = link.receiving = link.count = link.run = 0
    link.period, link.calm = first_period(link.clock), 64 << min(link.numbers[2], 24)


@inline
def _hear(link: Record, bit: int) -> None:
    """Take one bit of a message: M + 3 numbers in the Exp-Golomb code of order 2."""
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
        if link.count == link.levels + 3:
            _adopt(link)


@inline
def _steer(link: Record, centre: float, scale: float) -> None:
    link.centre, link.scale = centre, min(max(scale, link.floor), link.high - link.low)


@inline
def _scout(link: Record, symbol: int) -> float:
    if link.receiving and link.levels < 4:  # the bit is all that the symbol says
        return float(link.centre)
    value = min(max(scout_level(link, symbol), link.low), link.high)
    link.run = min(link.run * (symbol == link.last) + 1, 6) * is_outermost(link, symbol)
    offset = value - link.centre
    # The best of a search over white noise, jumps and smooth sensor signals.
    overload, growth, reach = (1, 4.0, 2.0) if link.levels > 5 else (2, 2.0, 1.25)
    if link.levels == 2:
        overload, growth, reach = 3, 1.5, 0.75
    if link.clock == 0:
        _steer(link, value, abs(offset))
    elif link.levels >= MANY_LEVELS or not link.receiving:
        if link.run >= overload:
            _steer(link, value, link.scale * (growth if link.run < 6 else 2 * growth))
        else:
            _steer(link, link.centre + offset / 2, link.scale + (reach * abs(offset) - link.scale) / 4)
    return float(value)


@inline
def _look_up(link: Record, symbol: int) -> float:
    value = link.points[symbol]
    if is_exit(link, symbol):
        link.scouting, link.run = 1, 1
        _steer(link, value, 2 * (link.points[link.levels - 1] - link.points[0]))
    elif not link.receiving:
        # Patience follows the swings that the signal makes by itself, so that few must be avoided.
        if link.run >= link.patience:
            link.patience = min(MAX_PERIOD, link.patience + 1 + link.patience // 8)
        elif link.clock & (link.calm - 1) == 0:
            link.patience = max(1, link.patience - 1 - link.patience // 8)
        link.run = min(link.run + 1, MAX_PERIOD) * _swings(link, symbol)
    return float(value)


@inline
def receive(link: Record, symbol: int) -> float:
    """Take one symbol and return its sample."""
    check = is_check(link)
    value = _scout(link, symbol) if link.scouting else _look_up(link, symbol)
    if link.receiving:
        _hear(link, symbol & 1)
    elif check:
        link.receiving = symbol & 1
        if link.clock & (4 * link.period - 1) == 0:  # the longer a quantizer lasts, the fewer checks
            link.period = min(2 * link.period, MAX_PERIOD)
    link.last = symbol
    link.clock += 1
    return value


@kernel
def _decode(links: NDArray[np.void], symbols: Symbols, decoded: Samples) -> None:
    for channel in range(len(links)):
        for frame in range(len(symbols)):
            decoded[frame, channel] = receive(links[channel], signed(symbols[frame, channel]))


@kernel
def _replay(links: NDArray[np.void], channel: int, bits: Bits) -> int:
    """Hear a message, or the start of one. Return how many bits completed it, or -1."""
    link = links[channel]
    link.receiving = 1
    for heard in range(len(bits)):
        _hear(link, signed(bits[heard]))
        if not link.receiving:
            return heard + 1
    return -1


_SAVED = ("scouting", "receiving", "last", "run", "patience", "period", "centre", "scale")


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
                self._restore(channel, saved)
            self._links["clock"] = fields.clock
        self.decode(np.empty((0, config.channels), np.uint8), np.empty((0, config.channels)))
        _replay(self._links[:1].copy(), 0, np.empty(0, np.uint8))  # a restart will not wait to compile

    def _restore(self, channel: int, saved: Any) -> None:
        nothing: dict[str, Any] = {"length": 0, "bits": b""}
        for message, whole in ((saved.current, True), (saved.incoming or nothing, False)):
            if message:
                bits = np.unpackbits(np.frombuffer(message["bits"], np.uint8), count=message["length"])
                if _replay(self._links, channel, bits) != (len(bits) if whole else -1):
                    raise StreamError("a restart state holds a malformed quantizer")
        for name in _SAVED:
            if saved[name] is not None:
                self._links[name][channel] = saved[name]

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        _decode(self._links, symbols, decoded)

    def restart(self) -> None:
        """The encoder rounds nothing."""

    def bridge(self, guess: Samples) -> None:
        """Keep the present levels until the next restart point: a misheard message could be loud."""
        if len(guess):
            self._links["clock"] += len(guess)
            self._links["lost"], self._links["receiving"] = True, False
