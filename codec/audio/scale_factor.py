"""The quantizer's scale factor: the expected magnitude of the next error.

G.726 blends a fast and a slow estimate by a rule. This mixes eight running means by weights that it
learns, since music and speech want different speeds. After an overload, a boost multiplies the result,
as in Jayant's adaptation.
"""

from zerodelay.audio.records import F32, ONE, ZERO, Record, clamp, floats, record, smaller
from zerodelay.audio.state_io import StateIO, positive
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, Vector, at_least, at_most, load, lower_half, store, total, with_lane

MEANS = 8
PITCH_LANE = MEANS  # the lane that holds the magnitude from a pitch period ago
STEADY = 4  # a mean slow enough to span a pitch period

SCALING = record(
    means=floats(LANES),
    weights=floats(LANES),
    rates=floats(LANES),
    steady_rates=floats(LANES),
    prior_weights=floats(LANES),  # the weights drift back here
    attack="f4",  # how much of the newest error's magnitude reaches the scale
    step="f4",
    floor="f4",
    ceiling="f4",
    boost="f4",
    base_scale="f4",  # the scale without its boost
    stateless="?",  # from a `reset` on, it follows the magnitudes and nothing else
)

LEAKAGE = F32(2.0**-9)
MAX_LAG = F32(8)  # No mean lingers more than this far above the scale.
MAX_BOOST, MAX_RATIO = F32(6), F32(4)  # With more boost, the scale would overshoot an edge.
LEAST_WEIGHT, MOST_WEIGHT = F32(0.625), F32(1.5)  # in all, so that the scale can always rise and fall


@helper
def prepare(scaling: Record, model: Record, floor: float, ceiling: float) -> None:
    rate = model.fastest_mean
    for lane in range(MEANS):
        scaling.steady_rates[lane], scaling.prior_weights[lane] = rate, (12 - lane) / 72
        rate *= model.mean_ratio
    scaling.prior_weights[PITCH_LANE] = 16 / 72 if model.pitch_lags else 0.0
    store(scaling.weights, 0, load(scaling.prior_weights, 0))
    scaling.step, scaling.stateless = model.scale_step * (not model.self_contained), model.self_contained
    scaling.floor, scaling.ceiling = floor, ceiling


@helper
def reset(scaling: Record, scale: F32) -> None:
    scaling.means[:] = scaling.base_scale = clamp(scale, scaling.floor, scaling.ceiling)
    scaling.boost = ONE


@inline
def update_slow(scaling: Record, startup_rate: F32) -> None:
    weights = load(scaling.weights, 0)
    rates = at_least(load(scaling.steady_rates, 0), ZERO if scaling.stateless else startup_rate)
    weights = weights + (load(scaling.prior_weights, 0) - weights) * LEAKAGE
    weight = total(weights)
    weights = weights * (clamp(weight, LEAST_WEIGHT, MOST_WEIGHT) / weight)
    rates = with_lane(rates, PITCH_LANE, 0.0)
    store(scaling.weights, 0, weights)
    store(scaling.rates, 0, rates)
    store(scaling.means, 0, at_most(load(scaling.means, 0), scaling.base_scale * MAX_LAG))
    scaling.attack = total(weights * rates)


@inline
def _used(v: Vector, pitched: bool) -> Vector:
    """Without a pitch lane, the upper half has no weight."""
    return v if pitched else lower_half(v)


@inline
def update_weights(scaling: Record, ratio: F32, pitched: bool) -> None:
    """Favour the means that predicted an error of `ratio` times the base scale."""
    weights, shares = (
        load(scaling.weights, 0),
        at_most(load(scaling.means, 0) * (ONE / scaling.base_scale), MAX_RATIO),
    )
    move = (smaller(ratio, MAX_RATIO) - ONE) * scaling.step
    store(scaling.weights, 0, _used(weights + weights * shares * move, pitched))


@inline
def set_pitch_prediction(scaling: Record, magnitude: F32) -> None:
    store(scaling.means, 0, with_lane(load(scaling.means, 0), PITCH_LANE, magnitude))


@inline
def adapt(scaling: Record, magnitude: F32, pitched: bool) -> F32:
    """Take in an error's magnitude, and return the mix. Only the last two operations wait for it."""
    means, rates = load(scaling.means, 0), load(scaling.rates, 0)
    faded = means - means * rates
    store(scaling.means, 0, _used(faded + rates * magnitude, pitched))
    return F32(total(_used(faded * load(scaling.weights, 0), pitched)) + magnitude * scaling.attack)


@inline
def update_boost(scaling: Record, gain: F32, step: F32) -> None:
    scaling.boost = smaller(scaling.boost * gain + step, MAX_BOOST)


@helper
def serialize(scaling: Record, io: StateIO) -> None:
    scaling.base_scale = clamp(positive(io, scaling.base_scale, ONE, 3), scaling.floor, scaling.ceiling)
    if scaling.stateless:
        reset(scaling, scaling.base_scale)
        return
    scaling.boost = clamp(positive(io, scaling.boost, ONE, 1), ONE, MAX_BOOST)
    previous = scaling.base_scale
    for lane in range(LANES):
        if scaling.prior_weights[lane]:
            previous = scaling.means[lane] = positive(io, scaling.means[lane], previous, 2)
            scaling.weights[lane] = positive(io, scaling.weights[lane], scaling.prior_weights[lane], 3)
