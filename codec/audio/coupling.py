"""What a channel gains from the one before it, when the two are nearly copies.

The neighbour's decoded sample is then the best prediction, and the error that remains is mostly
the neighbour's quantization noise. So coding that error refines the neighbour as well.
"""

import math

import numpy as np

from zerodelay.audio.records import F32, ONE, ZERO, Record, clamp, record
from zerodelay.audio.tape import Tape, multiple, positive
from zerodelay.jit import helper, inline

COUPLING = record(
    gain="f4",  # from the neighbour's samples to this channel's
    trust="f4",  # how far the prediction moves toward the neighbour's copy
    power="f4",  # of the neighbour's samples
    agreement="f4",  # of the copy's correction with the error it should remove
    spread="f4",  # of that correction
)

GAIN_RATE, TRUST_RATE, MAX_GAIN = F32(1 / 128), F32(1 / 64), F32(16)
TINY, LEAST_SHARE = F32(2.0**-20), F32(1 / 64)
VARIANCE = 2.0  # of an error whose mean size is 1, with room for doubt


@inline
def tend(coupling: Record) -> None:
    """The trust is squared, so that chance counts for little."""
    share = clamp(coupling.agreement / (coupling.spread + TINY), ZERO, ONE)
    coupling.trust = share * share if share > LEAST_SHARE else ZERO


@inline
def study(coupling: Record, neighbour: F32, sample: F32, correction: F32, error: F32, scale: F32) -> None:
    """`correction` is the copy less the prediction, and `error` the sample less the prediction."""
    coupling.power += (neighbour * neighbour + scale * scale * TINY - coupling.power) * GAIN_RATE
    move = (sample - coupling.gain * neighbour) * (neighbour * GAIN_RATE / coupling.power)
    gain = clamp(coupling.gain + move, -MAX_GAIN, MAX_GAIN)
    coupling.gain = gain if abs(gain) > TINY * TINY else ZERO
    share = correction / (correction * correction + error * error + scale * scale)
    coupling.agreement += (share * error + TINY * TINY - coupling.agreement) * TRUST_RATE
    coupling.spread += (share * correction + TINY * TINY - coupling.spread) * TRUST_RATE


@inline
def refinement(coupling: Record, borrowing: F32, noise: F32, error: F32, scale: F32) -> float:
    """The best guess at the neighbour's quantization error, of variance `noise`, from this one's error."""
    leak = (ONE - coupling.trust) * borrowing + coupling.trust * coupling.gain
    covariance, variance = np.float64(leak) * noise, VARIANCE * np.float64(scale) * scale
    return float(error * covariance / (covariance * leak if covariance * leak > variance else variance))


@helper
def carry(coupling: Record, tape: Tape, scale: float, fineness: float) -> None:
    power = coupling.power = positive(tape, coupling.power, F32(scale * scale), 1)
    unit = fineness * min(scale / math.sqrt(np.float64(power)), 1.0)
    coupling.gain = multiple(tape, coupling.gain, unit, 1.0)
    coupling.spread = positive(tape, coupling.spread, ONE, 2)
    coupling.agreement = multiple(tape, coupling.agreement, coupling.spread / 16, coupling.spread / 4)
