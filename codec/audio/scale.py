"""The expected size of the next error: a learned mix of running means, boosted after an overload."""

import numpy as np

from zerodelay.audio.records import F32, ONE, Record, clamp, floats, record, smaller
from zerodelay.audio.tape import Tape, positive
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, at_least, at_most, load, store, total, with_lane

MEANS = 8
FORECAST = MEANS  # the lane that holds the size from a pitch period ago
STEADY = 4  # a mean slow enough to span a pitch period

SCALE = record(
    means=floats(LANES),
    weights=floats(LANES),
    rates=floats(LANES),
    usual_rates=floats(LANES),
    home=floats(LANES),  # the weights drift back here
    attack="f4",  # how much of the newest error's size reaches the scale
    step="f4",
    floor="f4",
    ceiling="f4",
    boost="f4",
    calm="f4",  # the scale without its boost
)

HOMING = F32(2.0**-9)
MAX_LAG = F32(8)  # No mean lingers more than this far above the scale.
MAX_BOOST, MAX_SURPRISE = F32(6), F32(4)  # With more boost, the scale would overshoot an edge.
LEAST_WEIGHT, MOST_WEIGHT = F32(0.625), F32(1.5)  # in all, so that the scale can always rise and fall


def prepare(scale: Record, model: AudioModel, floor: float, ceiling: float) -> None:
    scale["usual_rates"][:MEANS] = np.cumprod([model.fastest_mean] + [model.mean_ratio] * (MEANS - 1))
    scale["home"][: MEANS + 1] = np.array([12, 11, 10, 9, 8, 7, 6, 5, 16 if model.pitch_lags else 0]) / 72
    scale["weights"], scale["step"] = scale["home"], model.scale_step
    scale["floor"], scale["ceiling"] = floor, ceiling


@helper
def wake(scale: Record, size: F32) -> None:
    scale.means[:] = scale.calm = size
    scale.boost = 1


@inline
def tend(scale: Record, haste: F32) -> None:
    weights, rates = load(scale.weights, 0), at_least(load(scale.usual_rates, 0), haste)
    weights = weights + (load(scale.home, 0) - weights) * HOMING
    weight = total(weights)
    weights = weights * (clamp(weight, LEAST_WEIGHT, MOST_WEIGHT) / weight)
    rates = with_lane(rates, FORECAST, 0.0)
    store(scale.weights, 0, weights)
    store(scale.rates, 0, rates)
    store(scale.means, 0, at_most(load(scale.means, 0), scale.calm * MAX_LAG))
    scale.attack = total(weights * rates)


@inline
def study(scale: Record, surprise: F32) -> None:
    """Favour the means that foresaw an error of `surprise` times the calm scale."""
    weights, shares = load(scale.weights, 0), at_most(load(scale.means, 0) * (ONE / scale.calm), MAX_SURPRISE)
    move = (smaller(surprise, MAX_SURPRISE) - ONE) * scale.step
    store(scale.weights, 0, weights + weights * shares * move)


@inline
def foresee(scale: Record, forecast: F32) -> None:
    store(scale.means, 0, with_lane(load(scale.means, 0), FORECAST, forecast))


@inline
def adapt(scale: Record, size: F32) -> F32:
    """Take in an error's size, and return the mix. Only the last two operations wait for the size."""
    means, rates = load(scale.means, 0), load(scale.rates, 0)
    faded = means - means * rates
    store(scale.means, 0, faded + rates * size)
    return F32(total(faded * load(scale.weights, 0)) + size * scale.attack)


@inline
def settle(scale: Record, mix: F32, hold: F32, rise: F32) -> None:
    scale.calm = clamp(mix, scale.floor, scale.ceiling)
    scale.boost = smaller(scale.boost * hold + rise, MAX_BOOST)


@helper
def carry(scale: Record, tape: Tape) -> None:
    scale.calm = clamp(positive(tape, scale.calm, ONE, 3), scale.floor, scale.ceiling)
    scale.boost = clamp(positive(tape, scale.boost, ONE, 1), ONE, MAX_BOOST)
    previous = scale.calm
    for lane in range(LANES):
        if scale.home[lane]:
            previous = scale.means[lane] = positive(tape, scale.means[lane], previous, 2)
            scale.weights[lane] = positive(tape, scale.weights[lane], scale.home[lane], 3)
