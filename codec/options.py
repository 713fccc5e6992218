"""From a caller's arguments to a checked configuration."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from zerodelay.bitstream.config import DTYPES, LIMITS, MODES, SUBTYPES, Config
from zerodelay.coder import mode_of
from zerodelay.errors import InputError

NATURAL_SUBTYPES = {"int16": "PCM_16", "int32": "PCM_32", "float32": "FLOAT", "float64": "DOUBLE"}


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """48000.0 passes for 48000."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= value <= most or value % 1:  # type: ignore[operator]
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)  # type: ignore[call-overload,no-any-return]


def frames_in(name: str, seconds: Any, samplerate: int) -> int:
    if not isinstance(seconds, Real) or not 0 <= float(seconds) < math.inf:
        raise InputError(f"{name} must be a number of seconds, not {seconds!r}")
    return round(float(seconds) * samplerate)


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def as_bytes(data: Any) -> bytes:
    try:
        return data if isinstance(data, bytes) else bytes(memoryview(data))
    except TypeError:
        raise InputError(f"expected bytes, not {type(data).__name__}") from None


def dtype_name(dtype: DTypeLike) -> str:
    try:
        name = np.dtype(dtype).name
    except TypeError:
        name = str(dtype)
    return one_of("the samples' dtype", name, DTYPES)


def configure(
    samplerate: int,
    channels: int,
    dtype: DTypeLike,
    *,
    bits: int | None = None,
    levels: int | None = None,
    mode: str = "audio",
    seed: int = 0,
    subtype: str | None = None,
    channel_mask: int = 0,
    flat: bool = False,
    packets: bool = False,
    **others: Any,
) -> tuple[Config, dict[str, Any]]:
    """The configuration, and the options that belong to its mode."""
    if levels is None:
        levels = 1 << whole_number("bits", 4 if bits is None else bits, 1, 8)
    elif bits is not None:
        raise InputError("give bits or levels, not both")
    given = {
        "samplerate": samplerate,
        "channels": channels,
        "levels": levels,
        "seed": seed,
        "channel_mask": channel_mask,
    }
    numbers: dict[str, Any] = {
        name: whole_number(name, value, *LIMITS[name]) for name, value in given.items()
    }
    name = dtype_name(dtype)
    subtype = NATURAL_SUBTYPES[name] if subtype is None else one_of("subtype", subtype, SUBTYPES)
    config = Config(**numbers, dtype=name, subtype=subtype, mode=one_of("mode", mode, MODES), flat=bool(flat))
    others = {name: value for name, value in others.items() if value is not None} | {"packets": packets}
    return replace(config, model=mode_of(config).plan(config, **others)), others
