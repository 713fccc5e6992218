"""The table of modes, and the way from a caller's options to a configuration."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from zerodelay import universal
from zerodelay.audio import fixed, variable
from zerodelay.bitstream.config import (
    FIXED_RATE,
    LEAST_ERROR,
    LIMITS,
    MODES,
    MOST_BITRATE,
    MOST_ERROR,
    SUBTYPES,
    VARIABLE_RATE,
    Config,
)
from zerodelay.checks import number, one_of, whole_number
from zerodelay.core.mode import Decoding, Encoding, Mode, ModeOptions, SymbolDecoding, SymbolEncoding
from zerodelay.core.options import dtype_name
from zerodelay.core.packed import Packed
from zerodelay.errors import InputError
from zerodelay.stream.precision import NATURAL_SUBTYPES

BY_FORMAT_AND_NAME: dict[tuple[int, str], Mode[Encoding, Decoding]] = {
    (FIXED_RATE, "audio"): fixed.PAYLOADS,
    (FIXED_RATE, "universal"): Packed(universal),
    (FIXED_RATE, "tracking"): Packed(universal),
    (VARIABLE_RATE, "audio"): variable.PAYLOADS,
}
RATES = ("bits", "levels", "bitrate", "lossless", "max_error")


def mode_of(config: Config) -> Mode[Encoding, Decoding]:
    return BY_FORMAT_AND_NAME[config.version, config.mode]


def symbol_mode_of(config: Config) -> Mode[SymbolEncoding, SymbolDecoding]:
    if config.goal:
        raise InputError(f"bare symbols have a fixed rate: for {config.goal}, use Encoder or PacketEncoder")
    return fixed.SYMBOLS if config.mode == "audio" else universal


def given(options: Mapping[str, object]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def for_mode(config: Config, options: ModeOptions) -> ModeOptions:
    if foreign := sorted(options.keys() - mode_of(config).OPTIONS[config.mode]):
        raise InputError(f"the {config.mode} mode has no option {', '.join(foreign)}")
    return options


def rate_in(options: Mapping[str, object]) -> dict[str, Any]:
    """The options that choose a rate. `lossless=False` does not."""
    rate = given({name: options.get(name) for name in RATES})
    if rate.get("lossless", True) not in (True, False):
        raise InputError(f"lossless must be True or False, not {rate['lossless']!r}")
    return {name: value for name, value in rate.items() if name != "lossless" or value}


def _rate_fields(config: Config, rate: Mapping[str, object]) -> dict[str, Any]:
    if len(rate) > 1:
        raise InputError(f"give {' or '.join(rate)}, not {'both' if len(rate) == 2 else 'all of them'}")
    name, value = next(iter(rate.items()), ("bits", 4))
    if name == "bits":
        return {"levels": 1 << whole_number(name, value, 1, 8)}
    if name == "levels":
        return {"levels": whole_number(name, value, *LIMITS[name])}
    if config.mode != "audio":
        raise InputError(f"the {config.mode} mode has no option {name}")
    if name == "bitrate":
        least = config.samplerate * config.channels
        if (bitrate := number(name, value, 0, MOST_BITRATE)) < least:
            raise InputError(
                f"bitrate must be at least {least} bits a second, which is 1 a sample, not {value!r}"
            )
        return {"goal": name, "bitrate": float(np.float32(bitrate))}
    if name == "max_error" and isinstance(value, bool):
        raise InputError(f"max_error must be a number, not {value}")
    if name == "max_error" and number(name, value, 0, math.inf):
        return {"goal": name, "max_error": number(name, value, LEAST_ERROR, MOST_ERROR)}
    if not replace(config, goal="lossless").resolution:
        raise InputError(
            f"{config.subtype} samples cannot be coded losslessly: give max_error, or if they were integers"
            " their subtype, such as PCM_16"
        )
    return {"goal": "lossless"}


def at_rate(config: Config, rate: Mapping[str, object], options: ModeOptions, packets: bool) -> Config:
    """A configuration with the rate that `rate_in` found, and a model to suit."""
    none: dict[str, Any] = {"levels": 0, "goal": None, "bitrate": None, "max_error": None}
    config = replace(config, **none | _rate_fields(config, rate))
    return replace(config, model=mode_of(config).plan(config, for_mode(config, options), packets))


def configure(
    samplerate: int,
    channels: int,
    dtype: DTypeLike,
    options: Mapping[str, object],
    *,
    flat: bool = False,
    packets: bool = False,
) -> tuple[Config, ModeOptions]:
    """The configuration, and those of the `CodingOptions` that belong to its mode."""
    rest = {"samplerate": samplerate, "channels": channels, "seed": 0, "channel_mask": 0}
    numbers: dict[str, Any] = {
        name: whole_number(name, given(options).get(name, usual), *LIMITS[name])
        for name, usual in rest.items()
    }
    own = {name: value for name, value in given(options).items() if name not in (*rest, *RATES)}
    name, mode = dtype_name(dtype), one_of("mode", own.pop("mode", "audio"), MODES)
    subtype = one_of("subtype", own.pop("subtype", NATURAL_SUBTYPES[name]), SUBTYPES)
    config = Config(**numbers, dtype=name, subtype=subtype, mode=mode, flat=flat)
    return at_rate(config, rate_in(options), own, packets), own
