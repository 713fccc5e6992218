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
PREDICTOR = ("stages", "quick_stages", "long_taps", "short_taps", "cross_taps", "coupled", "pitch_lags",
             "block", "forgetting", "quick_forgetting", "taper", "long_step", "short_step")
PREDICTORS = {
    ("fast", "narrow"):   (1, 0,  0, 0, 0, 0,  0, 13, 0.0127, 0,     0.16, 0,    0),
    ("fast", "mono"):     (1, 0,  0, 0, 0, 0,  0, 13, 0.005,  0,     0.06, 0,    0),
    ("fast", "wide"):     (1, 0,  0, 0, 0, 0,  0, 13, 0.005,  0,     0.06, 0,    0),
    ("normal", "narrow"): (1, 0,  8, 0, 0, 1,  0, 11, 0.0127, 0,     0.16, 0.65, 0),
    ("normal", "mono"):   (2, 0, 16, 0, 0, 0,  0, 12, 0.004,  0,     0.05, 0.25, 0),
    ("normal", "wide"):   (1, 0,  8, 0, 0, 1,  0, 13, 0.0025, 0,     0.02, 0.25, 0),
    ("best", "narrow"):   (2, 1, 12, 2, 1, 1, 12, 10, 0.006,  0.03,  0.1,  0.65, 0.1),
    ("best", "mono"):     (4, 2, 32, 4, 1, 1, 32, 11, 0.0012, 0.01,  0.02, 0.25, 0.1),
    ("best", "wide"):     (4, 2, 32, 4, 1, 1, 32, 11, 0.0012, 0.01,  0.02, 0.25, 0.1),
}

# By the number of levels. Others are interpolated.
QUANTIZER = ("jump", "jump_decay", "overload", "spread", "tail", "fastest_mean", "mean_ratio", "scale_step",
             "damping", "prior")
NARROW_QUANTIZERS = {
    2:   (0.1,  0.41, 2.25, 2.1, 0.16,  0.2,  0.59, 0.0035, 0.56, 0.94),
    3:   (0.2,  0.35, 1.3,  2.6, 0.04,  0.35, 0.45, 0.01,   0.6,  0.25),
    4:   (0.42, 0.36, 1.5,  2.3, 0.03,  0.28, 0.45, 0.015,  0.6,  0.125),
    8:   (0.8,  0.56, 1.2,  2.9, 0.066, 0.4,  0.45, 0.013,  0.1,  0.125),
    16:  (0.8,  0.66, 1.2,  3.2, 0.066, 0.4,  0.47, 0.013,  0.03, 0.125),
    64:  (2.6,  0.5,  1.2,  3.8, 0.04,  0.4,  0.47, 0.013,  0.03, 0.125),
    256: (3,    0.5,  1.2,  3.8, 0.015, 0.7,  0.6,  0.013,  0.03, 0.125),
}
WIDE_QUANTIZERS = {
    2:   (0.2,  0.59, 2.8,  1.6, 0.18,  0.14, 0.59, 0.002,  0.5,  0.94),
    3:   (0.5,  0.4,  1.15, 2.5, 0.13,  0.14, 0.42, 0.003,  0.3,  0.25),
    4:   (0.4,  0.44, 1.5,  2.1, 0.053, 0.4,  0.42, 0.02,   0.3,  0.125),
    8:   (0.9,  0.5,  1.1,  2.5, 0.1,   0.37, 0.47, 0.016,  0.06, 0.125),
    16:  (1.6,  0.61, 1.2,  2.6, 0.115, 0.36, 0.43, 0.0103, 0.04, 0.125),
    64:  (6.5,  0.72, 1.1,  2.7, 0.026, 0.6,  0.5,  0.016,  0.03, 0.125),
    256: (11,   0.72, 1.5,  2.9, 0.012, 0.68, 0.5,  0.016,  0.03, 0.125),
}
# fmt: on

LEAN = 0.4375

LATTICE_ALONE = {
    "stages": 1,
    "quick_stages": 0,
    "long_taps": 0,
    "short_taps": 0,
    "cross_taps": 0,
    "pitch_lags": 0,
}


def _between(table: Mapping[int, tuple[float, ...]], levels: int) -> list[float]:
    columns = np.log(list(table.values())).T
    return [math.exp(np.interp(math.log(levels), np.log(list(table)), column)) for column in columns]


def kind_of(config: Config) -> str:
    """One channel is given more stages: with no other to overlap it, its loop has time to spare."""
    return "narrow" if config.samplerate < WIDE_BAND else "mono" if config.channels == 1 else "wide"


def model_for(config: Config, effort: str, learn: bool = True, packets: bool = False) -> AudioModel:
    kind = kind_of(config)
    numbers = dict(zip(PREDICTOR, PREDICTORS[effort, kind], strict=True))
    numbers |= zip(
        QUANTIZER,
        _between(NARROW_QUANTIZERS if kind == "narrow" else WIDE_QUANTIZERS, config.levels),
        strict=True,
    )
    bits = (config.levels - 1).bit_length()
    # A draw takes time in proportion to the levels, and more of them need more samples to place.
    numbers["block"] += max(bits - 5, 0)
    numbers |= {"effort": EFFORTS.index(effort), "lean": LEAN, "detail": max(bits, 3), "pooling": 0}
    # Filters amplify the quantizer's noise, and a coarse one cannot hold them.
    for step in ("long_step", "short_step"):
        numbers[step] *= min((config.levels - 1) ** 2 / 16, 1)
    if config.levels == 2:
        numbers |= LATTICE_ALONE | {"coupled": 0}
    if packets:  # They restart so often that long filters would not repay their bytes.
        numbers |= LATTICE_ALONE | {"detail": max(bits - 1, 1), "pooling": 2}
    if not learn:
        numbers |= {"prior": 1, "block": 16}
    return AudioModel(**numbers)  # type: ignore[arg-type]


def shape_for(config: Config) -> Shape:
    return Shape(0.2, 0.9, 0.5, 0.0, 1.0, 0.75)
