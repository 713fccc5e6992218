"""The numbers that an encoder may tune. Streams carry those that a decoder needs, so no format freezes them.

tests/bench/tune.py searches for them.
"""

import numpy as np

from zerodelay.audio.parameters import Shape
from zerodelay.audio.presets import for_packets, kind_of, plans_of
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config

RESTART_SHARE = 0.008  # of a byte stream
MOST_DRAWN = 256  # levels in all. More would make a packet with a restart point late, and gain under 0.1 dB.

# fmt: off
PREDICTORS = {
    ("fast", "narrow"): AudioModel(stages=16, forgetting=0.018, taper=0.2),
    ("fast", "mono"): AudioModel(stages=16, forgetting=0.0045, taper=0.06),
    ("fast", "wide"): AudioModel(stages=16, forgetting=0.0045, taper=0.06),
    ("normal", "narrow"): AudioModel(stages=16, forgetting=0.0145, taper=0.22, long_taps=128, long_step=0.64,
        coupled=True, modulated=True, modulation_step=0.01, block=2048),
    ("normal", "mono"): AudioModel(stages=32, forgetting=0.0035, taper=0.045, long_taps=192, long_step=0.3,
        modulated=True, modulation_step=0.005, block=8192),
    ("normal", "wide"): AudioModel(stages=16, forgetting=0.0025, taper=0.02, long_taps=112, long_step=0.17,
        coupled=True),
    ("best", "narrow"): AudioModel(stages=32, forgetting=0.007, taper=0.07, long_taps=192, long_step=0.6,
        quick_stages=16, quick_forgetting=0.025, short_taps=32, short_step=0.09, cross_taps=16, coupled=True,
        pitch_lags=192, pitch_rate=0.014, modulated=True, modulation_step=0.01, block=1024),
    ("best", "mono"): AudioModel(stages=64, forgetting=0.0016, taper=0.006, long_taps=512, long_step=0.19,
        quick_stages=32, quick_forgetting=0.0076, short_taps=64, short_step=0.16,
        pitch_lags=512, pitch_rate=0.005, modulated=True, modulation_step=0.005, block=2048),
    ("best", "wide"): AudioModel(stages=64, forgetting=0.0013, taper=0.015, long_taps=512, long_step=0.14,
        quick_stages=32, quick_forgetting=0.0064, short_taps=64, short_step=0.09, cross_taps=16, coupled=True,
        pitch_lags=512, pitch_rate=0.005, modulated=True, modulation_step=0.001, block=2048),
}

# Other numbers of levels are interpolated. Two symbols say nothing of the error's shape, and learning
# from them measured worse, so there the prior is all.
LEVELS =            (2,       3,      4,     8,     16,    64,    256)
NARROW_QUANTIZERS = {
    "boost_step":   (0.066,   0.44,   0.38,  0.84,  1.2,   2.0,   2.2),
    "boost_growth": (0.01,    0.1,    0.5,   0.8,   1.0,   1.0,   1.0),
    "boost_decay":  (0.35,    0.29,   0.4,   0.52,  0.64,  0.43,  0.47),
    "overload":     (3.9,     1.2,    1.5,   1.2,   1.1,   1.2,   1.3),
    "spread":       (1.4,     3.2,    2.3,   2.9,   3.5,   3.3,   3.0),
    "tail":         (0.5,     0.031,  0.026, 0.076, 0.042, 0.032, 0.0064),
    "fastest_mean": (0.2,     0.27,   0.46,  0.32,  0.34,  0.5,   0.67),
    "mean_ratio":   (0.47,    0.47,   0.5,   0.45,  0.48,  0.52,  0.74),
    "scale_step":   (0.00097, 0.0062, 0.011, 0.015, 0.015, 0.017, 0.0096),
    "damping":      (0.2,     0.43,   0.35,  0.13,  0.056, 0.02,  0.078),
    "prior":        (1,       0.25,   0.125, 0.125, 0.125, 0.125, 0.125),
}
WIDE_QUANTIZERS = NARROW_QUANTIZERS | {
    "boost_step":   (0.057,   0.38,   0.46,  0.9,   1.25,  5.6,   8.3),
    "boost_growth": (0.01,    0.15,   0.9,   1.0,   1.0,   1.0,   1.0),
    "boost_decay":  (0.87,    0.46,   0.39,  0.44,  0.62,  0.69,  0.73),
    "overload":     (2.6,     1.1,    1.3,   1.4,   1.2,   1.2,   1.4),
    "spread":       (2.0,     2.1,    2.2,   2.5,   2.5,   2.5,   2.7),
    "tail":         (0.034,   0.38,   0.076, 0.11,  0.12,  0.028, 0.005),
    "fastest_mean": (0.081,   0.17,   0.28,  0.31,  0.34,  0.56,  0.82),
    "mean_ratio":   (0.51,    0.33,   0.41,  0.49,  0.45,  0.45,  0.49),
    "scale_step":   (0.0004,  0.0019, 0.014, 0.02,  0.012, 0.012, 0.0017),
    "damping":      (0.17,    0.35,   0.23,  0.12,  0.04,  0.024, 0.026),
}
# fmt: on

PLANS = plans_of(PREDICTORS, for_packets)


def model_for(config: Config, effort: str, learn: bool = True, packets: bool = False) -> AudioModel:
    kind, bits = kind_of(config), (config.levels - 1).bit_length()
    # Further stages amplify the quantizer's noise, and one of under four levels cannot hold them.
    model = PREDICTORS[effort if config.levels >= 4 else "fast", kind]
    for name, row in (NARROW_QUANTIZERS if kind == "narrow" else WIDE_QUANTIZERS).items():
        model = model._replace(
            **{name: np.exp(np.interp(np.log(config.levels), np.log(LEVELS), np.log(row)))}
        )
    # A draw takes time in proportion to the levels.
    model = model._replace(effort=effort, block=max(model.block, 32 << bits), state_precision=max(bits, 3))
    if packets:
        model = for_packets(model)._replace(state_precision=max(bits - 1, 1), pooling=8)
        learn &= config.channels * config.levels < MOST_DRAWN or kind == "narrow"
    return model if learn else model._replace(prior=1, block=2**16, pooling=64)


def shape_for(config: Config, packets: bool = False) -> Shape:
    """Chosen by PESQ below the wide band, and by Zimtohrli distance in it.

    Few levels bear little feedback, and packets have already given up SNR for protection.
    """
    kind, max_gain = kind_of(config), min((config.levels - 1) / 3, 2)
    if kind == "narrow":
        follow = (0.4 if config.levels == 4 else 0.3) / (2 if packets else 1)
        return Shape(follow=follow, sharpness=0.9, zero=0, max_gain=max_gain, interval=128)
    if kind == "mono" and config.levels >= 16 and not packets:
        return Shape(follow=0.5, sharpness=1, zero=0.95, max_gain=max_gain, interval=512)
    return Shape(follow=0.3, sharpness=1, zero=0.6, max_gain=max_gain, interval=1024)
