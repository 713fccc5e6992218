"""Forecasts the error's size from one pitch period earlier.

It keeps the running autocorrelation of the error's envelope, and averages the envelope over all
lags, each weighted by the fourth power of its correlation. So no period has to be picked.
"""

from zerodelay.audio.records import F32, ZERO, Record, floats, larger, record
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, at_least, load, store, total

MAX_LAGS = 1024

PITCH = record(
    correlation=floats(MAX_LAGS),
    history=floats(2 * MAX_LAGS + 3 * LANES),  # a ring, newest first from `head`, written twice over
    lags="i8",
    head="i8",
    envelope="f4",
    mean="f4",
)

SHORTEST_LAG = LANES
ENVELOPE_RATE, MEAN_RATE, CORRELATION_RATE = F32(5 / 16), F32(5 / 256), F32(5 / 1024)
SOFTENING, LEAST_CORRELATION = F32(3 / 16), F32(2.0**-10)


@helper
def forget(pitch: Record) -> None:
    pitch.correlation[:] = pitch.history[:] = 0
    pitch.envelope = pitch.mean = 1


@inline
def adapt(pitch: Record, size: F32, steady: F32) -> F32:
    """Take in an error's size and forecast the next. `steady` is a slow mean of the sizes."""
    envelope = pitch.envelope = pitch.envelope + (size / steady - pitch.envelope) * ENVELOPE_RATE
    softened = envelope / (F32(1) + SOFTENING * envelope)
    pitch.mean += (softened - pitch.mean) * MEAN_RATE
    newest, ring = softened - pitch.mean, pitch.lags + SHORTEST_LAG
    head = pitch.head = pitch.head - 1 if pitch.head else ring - 1
    pitch.history[head] = pitch.history[head + ring] = newest
    sums = weights = load(pitch.correlation, 0) * ZERO
    for at in range(0, pitch.lags, LANES):
        then, correlation = head + SHORTEST_LAG + at, load(pitch.correlation, at)
        correlation = correlation + (load(pitch.history, then) * newest - correlation) * CORRELATION_RATE
        correlation = at_least(correlation, LEAST_CORRELATION)
        store(pitch.correlation, at, correlation)
        square = correlation * correlation
        # Two samples ahead: one for the forecast, and one for the envelope's own lag.
        sums = sums + square * square * load(pitch.history, then - 2)
        weights = weights + square * square
    return larger(pitch.mean + total(sums) / total(weights), ZERO) * steady
