"""Muting, for digital silence, which no running scale could reach exactly or leave quickly.

It is like a speech coder's silence suppression, but signalled in band, as there is no side channel.
A channel starts muted, and symbol 0 then means an exact zero. Any other symbol unmutes it, and gives
the first sample's sign and magnitude. With too few levels for that, the magnitude alone comes in unary.
The mute sequence, a run of the two quietest symbols in turn, mutes the channel again.

That sequence opens the loop, so a predictor that still holds a tone would ring. The encoder tries it on
a copy first, and waits if it would be heard.
"""

import numpy as np

from zerodelay.audio.records import F32, Record, power_of_two, record
from zerodelay.audio.state_io import StateIO, integer
from zerodelay.jit import helper, inline

MUTE = record(
    mute_count="i8",  # symbols of the mute sequence in a row; all of it while muted
    unary_count="i8",
    zero_run="i8",  # input samples in a row, known to the encoder alone
    hangover="i8",  # how many zeros it takes
    next_try="i8",  # and how many before another try
    peak="f8",  # of the output for those zeros, since the last try
    tolerance="f8",  # how far from zero the mute sequence may take the output
    sending="?",
    levels="i8",
    lowest="f4",
    highest="f4",
)

SEQUENCE_LENGTH, PENDING_FROM = 48, 16
UNARY_BELOW = 8  # levels
OCTAVES_A_COUNT, MAX_COUNT = 2, 41
WATCHED, FAINT = 32, 3 * 2.0**-15  # samples before the first try; of full scale


@inline
def prepare(mute: Record, levels: int, hangover: int, lowest: float, highest: float) -> None:
    mute.mute_count, mute.hangover = SEQUENCE_LENGTH, max(SEQUENCE_LENGTH, hangover)
    mute.levels, mute.lowest, mute.highest = levels, lowest, highest


@inline
def muted(mute: Record) -> bool:
    return bool(mute.mute_count == SEQUENCE_LENGTH)


@inline
def stays(mute: Record) -> bool:
    """Whether a muted channel's next zero changes nothing, so that it needs no coding."""
    return bool(mute.unary_count == mute.zero_run == 0 and not mute.sending)


@inline
def mute_pending(mute: Record) -> bool:
    """The symbols may be the mute sequence's, and so say nothing of the input."""
    return bool(mute.mute_count >= PENDING_FROM)


@inline
def detect(mute: Record, quantizer: Record, symbol: np.int64) -> None:
    mute.mute_count = (mute.mute_count + 1) * (symbol == quantizer.mute_sequence[mute.mute_count & 1])


@inline
def due(mute: Record) -> bool:
    return bool(mute.zero_run >= max(mute.hangover, mute.next_try) and not mute.sending)


@helper
def begin(mute: Record) -> None:
    """The sequence may be as loud as the output already was, or faint. What rounds to zero must stay so."""
    allowed = mute.lowest / 2 if mute.peak < mute.lowest / 2 else max(mute.peak, FAINT * mute.highest)
    mute.tolerance, mute.peak, mute.sending = min(mute.tolerance, allowed), 0, True
    # Tries take time, and there is no hurry once the output is zeros anyway.
    mute.next_try = mute.zero_run + (mute.hangover // 2 if allowed < mute.lowest else mute.zero_run // 32)


@inline
def overrides(mute: Record, sample: float) -> bool:
    mute.zero_run = (mute.zero_run + 1) * (sample == 0)
    watching = mute.zero_run >= mute.hangover - WATCHED
    return bool(watching or mute.sending or mute.mute_count == SEQUENCE_LENGTH - 1)


@helper
def override(mute: Record, quantizer: Record, symbol: int, upward: bool, predicted: float, scale: F32) -> int:
    """The encoder's symbol: the mute sequence while the zeros last, and never its last symbol by chance."""
    quiet = int(quantizer.mute_sequence[mute.mute_count & 1])
    if mute.sending and mute.zero_run:
        return quiet
    if mute.zero_run == mute.hangover - WATCHED:
        mute.tolerance, mute.peak, mute.next_try = np.inf, 0, 0
    mute.sending, mute.peak = False, max(mute.peak, abs(predicted + quantizer.levels[symbol] * scale))
    if symbol == quiet and mute.mute_count == SEQUENCE_LENGTH - 1:
        return symbol + 1 if upward or symbol == 0 else symbol - 1
    return symbol


@helper
def _onset_level(mute: Record, symbol: int) -> float:
    """What an unmuting symbol means. The levels are logarithmic, and closest at the loud end."""
    steps = (mute.levels - 3) // 2
    down = max(steps - (symbol - 1) // 2, 0)
    low, high = F32(mute.lowest).view(np.int32), F32(mute.highest).view(np.int32)
    magnitude = np.float64(np.int32(high - (high - low) * down * down // (steps * steps)).view(F32))
    return magnitude if symbol % 2 else -magnitude


@helper
def _unary_level(mute: Record) -> float:
    return float(np.float64(mute.lowest) * power_of_two(OCTAVES_A_COUNT * (mute.unary_count - 1)))


@helper
def encode_muted(mute: Record, sample: float) -> int:
    mute.zero_run, mute.sending = 0, False
    if sample == 0:
        return 0
    best = 1
    if mute.levels < UNARY_BELOW:
        return int(mute.unary_count == 0 or abs(sample) > _unary_level(mute) * (1 << OCTAVES_A_COUNT))
    for symbol in range(2, mute.levels):
        if abs(sample - _onset_level(mute, symbol)) < abs(sample - _onset_level(mute, best)):
            best = symbol
    return best


@helper
def decode_muted(mute: Record, symbol: int) -> tuple[float, float]:
    """The sample that a symbol means, and the scale to unmute with, or 0 to stay muted."""
    if mute.levels >= UNARY_BELOW:
        sample = _onset_level(mute, symbol) if symbol else 0.0
        return sample, abs(sample) * 2 / (mute.levels + 3)
    scale = _unary_level(mute) if mute.unary_count and not symbol else 0.0
    mute.unary_count = min(mute.unary_count + 1, MAX_COUNT) if symbol else 0
    return 0.0, scale


@helper
def serialize(mute: Record, io: StateIO) -> None:
    mute.mute_count = max(0, min(integer(io, mute.mute_count, 0), SEQUENCE_LENGTH))
    mute.unary_count = max(0, min(integer(io, mute.unary_count, 0), MAX_COUNT))
