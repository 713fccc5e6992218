"""What a file holds, told without loading Numba."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.checks import known_options
from zerodelay.stream.files import File, opened, seekable
from zerodelay.stream.seeking import BLOCK, list_streams
from zerodelay.stream.timeline import Timeline


@dataclass(frozen=True)
class Info:
    """Of streams joined with `cat`, `frames` and `size` cover all, and the rest is the first one's."""

    samplerate: int
    channels: int
    frames: int
    dtype: str
    subtype: str
    channel_mask: int
    levels: int  # 0 at a variable rate
    mode: str
    effort: str | None
    seed: int
    tags: Mapping[str, str]
    size: int  # in bytes
    bitrate: float | None = None  # these three as the encoder was given them
    lossless: bool = False
    max_error: float | None = None

    @property
    def duration(self) -> float:
        return self.frames / self.samplerate

    @property
    def bits(self) -> float:
        """A sample: without the framing at a fixed rate, and with every byte at a variable one."""
        return math.log2(self.levels) if self.levels else 8 * self.size / max(self.frames * self.channels, 1)


@known_options
def info(file: File, *, verify: bool = False) -> Info:
    """Describe a .zdc file from its two ends. With `verify`, decode all of it, and raise on any damage.

    Decoding a lossless stream also checks the samples against a checksum of those that were encoded.
    """
    with opened(file) as source:
        if verify:
            from zerodelay.stream.reader import Reader  # It needs Numba.

            with Reader(source, dtype="float64") as reader:  # It holds any mix of joined streams.
                frames = sum(map(len, reader))
            return _describe(reader.config, reader.tags, frames, reader.size)
        if seekable(source) and (streams := list_streams(source)):
            frames, size = sum(stream.frames for stream in streams), sum(stream.size for stream in streams)
            return _describe(streams[0].header.config, streams[0].header.tags or {}, frames, size)
        timeline = Timeline()
        while data := source.read(BLOCK):
            list(timeline.feed(data))
        list(timeline.close())
    assert timeline.config
    return _describe(timeline.config, timeline.tags, timeline.position, timeline.size)


def _describe(config: Config, tags: Mapping[str, str], frames: int, size: int) -> Info:
    effort = AudioModel.of(config).effort if config.mode == "audio" else None
    shared = ("samplerate", "channels", "dtype", "subtype", "channel_mask", "levels", "mode", "seed")
    facts = {name: getattr(config, name) for name in (*shared, "bitrate", "max_error")}
    return Info(
        **facts, frames=frames, effort=effort, tags=tags, size=size, lossless=config.goal == "lossless"
    )
