"""NLMS (normalized least-mean-squares) filters over past errors: tones, echoes, the other channel.

They depart from the textbook twice. The weights are updated a sample late, so that the next prediction
need not wait for them. And the error's own square is in the normalizer, so no attack throws them far.
"""

import math

import numpy as np

from zerodelay.audio.records import F32, ZERO, Record, floats, record
from zerodelay.audio.state_io import StateIO, multiple, positive
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, load, shift_in, store, total

MAX_TAPS = 1024
DAMPING, ERROR_WEIGHT = F32(1 / 2), F32(8)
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
    decay="f4",
    gain="f4",
    energy="f4",
)


def prepare(taps: Record, count: int, step: float) -> None:
    taps["taps"], taps["step"], taps["decay"] = count, step, 1 - 1 / max(count, 1)


@helper
def reset(taps: Record) -> None:
    taps.history[:] = taps.weights[:] = 0
    taps.recent[:] = 0
    taps.energy = taps.gain = 0


@inline
def update_weights(taps: Record) -> None:
    """Before `adapt`: apply the last sample's update, and sum the older taps."""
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
def adapt(taps: Record, own_error: F32, newest: F32, scale: F32) -> F32:
    """Note the last prediction's error, take in the newest value, and predict the next."""
    previous = load(taps.recent, 0)
    recent = shift_in(previous, newest)
    prediction = total(load(taps.sums, 0) + load(taps.weights, 0) * recent)
    store(taps.stale, 0, previous)
    store(taps.recent, 0, recent)
    floor = scale * scale * DAMPING
    taps.gain = own_error * taps.step / (taps.energy + floor + own_error * own_error * ERROR_WEIGHT)
    taps.energy = taps.energy * taps.decay + floor + newest * newest
    head = taps.head = taps.head - 1 if taps.head else taps.taps
    taps.history[head] = taps.history[head + taps.taps + 1] = newest
    return F32(prediction)


@helper
def serialize(taps: Record, io: StateIO, scale: float, resolution: float) -> F32:
    """Returns the prediction that the rounded state makes."""
    if not taps.taps:
        return ZERO
    taps.energy = positive(io, taps.energy, F32(scale * scale), 2)
    size, prediction = math.sqrt(np.float64(taps.energy) / taps.taps), ZERO
    for at in range(taps.taps):
        value = F32(multiple(io, taps.history[taps.head + at], size * resolution * 2, size / 2))
        slot = (taps.head + at) % (taps.taps + 1)
        taps.history[slot] = taps.history[slot + taps.taps + 1] = value
        taps.weights[at] = multiple(io, taps.weights[at], resolution / 16, 1 / 64)
        prediction += taps.weights[at] * value
    store(taps.recent, 0, load(taps.history, taps.head))
    taps.gain = 0
    return prediction
