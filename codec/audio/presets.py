"""The numbers that an encoder chooses. Streams carry them, so they can change without a new format.

tests/bench/tune.py searches for them.
"""

import math
from collections.abc import Mapping

import numpy as np

from zerodelay.audio.shaper import Shape
from zerodelay.bitstream.audio_model import EFFORTS, AudioModel
from zerodelay.bitstream.config import Config

WIDE_BAND = 24_000
"""From this rate up, a sample says less and the stages remember more of them."""

# fmt: off
STAGES = ("stages", "quick_stages", "long_taps", "short_taps", "cross_taps", "coupled", "pitch_lags", "cued",
          "block")
PREDICTOR = ("forgetting", "quick_forgetting", "taper", "long_step", "short_step", "pitch_rate", "cue_step")
PREDICTORS = {
    ("fast", "narrow"):   (1, 0,  0, 0, 0, 0,  0, 0, 14,   0.018,  0,      0.2,   0,    0,    0,     0),
    ("fast", "mono"):     (1, 0,  0, 0, 0, 0,  0, 0, 14,   0.0045, 0,      0.06,  0,    0,    0,     0),
    ("fast", "wide"):     (1, 0,  0, 0, 0, 0,  0, 0, 14,   0.0045, 0,      0.06,  0,    0,    0,     0),
    ("normal", "narrow"): (1, 0,  8, 0, 0, 1,  0, 1, 11,   0.0145, 0,      0.22,  0.64, 0,    0,     0.01),
    ("normal", "mono"):   (2, 0, 12, 0, 0, 0,  0, 1, 13,   0.0035, 0,      0.045, 0.3,  0,    0,     0.005),
    ("normal", "wide"):   (1, 0,  7, 0, 0, 1,  0, 0, 14,   0.0025, 0,      0.02,  0.17, 0,    0,     0),
    ("best", "narrow"):   (2, 1, 12, 2, 1, 1, 12, 1, 10,   0.007,  0.025,  0.07,  0.6,  0.09, 0.014, 0.01),
    ("best", "mono"):     (4, 2, 32, 4, 0, 0, 32, 1, 11,   0.0016, 0.0076, 0.006, 0.19, 0.16, 0.005, 0.005),
    ("best", "wide"):     (4, 2, 32, 4, 1, 1, 32, 1, 11,   0.0013, 0.0064, 0.015, 0.14, 0.09, 0.005, 0.001),
}

# By the number of levels; others are interpolated. Two symbols say nothing of the error's shape, and
# learning from them measured worse, so there the prior is all.
QUANTIZER = ("jump", "surge", "jump_decay", "overload", "spread", "tail", "fastest_mean", "mean_ratio",
             "scale_step", "damping", "prior")
NARROW_QUANTIZERS = {
    2:   (0.066, 0.01, 0.35, 3.9, 1.4, 0.5,    0.2,   0.47, 0.00097, 0.2,   1),
    3:   (0.44,  0.1,  0.29, 1.2, 3.2, 0.031,  0.27,  0.47, 0.0062,  0.43,  0.25),
    4:   (0.38,  0.5,  0.4,  1.5, 2.3, 0.026,  0.46,  0.5,  0.011,   0.35,  0.125),
    8:   (0.84,  0.8,  0.52, 1.2, 2.9, 0.076,  0.32,  0.45, 0.015,   0.13,  0.125),
    16:  (1.2,   1.0,  0.64, 1.1, 3.5, 0.042,  0.34,  0.48, 0.015,   0.056, 0.125),
    64:  (2.0,   1.0,  0.43, 1.2, 3.3, 0.032,  0.5,   0.52, 0.017,   0.02,  0.125),
    256: (2.2,   1.0,  0.47, 1.3, 3.0, 0.0064, 0.67,  0.74, 0.0096,  0.078, 0.125),
}
WIDE_QUANTIZERS = {
    2:   (0.057, 0.01, 0.87, 2.6, 2.0, 0.034,  0.081, 0.51, 0.0004,  0.17,  1),
    3:   (0.38,  0.15, 0.46, 1.1, 2.1, 0.38,   0.17,  0.33, 0.0019,  0.35,  0.25),
    4:   (0.46,  0.9,  0.39, 1.3, 2.2, 0.076,  0.28,  0.41, 0.014,   0.23,  0.125),
    8:   (0.9,   1.0,  0.44, 1.4, 2.5, 0.11,   0.31,  0.49, 0.02,    0.12,  0.125),
    16:  (1.25,  1.0,  0.62, 1.2, 2.5, 0.12,   0.34,  0.45, 0.012,   0.04,  0.125),
    64:  (5.6,   1.0,  0.69, 1.2, 2.5, 0.028,  0.56,  0.45, 0.012,   0.024, 0.125),
    256: (8.3,   1.0,  0.73, 1.4, 2.7, 0.005,  0.82,  0.49, 0.0017,  0.026, 0.125),
}
# fmt: on

LEAN = 0.4

FILTERS = ("quick_stages", "long_taps", "short_taps", "cross_taps")


def _between(table: Mapping[int, tuple[float, ...]], levels: int) -> list[float]:
    columns = np.log(list(table.values())).T
    return [math.exp(np.interp(math.log(levels), np.log(list(table)), column)) for column in columns]


def kind_of(config: Config) -> str:
    """One channel is given more stages: with no other to overlap it, its loop has time to spare."""
    return "narrow" if config.samplerate < WIDE_BAND else "mono" if config.channels == 1 else "wide"


def model_for(config: Config, effort: str, learn: bool = True, packets: bool = False) -> AudioModel:
    kind = kind_of(config)
    # Further stages amplify the quantizer's noise, and one of under four levels cannot hold them.
    row = PREDICTORS[effort if config.levels >= 4 else "fast", kind]
    numbers = dict(zip(STAGES + PREDICTOR, row, strict=True))
    numbers |= zip(
        QUANTIZER,
        _between(NARROW_QUANTIZERS if kind == "narrow" else WIDE_QUANTIZERS, config.levels),
        strict=True,
    )
    bits = (config.levels - 1).bit_length()
    # A draw takes time in proportion to the levels.
    numbers["block"] = max(numbers["block"], bits + 5)
    numbers |= {"effort": EFFORTS.index(effort), "lean": LEAN, "detail": max(bits, 3), "pooling": 0}
    if packets:  # They restart so often that long filters would not repay their bytes.
        numbers |= dict.fromkeys(FILTERS, 0) | {
            "stages": min(numbers["stages"], 2 if effort == "best" else 1)
        }
        numbers |= {"detail": max(bits - 1, 1), "pooling": 3}
    if not learn:
        numbers |= {"prior": 1, "block": 16}
    return AudioModel(**numbers)  # type: ignore[arg-type]


def shape_for(config: Config, packets: bool = False) -> Shape:
    """Chosen by PESQ below the wide band, and by Zimtohrli distance in it.

    Few levels bear little feedback, and packets have already given up SNR for protection.
    """
    kind, most, strong = kind_of(config), min((config.levels - 1) / 3, 2), config.levels >= 16 and not packets
    if kind == "narrow" and strong and config.samplerate > 8000:
        return Shape(0.7, 0.91, 0.9, 0.7, 8, 64)
    if kind == "narrow":
        return Shape((0.4 if config.levels == 4 else 0.3) / (2 if packets else 1), 0.9, 0, 0, most, 128)
    return (
        Shape(0.5, 1, 0.95, 0, most, 512) if kind == "mono" and strong else Shape(0.3, 1, 0.6, 0, most, 1024)
    )
