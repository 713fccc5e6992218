"""Where decoding can begin. Byte streams and packets share this."""

from .audio import AudioDecoder
from .configuration import Configuration
from .fields import Fields, require
from .symbols import unpack
from .universal import UniversalDecoder
from .variable import VariableDecoder


class RestartPoint:
    def __init__(self, config, position=0, state=b""):
        self.config, self.position, self.state = config, position, state

    @classmethod
    def parse(cls, body):
        fields = Fields(body, "a restart point")
        config = Configuration(fields.take(fields.unsigned(8)))
        position = fields.varint()
        require(position < 2**60, "a restart's position is out of range")
        return cls(config, position, fields.rest())

    def decoder(self):
        if self.config.version == 2:
            return VariableDecoder(self.config, self.position, self.state)
        mode = AudioDecoder if self.config.mode == "audio" else UniversalDecoder
        return mode(self.config, self.position, self.state)


def decode_payload(decoder, payload, frames):
    config = decoder.config
    if config.version == 2:
        return config.samples(list(decoder.decode_frames(payload, frames)))
    symbols = unpack(payload, frames, config.channels, config.M)
    return config.samples([decoder.decode_frame(frame) for frame in symbols])


def require_same_layout(config, first):
    require((config.rate, config.channels) == (first.rate, first.channels), "the rate or channels changed")
