"""NLMS (normalized least-mean-squares) filters over past errors: tones, echoes, the other channel.

They depart from the textbook twice. The weights are updated a sample late, so that the next prediction
need not wait for them. And the error's own square is in the normalizer, so no attack throws them far.
"""

import math

import numpy as np

from zerodelay.audio.records import F32, ZERO, Memory, Record, floats, record
from zerodelay.audio.state_io import StateIO, multiple, positive
from zerodelay.intrinsics import rarely
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, load, shift_in, store, total

DAMPING, ERROR_WEIGHT = F32(1 / 2), F32(8)
CROSS_STEP = 5 / 256
LEAST_GAIN = 2.0**-100  # in format 2

FILTER = record(
    recent=floats(LANES),  # also in the history, where reading what was just written would stall
    stale=floats(LANES),  # `recent` as it was a sample ago
    sums=floats(LANES),  # over the older taps
    start="i8",  # in memory, of the weights. The history follows: a ring, newest first, written twice over.
    taps="i8",
    head="i8",
    step="f4",
    decay="f4",
    gain="f4",
    least_gain="f4",  # Less is taken as 0: were it subnormal, a loud history would make its rounding count.
    energy="f4",
)


@inline
def memory_length(count: int) -> int:
    return 3 * count + LANES if count else 0


@helper
def prepare(taps: Record, start: int, count: int, step: float, least_gain: float) -> int:
    """Returns where its memory ends."""
    taps.start, taps.taps, taps.step, taps.decay = start, count, step, 1 - 1 / max(count, 1)
    taps.least_gain = least_gain
    return start + memory_length(count)


@helper
def reset(taps: Record) -> None:
    """Its memory must be cleared too."""
    taps.recent[:] = 0
    taps.energy = taps.gain = 0


@inline
def update_weights(taps: Record, memory: Memory, count: int) -> None:
    """Before `adapt`: apply the last sample's update, and sum the older taps."""
    start, gain = taps.start, F32(taps.gain)
    weights, newest = load(memory, start) + load(taps.stale, 0) * gain, start + count + taps.head
    store(memory, start, weights)
    sums = weights * ZERO
    for at in range(LANES, count, LANES):
        weights = load(memory, start + at) + load(memory, newest + at + 1) * gain
        store(memory, start + at, weights)
        sums = sums + weights * load(memory, newest + at - 1)
    store(taps.sums, 0, sums)


@inline
def _remember(taps: Record, memory: Memory, count: int, slot: int, value: F32) -> None:
    memory[np.uint64(taps.start + count + slot)] = memory[np.uint64(taps.start + 2 * count + slot + 1)] = (
        value
    )


@inline
def adapt(taps: Record, memory: Memory, count: int, own_error: F32, newest: F32, scale: F32) -> F32:
    """Note the last prediction's error, take in the newest value, and predict the next."""
    previous = load(taps.recent, 0)
    recent = shift_in(previous, newest)
    prediction = total(load(taps.sums, 0) + load(memory, taps.start) * recent)
    store(taps.stale, 0, previous)
    store(taps.recent, 0, recent)
    floor = scale * scale * DAMPING
    gain = own_error * taps.step / (taps.energy + floor + own_error * own_error * ERROR_WEIGHT)
    taps.gain = gain
    if rarely(abs(gain) < taps.least_gain):
        taps.gain = 0
    taps.energy = taps.energy * taps.decay + floor + newest * newest
    taps.head = taps.head - 1 if taps.head else count
    _remember(taps, memory, count, taps.head, newest)
    return F32(prediction)


@helper
def serialize(taps: Record, memory: Memory, io: StateIO, scale: float, resolution: float) -> F32:
    """Returns the prediction that the rounded state makes."""
    if not taps.taps:
        return ZERO
    taps.energy = positive(io, taps.energy, F32(scale * scale), 2)
    size, prediction = math.sqrt(np.float64(taps.energy) / taps.taps), ZERO
    newest = taps.start + taps.taps + taps.head
    for at in range(taps.taps):
        value = F32(multiple(io, memory[np.uint64(newest + at)], size * resolution * 2, size / 2))
        _remember(taps, memory, taps.taps, (taps.head + at) % (taps.taps + 1), value)
        weight = F32(multiple(io, memory[np.uint64(taps.start + at)], resolution / 16, 1 / 64))
        memory[np.uint64(taps.start + at)], prediction = weight, prediction + weight * value
    store(taps.recent, 0, load(memory, newest))
    taps.gain = 0
    return prediction
