"""The expected size of the next error: a learned mix of running means, boosted after an overload."""

import numpy as np

from zerodelay.audio.records import F32, ONE, Record, clamp, floats, record, smaller
from zerodelay.audio.tape import Tape, positive
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, at_least, at_most, load, store, total, with_lane

MEANS = 8  # the next lane holds the forecast from a pitch period ago
STEADY = 4  # a mean slow enough to span a pitch period

SCALE = record(
    means=floats(LANES),
    weights=floats(LANES),
    rates=floats(LANES),
    home=floats(LANES),  # the weights drift back here
    step="f4",
    jump_decay="f4",
    floor="f4",
    ceiling="f4",
    boost="f4",
    calm="f4",  # the scale without its boost
)

HOMING = F32(2.0**-14)
MAX_LAG = F32(8)  # no mean lingers more than this far above the scale
MAX_BOOST = F32(64)
PRECISION = F32(2.0**-22)  # of the signal: a float32 could not show a smaller error


def prepare(scale: Record, model: AudioModel, floor: float, ceiling: float) -> None:
    scale["rates"][:MEANS] = np.cumprod([model.fastest_mean] + [model.mean_ratio] * (MEANS - 1))
    scale["home"][: MEANS + 1] = np.array([12, 11, 10, 9, 8, 7, 6, 5, 16 if model.pitch_lags else 0]) / 72
    scale["weights"] = scale["home"]
    scale["step"], scale["jump_decay"] = model.scale_step, model.jump_decay
    scale["floor"], scale["ceiling"] = floor, ceiling


@helper
def wake(scale: Record, size: F32) -> None:
    scale.means[:] = scale.calm = size
    scale.boost = 1


@inline
def adapt(scale: Record, size: F32, jump: F32, forecast: F32, factor: F32, sample: F32, haste: F32) -> None:
    """Learn from an error of `size` times the calm scale. `jump` is 0 unless it was an overload."""
    means, weights = load(scale.means, 0), load(scale.weights, 0)
    surprise = (smaller(size, F32(4)) - ONE) * scale.step
    weights = weights + (load(scale.home, 0) - weights) * HOMING
    weights = weights + weights * at_most(means * (ONE / scale.calm), 4.0) * surprise
    weights = at_most(weights, 2.0)
    means = at_most(means, scale.calm * MAX_LAG)
    means = means + (size * scale.calm - means) * at_least(load(scale.rates, 0), haste)
    means = with_lane(means, MEANS, forecast)
    store(scale.means, 0, means)
    store(scale.weights, 0, weights)
    scale.calm = clamp(total(means * weights) * factor, scale.floor + abs(sample) * PRECISION, scale.ceiling)
    lingering = ONE + (scale.boost - ONE) * scale.jump_decay
    scale.boost = smaller(scale.boost + jump if jump > 0 else lingering, MAX_BOOST)


@helper
def carry(scale: Record, tape: Tape) -> None:
    scale.calm = clamp(positive(tape, scale.calm, ONE, 3), scale.floor, scale.ceiling)
    scale.boost = clamp(positive(tape, scale.boost, ONE, 1), ONE, MAX_BOOST)
    previous = scale.means[:] = scale.calm
    for lane in range(MEANS + 1):
        previous = scale.means[lane] = positive(tape, scale.means[lane], previous, 2)
        if scale.home[lane]:
            scale.weights[lane] = positive(tape, scale.weights[lane], scale.home[lane], 3)
