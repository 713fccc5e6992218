"""The configuration, and the samples that it asks for."""

import numpy as np

from .fields import Fields, require

MODES = ["audio", "universal", "tracking"]
FULL_SCALES = {"int16": 2**15, "int32": 2**31, "float32": 1, "float64": 1}
SUBTYPE_BITS = [8, 8, 16, 24, 32, 32, 32]
BITRATE, LOSSLESS, BOUNDED_ERROR = range(3)


class Configuration:
    def __init__(self, data):
        fields = Fields(data, "the configuration")
        self.version = fields.unsigned(8)
        require(self.version in (1, 2), f"format {self.version} is unknown")
        kind = fields.unsigned(8)
        mode, dtype, subtype, self.flat = kind >> 6, kind >> 4 & 3, kind >> 1 & 7, kind & 1
        self.rate, self.channels = fields.varint(), fields.varint()
        self.M, self.goal, self.max_error = None, None, 0
        if self.version == 1:
            self.M = fields.varint()
            require(2 <= self.M <= 256, "M is out of range")
        else:
            require(mode == 0, "format 2 has the audio mode alone")
            self.read_goal(fields)
        self.seed, mask, self.model = fields.varint(), fields.varint(), fields.rest()

        require(mode < len(MODES) and subtype < len(SUBTYPE_BITS), "the mode or subtype is unknown")
        require(1 <= self.rate < 2**31, "the sample rate is out of range")
        require(1 <= self.channels <= 64, "the channel count is out of range")
        require(self.seed < 2**64 and mask < 2**32, "the seed or channel mask is out of range")

        self.mode = MODES[mode]
        self.dtype, self.full_scale = list(FULL_SCALES.items())[dtype]
        self.pcm_bits = SUBTYPE_BITS[subtype] if subtype < 5 else None
        self.bits = min(SUBTYPE_BITS[subtype], np.iinfo(self.dtype).bits) if self.full_scale > 1 else None
        self.step = self.full_scale * 2.0 ** (1 - self.bits) if self.bits else None

    def read_goal(self, fields):
        self.goal = fields.unsigned(8)
        require(self.goal <= BOUNDED_ERROR, "the goal is unknown")
        if self.goal == BITRATE:
            require(1 <= fields.f32() <= 2**64, "the bitrate is out of range")
        if self.goal == BOUNDED_ERROR:
            self.max_error = fields.f64()
            require(2**-100 <= self.max_error <= 2**41, "max_error is out of range")

    def samples(self, values):
        """From frames of binary64 values to an array of the source's dtype and precision."""
        y = np.array(values, "float64").reshape(-1, self.channels)
        y[~np.isfinite(y)] = 0  # after an overflow, any finite samples will do
        if self.step:
            y = np.clip(np.rint(y / self.step) * self.step, -self.full_scale, self.full_scale - self.step)
        return y.astype(self.dtype)


def join(blocks):
    """One array. A mixture of dtypes comes as float64, with a full scale of 1."""
    if len({block.dtype for block in blocks}) > 1:
        blocks = [block.astype("float64") / FULL_SCALES[block.dtype.name] for block in blocks]
    return np.concatenate(blocks)
