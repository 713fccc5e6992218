"""Noise shaping. The encoder feeds its past errors back, which no decoder needs to know.

The noise's spectrum is made to follow a power of the signal's, times a fixed tilt. Both add in the
cepstrum, from which the minimum-phase filter follows by a short recursion.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio.records import F32, Record, clamp, floats, record
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, load, shift_in, store, total

SHAPER = record(
    errors=floats(LANES),
    response=floats(LANES),
    tilt=("f8", (LANES,)),  # n times the cepstrum, for n from 1
    follow=("f8", (LANES,)),  # the share of the signal's cepstrum
    predictor=("f8", (LANES,)),  # scratch
    cepstrum=("f8", (LANES,)),  # scratch
    most="f8",  # the filter's greatest power gain
    limit="f4",
    feedback="f4",
    on="?",
)

INTERVAL = 128


class Shape(NamedTuple):
    follow: float  # the power of the signal's spectrum that the noise takes on
    sharpness: float  # under 1, it blurs that spectrum
    zero: float  # of the tilt: a zero above the pole keeps low frequencies clean
    pole: float
    most: float  # the power that may be fed back, over the error's
    limit: float  # in scales: an overload's error is not fed back whole


def prepare(shaper: Record, shape: Shape, amount: float) -> None:
    def powers(base: float) -> NDArray[np.float64]:
        return np.cumprod(np.full(LANES, base))

    shaper["follow"] = amount * shape.follow * powers(shape.sharpness)
    shaper["tilt"] = amount * (powers(shape.pole) - powers(shape.zero))
    shaper["most"], shaper["limit"], shaper["on"] = shape.most, shape.limit, amount > 0


@inline
def hear(shaper: Record, error: F32, scale: F32) -> None:
    limit = shaper.limit * scale
    errors = shift_in(load(shaper.errors, 0), clamp(error, -limit, limit))
    store(shaper.errors, 0, errors)
    shaper.feedback = total(errors * load(shaper.response, 0))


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
            term += cepstrum[k] * response[n - 1 - k]
        response[n] = term / (n + 1) if abs(term) > 2.0**-20 else 0.0
        power += response[n] * response[n]
    if power > shaper.most:
        store(response, 0, load(response, 0) * math.sqrt(shaper.most / power))
