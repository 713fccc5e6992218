"""A configuration and its model as one record, from which a kernel sets up a coder."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from zerodelay.audio.records import Record, record
from zerodelay.bitstream import packing
from zerodelay.bitstream.audio_model import EFFORTS, AudioModel
from zerodelay.bitstream.config import DTYPES, Config
from zerodelay.bitstream.container import most_frame_bytes
from zerodelay.bitstream.packing import Bytes


class Shape(NamedTuple):
    """Of the noise that an encoder leaves."""

    follow: float = 0  # the power of the signal's spectrum that the noise takes on
    sharpness: float = 0  # under 1, it blurs that spectrum
    zero: float = 0  # a real one, which keeps the lowest frequencies clean
    max_gain: float = 0  # the power that may be fed back, over the error's
    interval: int = 0  # frames between designs: a power of two
    amount: float = 0  # the caller's `shaping`


def _words(fields: Any) -> np.dtype[np.void]:
    """Eight bytes for each field of a named tuple."""
    kinds = {name: getattr(hint, "__origin__", hint) for name, hint in fields.__annotations__.items()}
    return np.dtype([(name, "f8" if kind is float else "i8") for name, kind in kinds.items()], align=True)


MODEL = _words(AudioModel)

PARAMETERS = record(
    model=MODEL,
    groups=packing.GROUPS,
    samplerate="i8",
    channels="i8",
    levels="i8",  # 0 at a variable rate
    seed="u8",
    bitrate="f8",  # these two are 0 unless they are the goal
    max_error="f8",
    full_scale="f8",
    step="f8",
    resolution="f8",
    dtype="i8",  # its place in `DTYPES`
    width="i8",  # and its bits
    lossless="?",
    frame_bytes="i8",  # the most that a frame can take at a variable rate. From here on, only writers care.
    shape=_words(Shape),
    encoding="?",
)


@lru_cache(maxsize=16)  # Each restart point repeats it.
def model_of(config: Config) -> AudioModel:
    return AudioModel.of(config)


def model_record(model: AudioModel) -> Record:
    return np.array((EFFORTS.index(model.effort), *model[1:]), MODEL)


@lru_cache(maxsize=16)
def parameters_of(config: Config, shape: Shape | None) -> Bytes:
    """The record's bytes. Only an encoder has a shape."""
    found = np.zeros(1, PARAMETERS)
    for name in ("samplerate", "channels", "levels", "seed", "bitrate", "max_error", "full_scale", "step"):
        found[name] = getattr(config, name) or 0
    found["resolution"], found["width"] = config.resolution, 8 * np.dtype(config.dtype).itemsize
    found["dtype"], found["lossless"] = DTYPES.index(config.dtype), config.goal == "lossless"
    found["model"], found["frame_bytes"] = model_record(model_of(config)), most_frame_bytes(config)
    found["shape"], found["encoding"] = shape or Shape(), shape is not None
    if config.levels:
        found["groups"] = packing.groups_of(config.levels)
    return found.view(np.uint8)
