"""Long-term prediction from a pitch period earlier: once for the error, and once for its envelope.

Speech coders pick one lag and send it. With no side channel, this keeps the running autocorrelation,
and averages the predictions from all lags, each weighted by the fourth power of its correlation.
"""

import numpy as np

from zerodelay.audio.records import F32, ONE, ZERO, Memory, Record, larger, record
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, at_least, load, store, total

SHORTEST_LAG = LANES

PITCH = record(
    start="i8",  # in memory, of the correlations. The history follows, as an NLMS filter's does.
    stop="i8",
    lags="i8",
    head="i8",
    rate="f4",
    power="f4",
    envelope="f4",
    mean="f4",
)

LEAST_CORRELATION = F32(2.0**-8)
ENVELOPE_RATE, MEAN_RATE, SOFTENING, EMPHASIS = F32(5 / 16), F32(5 / 256), F32(3 / 16), F32(3 / 2)


@inline
def memory_length(lags: int) -> int:
    return 3 * lags + 2 * SHORTEST_LAG if lags else 0


@helper
def prepare(pitch: Record, start: int, lags: int, rate: float) -> int:
    """Returns where its memory ends."""
    pitch.start, pitch.stop, pitch.lags, pitch.rate = start, start + memory_length(lags), lags, rate
    return int(pitch.stop)


@helper
def reset(pitch: Record, memory: Memory) -> None:
    for at in range(pitch.start, pitch.stop):
        memory[np.uint64(at)] = 0
    pitch.power, pitch.envelope, pitch.mean = 0, 1, 1


@inline
def predict(pitch: Record, memory: Memory, newest: F32, least_power: F32, ahead: int) -> F32:
    pitch.power += (newest * newest + least_power - pitch.power) * pitch.rate
    gain, decay, ring = newest * pitch.rate / pitch.power, ONE - pitch.rate, pitch.lags + SHORTEST_LAG
    pitch.head = pitch.head - 1 if pitch.head else ring - 1
    start, head = pitch.start, pitch.start + pitch.lags + pitch.head
    memory[np.uint64(head)] = memory[np.uint64(head + ring)] = newest
    sums = weights = load(memory, start) * ZERO
    for at in range(0, pitch.lags, LANES):
        then = head + SHORTEST_LAG + at
        correlation = load(memory, start + at) * decay + load(memory, then) * gain
        store(memory, start + at, correlation)
        correlation = at_least(correlation, LEAST_CORRELATION)
        square = correlation * correlation
        sums = sums + square * square * correlation * load(memory, then - ahead)
        weights = weights + square * square
    return F32(total(sums) / total(weights))


@inline
def predict_magnitude(pitch: Record, memory: Memory, magnitude: F32, steady: F32) -> F32:
    """The next error's magnitude from this one's. `steady` is a slow mean of them."""
    envelope = pitch.envelope = pitch.envelope + (magnitude / steady - pitch.envelope) * ENVELOPE_RATE
    softened = envelope / (ONE + SOFTENING * envelope)
    pitch.mean += (softened - pitch.mean) * MEAN_RATE
    # Two samples ahead, since the envelope itself lags by one.
    ahead = predict(pitch, memory, softened - pitch.mean, LEAST_CORRELATION, 2)
    return F32(larger(pitch.mean + ahead * EMPHASIS, ZERO) * steady)
