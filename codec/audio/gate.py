"""Digital silence, which no running scale could reach exactly or leave quickly.

A channel starts asleep, and symbol 0 then means an exact zero. Any other symbol wakes it and gives
the first sample's sign and size. A run of the middle symbols, taken in turn, puts it back to sleep.
"""

import numpy as np

from zerodelay.audio.records import F32, Record, record
from zerodelay.jit import helper, inline

GATE = record(
    lullaby=("i8", (2,)),
    heard="i8",  # symbols of the lullaby in a row; LULLABY when asleep
    zeros="i8",  # input samples in a row, known to the encoder alone
    patience="i8",  # how many zeros it takes
    rungs="i8",
    lowest="i8",  # the bits of the smallest float32 that a waking symbol can mean
    highest="i8",
)

LULLABY = 48


def prepare(gate: Record, levels: int, samplerate: int, lowest: float, highest: float) -> None:
    gate["lullaby"] = (levels - 1) // 2, (levels // 2 if levels > 2 else 0)
    gate["heard"], gate["patience"] = LULLABY, max(LULLABY, samplerate // 50)
    gate["rungs"] = max((levels - 1) // 2, 1)
    gate["lowest"], gate["highest"] = F32(lowest).view(np.int32), F32(highest).view(np.int32)


@inline
def asleep(gate: Record) -> bool:
    return bool(gate.heard == LULLABY)


@inline
def listen(gate: Record, symbol: int) -> None:
    gate.heard = (gate.heard + 1) * (symbol == gate.lullaby[gate.heard & 1])


@inline
def must_steer(gate: Record, sample: float) -> bool:
    gate.zeros = (gate.zeros + 1) * (sample == 0)
    return bool(gate.zeros >= gate.patience or gate.heard == LULLABY - 1)


@helper
def steer(gate: Record, symbol: int, upward: bool) -> int:
    """The encoder's symbol: the lullaby after enough zeros, and never its last note by chance."""
    if gate.zeros >= gate.patience:
        return int(gate.lullaby[gate.heard & 1])
    if symbol == gate.lullaby[1]:
        return symbol + 1 if upward or symbol == 0 else symbol - 1
    return symbol


@helper
def first_sample(gate: Record, symbol: int) -> float:
    """What a waking symbol means. The ladder of sizes has its rungs closest at the loud end."""
    steps = max(gate.rungs - 1, 1)
    down = max(steps - (symbol - 1) // 2, 0)
    bits = gate.highest - (gate.highest - gate.lowest) * down * down // (steps * steps)
    size = float(np.int32(bits).view(F32))
    return size if symbol % 2 else -size


@helper
def waking_symbol(gate: Record, sample: float, levels: int) -> int:
    best = 1
    for symbol in range(2, levels):
        if abs(sample - first_sample(gate, symbol)) < abs(sample - first_sample(gate, best)):
            best = symbol
    gate.zeros = 0
    return best
