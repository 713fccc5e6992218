"""The variable model: its 27 bytes, and what follows from them."""

from math import floor, log2

from ..audio import model as fixed
from ..audio.arithmetic import f32
from ..configuration import BITRATE, BOUNDED_ERROR

FORMAT_1 = list((fixed.COUNTS | fixed.NUMBERS).items())
SWITCHES = {"step_interval": (0, 12), "self_contained": (0, 1), "eager": (0, 1), "learning": (0, 1)}
COUNTS = fixed.COUNTS | SWITCHES
RANGES = {
    **dict(FORMAT_1[number - 1] for number in [*range(1, 10), 11, *range(13, 24)]),
    **SWITCHES,
    "width": (1 / 2, 2),
    "outliers": (0, 1),
}


class Model(fixed.StageModel):
    limited = False

    def __init__(self, config):
        super().__init__(config, RANGES, COUNTS)
        if self.self_contained:
            self.scale_step = 0
        resolution, e, self.gain = config.step, config.max_error, 1
        if not resolution and config.pcm_bits and config.goal != BOUNDED_ERROR:
            resolution = 2.0 ** (1 - config.pcm_bits)
        if resolution:
            self.finest, self.least_step = resolution, (2 * (e // resolution) + 1) * resolution
        else:
            while 0 < e * self.gain < 2**-24:
                self.gain *= 2
            self.finest, self.least_step = 2**-40, 2 * (e * (self.gain * (1 - 2**-23)))
        self.dtype, self.floor = config.dtype, f32(max(self.least_step / 64, 2**-40))
        octaves = floor(log2(max(config.full_scale / 2048 / self.finest, 1)))
        self.usual_level = 2 * octaves if config.goal == BITRATE else 0
