"""Noise shaping by noise feedback. No decoder needs to know of it, so no format freezes any of this.

The noise's spectrum is made to follow a power of the signal's, times a fixed tilt. The usual filter
A(z/g) / A(z) cannot take a power, so the two are added in the cepstrum, from which the minimum-phase
filter follows by a short recursion.
"""

import math

from zerodelay.audio.records import F32, ZERO, Record, clamp, floats, record
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, load, shift_in, store

SHAPER = record(
    pending=floats(LANES),  # what past errors will add to coming samples, the next one last
    response=floats(LANES),  # in the same order
    tilt=("f8", (LANES,)),  # n times the cepstrum, for n from 1
    follow=("f8", (LANES,)),  # the share of the signal's cepstrum
    predictor=("f8", (LANES,)),  # scratch
    cepstrum=("f8", (LANES,)),  # scratch
    max_gain="f8",  # the filter's greatest power gain
    interval="i8",  # frames between designs; 0 if there is no shaping
)

MAX_ERROR = F32(0.75)  # of the scale: an overload's error is not fed back whole


@helper
def prepare(shaper: Record, shape: Record) -> None:
    sharpness = zero = 1.0
    for n in range(LANES):
        sharpness, zero = sharpness * shape.sharpness, zero * shape.zero
        shaper.follow[n], shaper.tilt[n] = shape.amount * shape.follow * sharpness, -shape.amount * zero
    shaper.max_gain, shaper.interval = shape.max_gain, shape.interval if shape.amount else 0


@inline
def feedback(shaper: Record) -> F32:
    return F32(shaper.pending[LANES - 1])


@inline
def feed_back(shaper: Record, error: F32, scale: F32) -> None:
    limited = clamp(error, -MAX_ERROR * scale, MAX_ERROR * scale)
    store(shaper.pending, 0, shift_in(load(shaper.pending, 0), ZERO) + load(shaper.response, 0) * limited)


@helper
def design(shaper: Record, lattice: Record) -> None:
    predictor, cepstrum, response = shaper.predictor, shaper.cepstrum, shaper.response
    for order in range(LANES):
        reflection = predictor[order] = lattice.reflection[order]
        for low in range((order + 1) // 2):
            high = order - 1 - low
            predictor[low], predictor[high] = (
                predictor[low] - reflection * predictor[high],
                predictor[high] - reflection * predictor[low],
            )
    for n in range(LANES):
        term = (n + 1) * predictor[n]
        for k in range(n):
            term += cepstrum[k] * predictor[n - 1 - k]
        cepstrum[n] = term
    power = 0.0
    for n in range(LANES):
        term = cepstrum[n] = cepstrum[n] * shaper.follow[n] + shaper.tilt[n]
        for k in range(n):
            term += cepstrum[k] * response[LANES - n + k]
        tap = response[LANES - 1 - n] = term / (n + 1) if abs(term) > 2.0**-20 else 0.0
        power += tap * tap
    if power > shaper.max_gain:
        store(response, 0, load(response, 0) * math.sqrt(shaper.max_gain / power))
