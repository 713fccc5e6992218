"""Normalized least-mean-squares filters over past errors: tones, pitch, echoes, the other channel."""

import math

import numpy as np

from zerodelay.audio.records import F32, ZERO, Record, floats, record
from zerodelay.audio.tape import Tape, multiple, positive
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, load, shift_in, store, total

MAX_TAPS = 1024
DAMPING, CAUTION = F32(1 / 2), F32(8)
CROSS_STEP = 5 / 256

FILTER = record(
    recent=floats(LANES),  # also in `history`, where reading what was just written would stall
    stale=floats(LANES),  # `recent` as it was a sample ago
    sums=floats(LANES),  # over the older taps
    weights=floats(MAX_TAPS),
    history=floats(2 * MAX_TAPS + LANES),  # a ring, newest first from `head`, written twice over
    taps="i8",
    head="i8",
    step="f4",
    keep="f4",
    gain="f4",
    energy="f4",
)


def prepare(taps: Record, count: int, step: float) -> None:
    taps["taps"], taps["step"], taps["keep"] = count, step, 1 - 1 / max(count, 1)


@helper
def wake(taps: Record) -> None:
    taps.history[:] = taps.weights[:] = 0
    taps.recent[:] = 0
    taps.energy = taps.gain = 0


@inline
def sweep(taps: Record) -> None:
    """Before `adapt`: apply the last sample's lesson and sum the older taps. It needs nothing of this one."""
    head, gain = taps.head, F32(taps.gain)
    weights = load(taps.weights, 0) + load(taps.stale, 0) * gain
    store(taps.weights, 0, weights)
    sums = weights * ZERO
    for at in range(LANES, taps.taps, LANES):
        weights = load(taps.weights, at) + load(taps.history, head + at + 1) * gain
        store(taps.weights, at, weights)
        sums = sums + weights * load(taps.history, head + at - 1)
    store(taps.sums, 0, sums)


@inline
def adapt(taps: Record, miss: F32, newest: F32, scale: F32) -> F32:
    """Note what the last prediction missed, take in the newest value, and predict the next."""
    before = load(taps.recent, 0)
    recent = shift_in(before, newest)
    prediction = total(load(taps.sums, 0) + load(taps.weights, 0) * recent)
    store(taps.stale, 0, before)
    store(taps.recent, 0, recent)
    floor = scale * scale * DAMPING
    # With the miss in the divisor, no attack can throw the weights far.
    taps.gain = miss * taps.step / (taps.energy + floor + miss * miss * CAUTION)
    taps.energy = taps.energy * taps.keep + floor + newest * newest
    head = taps.head = taps.head - 1 if taps.head else taps.taps
    taps.history[head] = taps.history[head + taps.taps + 1] = newest
    return F32(prediction)


@helper
def carry(taps: Record, tape: Tape, scale: float, fineness: float) -> F32:
    """Returns the prediction that the rounded state makes."""
    if not taps.taps:
        return ZERO
    taps.energy = positive(tape, taps.energy, F32(scale * scale), 2)
    size, prediction = math.sqrt(np.float64(taps.energy) / taps.taps), ZERO
    for at in range(taps.taps):
        value = F32(multiple(tape, taps.history[taps.head + at], size * fineness * 2, size / 2))
        slot = (taps.head + at) % (taps.taps + 1)
        taps.history[slot] = taps.history[slot + taps.taps + 1] = value
        taps.weights[at] = multiple(tape, taps.weights[at], fineness / 16, 1 / 64)
        prediction += taps.weights[at] * value
    store(taps.recent, 0, load(taps.history, taps.head))
    taps.gain = 0
    return prediction
