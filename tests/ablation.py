"""Codes with one stage of the audio mode switched off, to show what that stage gains."""

from functools import reduce
from operator import getitem

import numpy as np

from zerodelay.audio.fixed import kernels
from zerodelay.audio.fixed.coders import SymbolEncoder
from zerodelay.audio.parameters import Shape
from zerodelay.audio.plan import GENERAL
from zerodelay.stream.modes import configure

# For each stage: the least effort that has it, and the fields of a channel's record that switch it off.
REMOVALS = {
    "lattice": ("fast", {"lattice.damping": 1e12}),
    "scale weights": ("fast", {"scaling.step": 0}),
    "boost": ("fast", {"quantizer.boost_step": 0, "quantizer.boost_growth": 0}),
    "learner": ("normal", {}),
    "long filter": ("normal", {"long.taps": 0}),
    "coupling": ("normal", {"coupled": False}),
    "modulation": ("normal", {"modulation.step": 0}),
    "limiter": ("normal", {"limiter.on": False}),
    "quick lattice": ("best", {"quick.stages": 0}),
    "short filter": ("best", {"short.taps": 0}),
    "cross filter": ("best", {"cross.taps": 0}),
    "pitch": ("best", {"pitch.lags": 0, "envelope_pitch.lags": 0}),
}


def channels_of(coder):
    """The records in its state."""
    rate = coder._kernels
    return np.frombuffer(coder._state, rate.CHANNEL, coder._config.channels, rate.SHARED.itemsize)


def decoded_without(stage, samples, rate, effort):
    """For int16 frames, at 4 bits and without shaping. With no stage named, all are there."""
    options = {"effort": effort, "learn": stage != "learner"}
    coder = SymbolEncoder(configure(rate, samples.shape[1], "int16", options)[0], 0, shape=Shape())
    channels = channels_of(coder)
    for path, value in (REMOVALS[stage][1] if stage else {}).items():
        names = path.split(".")
        records = channels if names[0] in channels.dtype.names else channels["predictor"]
        reduce(getitem, names, records)[...] = value
    coder._kernel = kernels.encoder(GENERAL)  # A preset's own would not see the change.
    channels["quantizer"]["drawn"] = False
    coder.restart()  # It rebuilds the quantizer's tables.
    decoded = np.empty(samples.shape)
    coder.encode(samples.astype(float, order="C"), np.empty(samples.shape, np.uint8), decoded)
    return decoded
