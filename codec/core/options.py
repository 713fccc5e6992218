"""The options, as type checkers see them. docs/library.md explains each. None means the default."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from zerodelay.bitstream.config import DTYPES
from zerodelay.checks import number, one_of


class EncoderOnlyOptions(TypedDict, total=False):
    """Those that a stream's configuration leaves open."""

    shaping: float | None
    horizon: int | None
    switches: int | None


class CodingOptions(EncoderOnlyOptions, total=False):
    """What every encoder takes."""

    bits: int | None
    levels: int | None
    bitrate: float | None  # These three are not for bare symbols.
    lossless: bool | None
    max_error: float | None
    mode: Literal["audio", "universal", "tracking"] | None
    seed: int | None
    subtype: str | None
    channel_mask: int | None
    effort: Literal["fast", "normal", "best"] | None
    learn: bool | None
    value_range: tuple[float, float] | None
    block: int | None
    grid: int | None


class StreamOptions(CodingOptions, total=False):
    """What a byte stream's encoder takes."""

    tags: Mapping[str, str] | None
    restart_interval: float | None


class ReadOptions(TypedDict, total=False):
    """What `read` and `decode` hand to `Reader`."""

    start: int | None
    stop: int | None
    dtype: DTypeLike | None
    join: bool
    salvage: bool
    workers: int | None


def frames_in(name: str, seconds: Any, samplerate: int) -> int:
    return round(number(f"{name}, in seconds,", seconds, 0, 1e100) * samplerate)


def dtype_name(dtype: DTypeLike) -> str:
    try:
        name = np.dtype(dtype).name
    except TypeError:
        name = str(dtype)
    return one_of("the samples' dtype", name, DTYPES)
