"""Inter-channel prediction: what a channel gains from the one before it, when the two are nearly copies.

The neighbour's decoded sample is then the best prediction. Unlike mid/side coding, this needs no fixed
gain. The error that remains is mostly the neighbour's quantization noise, so a Wiener estimate from
it refines the neighbour as well.
"""

import math

import numpy as np

from zerodelay.audio.records import F32, ONE, ZERO, Record, clamp, record
from zerodelay.audio.state_io import StateIO, multiple, positive
from zerodelay.jit import helper, inline

COUPLING = record(
    gain="f4",  # from the neighbour's samples to this channel's
    copy_weight="f4",  # how far the prediction moves toward the neighbour's copy
    power="f4",  # of the neighbour's samples
    correlation="f4",  # of the copy's correction with the error it should remove
    energy="f4",  # of that correction
)

GAIN_RATE, WEIGHT_RATE, MAX_GAIN = F32(1 / 128), F32(1 / 64), F32(16)
TINY, LEAST_SHARE = F32(2.0**-20), F32(1 / 64)
VARIANCE = 2.0  # of an error whose mean magnitude is 1, with a margin


@inline
def update_slow(coupling: Record) -> None:
    """The weight is squared, so that chance counts for little."""
    share = clamp(coupling.correlation / (coupling.energy + TINY), ZERO, ONE)
    coupling.copy_weight = share * share if share > LEAST_SHARE else ZERO


@inline
def update_weights(
    coupling: Record, neighbour: F32, sample: F32, correction: F32, error: F32, scale: F32
) -> None:
    """`correction` is the copy less the prediction, and `error` the sample less the prediction."""
    coupling.power += (neighbour * neighbour + scale * scale * TINY - coupling.power) * GAIN_RATE
    move = (sample - coupling.gain * neighbour) * (neighbour * GAIN_RATE / coupling.power)
    gain = clamp(coupling.gain + move, -MAX_GAIN, MAX_GAIN)
    coupling.gain = gain if abs(gain) > TINY * TINY else ZERO
    share = correction / (correction * correction + error * error + scale * scale)
    coupling.correlation += (share * error + TINY * TINY - coupling.correlation) * WEIGHT_RATE
    coupling.energy += (share * correction + TINY * TINY - coupling.energy) * WEIGHT_RATE


@inline
def refinement(coupling: Record, residual_weight: F32, noise: F32, error: F32, scale: F32) -> float:
    """The best guess at the neighbour's quantization error, of variance `noise`, from this one's error."""
    leak = (ONE - coupling.copy_weight) * residual_weight + coupling.copy_weight * coupling.gain
    covariance, variance = np.float64(leak) * noise, VARIANCE * np.float64(scale) * scale
    return float(error * covariance / (covariance * leak if covariance * leak > variance else variance))


@helper
def serialize(coupling: Record, io: StateIO, scale: float, resolution: float) -> None:
    power = coupling.power = positive(io, coupling.power, F32(scale * scale), 1)
    unit = resolution * min(scale / math.sqrt(np.float64(power)), 1.0)
    coupling.gain = multiple(io, coupling.gain, unit, 1.0)
    coupling.energy = positive(io, coupling.energy, ONE, 2)
    coupling.correlation = multiple(io, coupling.correlation, coupling.energy / 16, coupling.energy / 4)
