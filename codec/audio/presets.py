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
    ("fast", "mono"):     (1, 0,  0, 0, 0, 0,  0, 0, 14,   0.005,  0,      0.07,  0,    0,    0,     0),
    ("fast", "wide"):     (1, 0,  0, 0, 0, 0,  0, 0, 14,   0.0042, 0,      0.05,  0,    0,    0,     0),
    ("normal", "narrow"): (1, 0,  8, 0, 0, 1,  0, 1, 11,   0.0145, 0,      0.22,  0.64, 0,    0,     0.01),
    ("normal", "mono"):   (2, 0, 16, 0, 0, 0,  0, 1, 12,   0.0035, 0,      0.045, 0.3,  0,    0,     0.005),
    ("normal", "wide"):   (1, 0,  7, 0, 0, 1,  0, 0, 14,   0.0025, 0,      0.02,  0.17, 0,    0,     0),
    ("best", "narrow"):   (2, 1, 12, 2, 1, 1, 12, 1, 10,   0.007,  0.025,  0.07,  0.6,  0.09, 0.014, 0.01),
    ("best", "mono"):     (4, 2, 32, 4, 0, 0, 32, 1, 11,   0.0008, 0.0076, 0.006, 0.19, 0.16, 0.005, 0.005),
    ("best", "wide"):     (4, 2, 32, 4, 1, 1, 32, 1, 11,   0.001,  0.0064, 0.015, 0.14, 0.09, 0.005, 0.001),
}

# By the number of levels. Others are interpolated.
QUANTIZER = ("jump", "jump_decay", "overload", "spread", "tail", "fastest_mean", "mean_ratio", "scale_step",
             "damping", "prior")
NARROW_QUANTIZERS = {
    2:   (0.072, 0.36, 2.8, 1.7, 0.36,   0.11,  0.66, 0.0019,  0.11,  0.94),
    3:   (0.15,  0.35, 1.1, 3.4, 0.034,  0.33,  0.49, 0.0068,  0.82,  0.25),
    4:   (0.38,  0.4,  1.5, 2.3, 0.026,  0.46,  0.5,  0.011,   0.35,  0.125),
    8:   (0.84,  0.52, 1.2, 2.9, 0.076,  0.32,  0.45, 0.015,   0.13,  0.125),
    16:  (1.2,   0.64, 1.1, 3.5, 0.042,  0.34,  0.48, 0.015,   0.056, 0.125),
    64:  (2.0,   0.43, 1.2, 3.3, 0.032,  0.5,   0.52, 0.017,   0.02,  0.125),
    256: (2.2,   0.47, 1.3, 3.0, 0.0064, 0.67,  0.74, 0.0096,  0.078, 0.125),
}
WIDE_QUANTIZERS = {
    2:   (0.046, 0.87, 2.6, 2.1, 0.054,  0.15,  0.41, 0.00092, 0.085, 0.94),
    3:   (0.25,  0.5,  1.1, 2.3, 0.33,   0.096, 0.38, 0.0018,  0.43,  0.25),
    4:   (0.46,  0.39, 1.3, 2.2, 0.076,  0.28,  0.41, 0.014,   0.23,  0.125),
    8:   (0.9,   0.44, 1.4, 2.5, 0.11,   0.31,  0.49, 0.02,    0.12,  0.125),
    16:  (1.25,  0.62, 1.2, 2.5, 0.12,   0.34,  0.45, 0.012,   0.04,  0.125),
    64:  (5.6,   0.69, 1.2, 2.5, 0.028,  0.56,  0.45, 0.012,   0.024, 0.125),
    256: (8.3,   0.73, 1.4, 2.7, 0.005,  0.82,  0.49, 0.0017,  0.026, 0.125),
}
# fmt: on

LEAN = 0.4375

LATTICE_ALONE = {name: 0 for name in STAGES if name not in ("coupled", "block")} | {"stages": 1}


def _between(table: Mapping[int, tuple[float, ...]], levels: int) -> list[float]:
    columns = np.log(list(table.values())).T
    return [math.exp(np.interp(math.log(levels), np.log(list(table)), column)) for column in columns]


def kind_of(config: Config) -> str:
    """One channel is given more stages: with no other to overlap it, its loop has time to spare."""
    return "narrow" if config.samplerate < WIDE_BAND else "mono" if config.channels == 1 else "wide"


def model_for(config: Config, effort: str, learn: bool = True, packets: bool = False) -> AudioModel:
    kind = kind_of(config)
    numbers = dict(zip(STAGES + PREDICTOR, PREDICTORS[effort, kind], strict=True))
    numbers |= zip(
        QUANTIZER,
        _between(NARROW_QUANTIZERS if kind == "narrow" else WIDE_QUANTIZERS, config.levels),
        strict=True,
    )
    bits = (config.levels - 1).bit_length()
    # A draw takes time in proportion to the levels, and more of them need more samples to place.
    numbers["block"] += max(bits - 6, 0)
    numbers |= {"effort": EFFORTS.index(effort), "lean": LEAN, "detail": max(bits, 3), "pooling": 0}
    if config.levels < 4:  # Filters amplify the quantizer's noise, and one so coarse cannot hold them.
        numbers |= LATTICE_ALONE | {"coupled": 0}
    if packets:  # They restart so often that long filters would not repay their bytes.
        numbers |= LATTICE_ALONE | {"detail": max(bits - 1, 1), "pooling": 2}
    if not learn:
        numbers |= {"prior": 1, "block": 16}
    return AudioModel(**numbers)  # type: ignore[arg-type]


def shape_for(config: Config) -> Shape:
    """The best for PESQ (narrow) and Zimtohrli (wide) that costs about 1 dB of SNR at most."""
    most = min((config.levels - 1) / 3, 2)
    if kind_of(config) == "narrow":
        return Shape(0.4 if config.levels == 4 else 0.3, 0.9, 0, most, 128)
    return Shape(0.3, 1, 0.6, most, 1024)
