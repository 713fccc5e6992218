"""The audio model: its 31 bytes, and what follows from them."""

from math import inf

from ..fields import require
from .arithmetic import f32

COUNTS = {
    "effort": (0, 2),
    "stages": (1, 4),
    "quick_stages": (0, 4),
    "long_taps": (0, 64),
    "short_taps": (0, 64),
    "cross_taps": (0, 64),
    "coupled": (0, 1),
    "pitch_lags": (0, 64),
    "modulated": (0, 1),
    "block": (8, 16),
    "state_precision": (0, 12),
    "pooling": (0, 6),
}
NUMBERS = {
    "forgetting": (0, 1 / 8),
    "quick_forgetting": (0, 1 / 8),
    "taper": (0, 1),
    "damping": (1 / 256, inf),
    "long_step": (0, 3 / 4),
    "short_step": (0, 3 / 4),
    "pitch_rate": (0, 1 / 8),
    "modulation_step": (0, 1 / 8),
    "fastest_mean": (1 / 16, 7 / 8),
    "mean_ratio": (1 / 4, 7 / 8),
    "scale_step": (0, 1 / 8),
    "overload": (1 / 2, 4),
    "boost_step": (0, inf),
    "boost_growth": (0, 4),
    "boost_decay": (0, 15 / 16),
    "spread": (1, inf),
    "tail": (1 / 256, 1),
    "bias": (0, 1),
    "prior": (1 / 64, 1),
}


class StageModel:
    """The numbers are Python floats. Each is exact in binary32 too, so they serve in either precision."""

    def __init__(self, config, ranges, counts):
        require(len(config.model) == len(ranges), "the model's length is wrong")
        for (name, (low, high)), byte in zip(ranges.items(), config.model, strict=True):
            value = byte if name in counts else (16 + byte % 16) * 2.0 ** (byte // 16 - 16)
            require(low <= value <= high, f"the model's {name} is out of range")
            setattr(self, name, value)
        if config.channels == 1:
            self.cross_taps = 0
        self.ceiling = f32(2 * config.full_scale if config.step else 2**41)
        self.extended = any([self.quick_stages, self.short_taps, self.cross_taps, self.pitch_lags])
        self.mixed = any([self.extended, self.long_taps, self.coupled])


class Model(StageModel):
    self_contained = False

    def __init__(self, config):
        super().__init__(config, COUNTS | NUMBERS, COUNTS)
        M, step = config.M, config.step
        self.M, self.seed = M, config.seed
        self.lowest, self.highest = f32(step or 2**-40), f32(config.full_scale)
        self.floor = f32(step * M / 16 if step else 2**-40)
        self.limited = self.mixed or M < 16
