"""Digital silence, which no running scale could reach exactly or leave quickly.

A channel starts asleep, and symbol 0 then means an exact zero. Any other symbol wakes it, and gives
the first sample's sign and size. With too few levels for that, a run of 1s counts out the size alone.
The lullaby, a run of the two quietest symbols in turn, puts the channel back to sleep.
"""

import math

import numpy as np

from zerodelay.audio.records import F32, Record, record
from zerodelay.audio.tape import Tape, whole
from zerodelay.jit import helper, inline

GATE = record(
    heard="i8",  # symbols of the lullaby in a row; LULLABY when asleep
    climbed="i8",  # 1s counted so far
    zeros="i8",  # input samples in a row, known to the encoder alone
    patience="i8",  # how many zeros it takes
    levels="i8",
    lowest="f4",
    highest="f4",
)

LULLABY, DROWSY = 48, 16
COUNTING_BELOW = 8  # levels
OCTAVES_A_COUNT, MAX_COUNT = 2, 41


def prepare(gate: Record, levels: int, samplerate: int, lowest: float, highest: float) -> None:
    gate["heard"], gate["patience"] = LULLABY, max(LULLABY, samplerate // 50)
    gate["levels"], gate["lowest"], gate["highest"] = levels, lowest, highest


@inline
def asleep(gate: Record) -> bool:
    return bool(gate.heard == LULLABY)


@inline
def drowsy(gate: Record) -> bool:
    """The symbols may be the lullaby's, and so say nothing of the input."""
    return bool(gate.heard >= DROWSY)


@inline
def listen(gate: Record, quantizer: Record, symbol: int) -> None:
    gate.heard = (gate.heard + 1) * (symbol == quantizer.quietest[gate.heard & 1])


@inline
def must_steer(gate: Record, sample: float) -> bool:
    gate.zeros = (gate.zeros + 1) * (sample == 0)
    return bool(gate.zeros >= gate.patience or gate.heard == LULLABY - 1)


@helper
def steer(gate: Record, quantizer: Record, symbol: int, upward: bool) -> int:
    """The encoder's symbol: the lullaby after enough zeros, and never its last note by chance."""
    if gate.zeros >= gate.patience:
        return int(quantizer.quietest[gate.heard & 1])
    if symbol == quantizer.quietest[1]:
        return symbol + 1 if upward or symbol == 0 else symbol - 1
    return symbol


@helper
def _rung(gate: Record, symbol: int) -> float:
    """What a waking symbol means. The ladder's rungs are closest at the loud end."""
    steps = (gate.levels - 3) // 2
    down = max(steps - (symbol - 1) // 2, 0)
    low, high = F32(gate.lowest).view(np.int32), F32(gate.highest).view(np.int32)
    size = np.float64(np.int32(high - (high - low) * down * down // (steps * steps)).view(F32))
    return size if symbol % 2 else -size


@helper
def _counted(gate: Record) -> float:
    return math.ldexp(np.float64(gate.lowest), OCTAVES_A_COUNT * (gate.climbed - 1))


@helper
def symbol_in_sleep(gate: Record, sample: float) -> int:
    """The encoder's symbol for a channel that is asleep."""
    if sample == 0:
        return 0
    gate.zeros, best = 0, 1
    if gate.levels < COUNTING_BELOW:
        return int(gate.climbed == 0 or abs(sample) > _counted(gate) * (1 << OCTAVES_A_COUNT))
    for symbol in range(2, gate.levels):
        if abs(sample - _rung(gate, symbol)) < abs(sample - _rung(gate, best)):
            best = symbol
    return best


@helper
def hear_in_sleep(gate: Record, symbol: int) -> tuple[float, float]:
    """The sample that a symbol means, and the scale to wake with, or 0 to sleep on."""
    if gate.levels >= COUNTING_BELOW:
        sample = _rung(gate, symbol) if symbol else 0.0
        return sample, abs(sample) * 2 / (gate.levels + 3)
    size = _counted(gate) if gate.climbed and not symbol else 0.0
    gate.climbed = min(gate.climbed + 1, MAX_COUNT) if symbol else 0
    return 0.0, size


@helper
def carry(gate: Record, tape: Tape) -> None:
    gate.heard = max(0, min(whole(tape, gate.heard, 0), LULLABY))
    gate.climbed = max(0, min(whole(tape, gate.climbed, 0), MAX_COUNT))
