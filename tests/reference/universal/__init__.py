"""The universal and tracking modes, which one decoder serves. Python's floats are their binary64."""

from ..fields import Fields, require
from .default import DefaultCode
from .textbook import TextbookCode


class UniversalDecoder:
    def __init__(self, config, position, state):
        self.config = config
        model = Fields(config.model, "the model")
        kind = model.unsigned(8)
        require(kind <= 3, "the model's kind is unknown")
        low, high = (model.f64(), model.f64()) if kind & 1 else (-config.full_scale, config.full_scale)
        require(-(2**40) <= low < high <= 2**40, "the range is out of bounds")
        require(high - low >= max(2**-100, 2**-32 * max(-low, high)), "the range is too narrow")
        if kind & 2:
            K, block = model.unsigned(16), model.unsigned(32)
            self.channels = [TextbookCode(config.M, low, high, K, block) for _ in range(config.channels)]
        else:
            self.channels = [DefaultCode(config.M, low, high, config.bits) for _ in range(config.channels)]
        model.finish()

        if state:
            fields = Fields(state, "the state")
            clock = fields.unsigned(32 if kind & 2 else 48)
            for channel in self.channels:
                channel.restore(clock, fields)
            fields.finish()

    def decode_frame(self, symbols):
        return [channel.decode(symbol) for channel, symbol in zip(self.channels, symbols, strict=True)]

    def round_own_state(self):
        """These states are written exactly, so there is nothing to round."""
