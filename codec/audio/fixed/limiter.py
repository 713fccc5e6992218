"""Limits the prediction, with a peak follower.

ADPCM coders keep a predictor stable by bounding its coefficients. That is not enough here, where a
lattice can ring if the levels are too few to pull it back, and a filter can learn to repeat its own
pulses. An error that points outward proves the input to be beyond the prediction, so the prediction
is held near the largest value that was so proven.
"""

from zerodelay.audio.records import F32, Record, larger, record
from zerodelay.jit import inline

LIMITER = record(peak="f4", on="?")

MARGIN, UNCERTAINTY, DECAY = F32(2), F32(1 / 2), F32(1 - 2.0**-12)
HEADROOM = F32(5 / 8)  # in scales: under 1, so that undoing a wild prediction does not raise the scale


@inline
def limit(limiter: Record, scale: F32) -> F32:
    return F32(limiter.peak * MARGIN + scale * HEADROOM)


@inline
def adapt(limiter: Record, prediction: F32, error: F32, scale: F32, floor: F32) -> None:
    proven = (abs(prediction) - scale * UNCERTAINTY) * F32(prediction * error > 0)
    limiter.peak = larger(proven, larger(limiter.peak * DECAY, floor))
