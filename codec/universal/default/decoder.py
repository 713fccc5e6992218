"""The default code's decoder: a codebook, a reader of the next codebook, and a fallback quantizer.

A symbol normally names a code point. At a *flag*, an odd symbol announces a message, and each later symbol's
lowest bit carries the next codebook while the symbol still names a level, as in robbed-bit signalling.
At the start, and after an *escape*, the *fallback* is in use until a message arrives. It is Jayant's
backward-adaptive quantizer, with a centre that adapts too, since there is no predictor to follow an offset.

The format freezes every constant here. docs/FORMAT.md gives each step.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream import golomb
from zerodelay.bitstream import universal_model as layout
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import MAX_PERIOD, Model
from zerodelay.core.mode import Samples, Symbols
from zerodelay.errors import StreamError
from zerodelay.jit import inline, kernel
from zerodelay.universal.codebook import signed

MIN_PERIOD = 16  # samples between flags, in the fallback and at the least
MANY_LEVELS = 16  # from here on, a symbol that carries a bit still says enough to adapt the fallback
GOLOMB_ORDER, MAX_ZEROS = 2, 48
HEADER = 3  # a message's numbers before the code points

Bits = NDArray[np.uint8]
Records = NDArray[np.void]
Record = Any  # one of them

_REALS = "low high min_scale octaves centre scale"
_COUNTS = "levels magnitude clock flag_period fallback receiving last run escape_run decay_period unsynced"
_READER = "count pending word"  # of a message
STATE = np.dtype(
    [(name, "f8") for name in _REALS.split()]
    + [(name, "i8") for name in _COUNTS.split() + _READER.split()]
    + [("numbers", "i8", HEADER + 256), ("points", "f8", 256)]
)
"""One channel, in the names of docs/FORMAT.md. The encoder runs a copy."""


def initial_states(config: Config, model: Model) -> Records:
    """Every channel's state at the start of a stream."""
    states = np.zeros(config.channels, STATE)
    octaves = min(32, round(math.log2(config.full_scale / config.step)) + 2) if config.step else 32
    half = (model.high - model.low) / 2
    states["low"], states["high"], states["levels"] = model.low, model.high, config.levels
    states["magnitude"] = math.frexp(max(-model.low, model.high))[1]
    states["octaves"], states["min_scale"] = octaves, half / 2**octaves
    states["centre"], states["scale"] = model.low + half, half
    states["fallback"], states["flag_period"], states["escape_run"] = True, MIN_PERIOD, 3
    return states


@kernel
def message_bits(points: NDArray[np.int64], stride: int, shift: int, decay: int) -> Bits:
    """The message for code points at `points * stride * 2**(magnitude - shift)`."""
    numbers, bits, gap = [shift, stride - 1, decay, golomb.fold(points[0])], [], 0
    for level in range(1, len(points)):
        before, gap = gap, points[level] - points[level - 1]
        numbers.append(golomb.fold(gap - before))
    for number in numbers:
        word, length = golomb.encode(number, GOLOMB_ORDER)
        for place in range(length - 1, -1, -1):
            bits.append(word >> min(place, 63) & 1)
    return np.array(bits, np.uint8)


@inline
def fallback_level(state: Record, symbol: int) -> float:
    """What a symbol means to the fallback. The levels rise, crowd at the centre, and reach far."""
    z = (2 * symbol + 1 - state.levels) / state.levels
    if state.clock > 0:
        return float(state.centre + state.scale * (z / (1 - z * z)))
    # Nothing is known yet, not even the size: the levels span all of the source's octaves.
    depth = 1 + 1 / state.levels - abs(z)
    drop = state.octaves * (depth * depth)
    return float(state.centre + state.scale * np.sign(z) * ((1 - (drop - int(drop)) / 2) / (1 << int(drop))))


@kernel
def first_period(clock: int) -> int:
    """Samples between a new codebook's flags: the power of two above twice the clock's root."""
    period = MIN_PERIOD
    while period * period <= 4 * clock and period < MAX_PERIOD:
        period *= 2
    return period


@inline
def is_flag(state: Record) -> bool:
    """Whether the next symbol, if odd, announces a message."""
    period = MIN_PERIOD if state.fallback else state.flag_period
    due = state.clock & (period - 1) == 0 and state.clock > 0
    return bool(due and not (state.receiving | state.unsynced))


@inline
def _is_outermost(state: Record, symbol: int) -> bool:
    return bool((symbol == 0) | (symbol == state.levels - 1))


@inline
def toggle_step(state: Record) -> int:
    """The step between an outermost symbol and its partner, which smooth signals seldom take."""
    return int(min(3, state.levels - 1))


@inline
def _is_toggle(state: Record, symbol: int) -> bool:
    ends = _is_outermost(state, symbol) | _is_outermost(state, state.last)
    return bool(ends & (abs(symbol - state.last) == toggle_step(state)))


@inline
def is_escape(state: Record, symbol: int) -> bool:
    """Whether this symbol would leave the codebook for the fallback."""
    if state.receiving:
        return bool(state.levels >= MANY_LEVELS and _is_outermost(state, symbol))
    last_toggle = state.run >= state.escape_run and _is_toggle(state, symbol)
    return bool(last_toggle and not (is_flag(state) | state.unsynced))


@inline
def _load_codebook(state: Record) -> None:
    step = (state.numbers[1] + 1) * math.ldexp(1.0, state.magnitude - min(state.numbers[0], 64))
    position = gap = 0.0
    for level in range(state.levels):
        difference = float(golomb.unfold(state.numbers[HEADER + level]))
        gap = gap + difference if level > 1 else difference
        position += gap
        state.points[level] = min(max(position * step, state.low), state.high)
    state.fallback = state.receiving = state.count = state.run = 0
    state.flag_period, state.decay_period = first_period(state.clock), 64 << min(state.numbers[2], 24)


@inline
def _read_bit(state: Record, bit: int) -> None:
    """Take one bit of a message, which is `HEADER` + M Exp-Golomb numbers."""
    bit |= state.word == 0 and state.pending == MAX_ZEROS
    state.word, state.pending = golomb.read_bit(state.word, state.pending, bit, GOLOMB_ORDER)
    if state.pending == 0:
        state.numbers[state.count], state.word = state.word - (1 << GOLOMB_ORDER), 0
        state.count += 1
        if state.count == HEADER + state.levels:
            _load_codebook(state)


@inline
def _adapt(state: Record, centre: float, scale: float) -> None:
    state.centre, state.scale = centre, min(max(scale, state.min_scale), state.high - state.low)


@inline
def _decode_fallback(state: Record, symbol: int) -> float:
    if state.receiving and state.levels < 4:  # the bit is all that the symbol says
        return float(state.centre)
    value = min(max(fallback_level(state, symbol), state.low), state.high)
    state.run = min(state.run * (symbol == state.last) + 1, 6) * _is_outermost(state, symbol)
    offset = value - state.centre
    # The best of a search over white noise, jumps and smooth sensor signals.
    overload_run, expansion, loading = (1, 4.0, 2.0) if state.levels > 5 else (2, 2.0, 1.25)
    if state.levels == 2:
        overload_run, expansion, loading = 3, 1.5, 0.75
    if state.clock == 0:
        _adapt(state, value, abs(offset))
    elif state.levels >= MANY_LEVELS or not state.receiving:
        if state.run >= overload_run:
            _adapt(state, value, state.scale * (expansion if state.run < 6 else 2 * expansion))
        else:
            _adapt(state, state.centre + offset / 2, state.scale + (loading * abs(offset) - state.scale) / 4)
    return float(value)


@inline
def _decode_codebook(state: Record, symbol: int) -> float:
    value = state.points[symbol]
    if is_escape(state, symbol):
        state.fallback, state.run = 1, 1
        _adapt(state, value, 2 * (state.points[state.levels - 1] - state.points[0]))
    elif not state.receiving:
        # An escape outlasts the toggles that the signal makes by itself, so that few must be avoided.
        if state.run >= state.escape_run:
            state.escape_run = min(MAX_PERIOD, state.escape_run + 1 + state.escape_run // 8)
        elif state.clock & (state.decay_period - 1) == 0:
            state.escape_run = max(1, state.escape_run - 1 - state.escape_run // 8)
        state.run = min(state.run + 1, MAX_PERIOD) * _is_toggle(state, symbol)
    return float(value)


@inline
def decode_symbol(state: Record, symbol: int) -> float:
    """Take one symbol and return its sample."""
    flag = is_flag(state)
    value = _decode_fallback(state, symbol) if state.fallback else _decode_codebook(state, symbol)
    if state.receiving:
        _read_bit(state, symbol & 1)
    elif flag:
        state.receiving = symbol & 1
        if state.clock & (4 * state.flag_period - 1) == 0:  # the longer a codebook lasts, the fewer flags
            state.flag_period = min(2 * state.flag_period, MAX_PERIOD)
    state.last = symbol
    state.clock += 1
    return value


@kernel
def _decode(states: Records, symbols: Symbols, decoded: Samples) -> None:
    for channel in range(len(states)):
        for frame in range(len(symbols)):
            decoded[frame, channel] = decode_symbol(states[channel], signed(symbols[frame, channel]))


@kernel
def _replay(states: Records, channel: int, bits: Bits) -> int:
    """Read a message, or the start of one. Return how many bits completed it, or -1."""
    state = states[channel]
    state.receiving = 1
    for index in range(len(bits)):
        _read_bit(state, signed(bits[index]))
        if not state.receiving:
            return index + 1
    return -1


_SAVED = ("fallback", "receiving", "last", "run", "escape_run", "flag_period", "centre", "scale")


def restart_fields(state: Record, current: Bits, incoming: Bits) -> dict[str, Any]:
    """One channel's part of a restart state, given the bits of its codebook and of the next so far."""
    fields = {name: state[name].item() for name in _SAVED}
    for name, bits in (("current", current), ("incoming", incoming)):
        fields[name] = {"length": len(bits), "bits": np.packbits(bits).tobytes()}
    return fields


class DefaultDecoder:
    """Decodes the default code of both modes."""

    def __init__(self, config: Config, model: Model, state: bytes) -> None:
        self._states = initial_states(config, model)
        if state:
            fields = layout.parse(layout.DEFAULT_STATE, state, config)
            for channel, saved in enumerate(fields.channels):
                self._restore(channel, saved)
            self._states["clock"] = fields.clock
        self.decode(np.empty((0, config.channels), np.uint8), np.empty((0, config.channels)))
        _replay(self._states[:1].copy(), 0, np.empty(0, np.uint8))  # a restart will not wait to compile

    def _restore(self, channel: int, saved: Any) -> None:
        for message, whole in ((saved.current, True), (saved.incoming, False)):
            if message:
                bits = np.unpackbits(np.frombuffer(message["bits"], np.uint8), count=message["length"])
                if _replay(self._states, channel, bits) != (len(bits) if whole else -1):
                    raise StreamError("a restart state holds a malformed quantizer")
        for name in _SAVED:
            if saved[name] is not None:
                self._states[name][channel] = saved[name]

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        _decode(self._states, symbols, decoded)

    def restart(self) -> None:
        """The encoder rounds nothing."""

    def bridge(self, guess: Samples) -> None:
        """Keep the present levels until the next restart point: a misread message could be loud."""
        if len(guess):
            self._states["clock"] += len(guess)
            self._states["unsynced"], self._states["receiving"] = True, False
