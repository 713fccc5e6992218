"""The table of modes, and the way from a caller's options to a configuration."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import DTypeLike

from zerodelay import audio, universal
from zerodelay.bitstream.config import LIMITS, MODES, SUBTYPES, Config
from zerodelay.checks import one_of, whole_number
from zerodelay.core.mode import Mode, ModeOptions
from zerodelay.core.options import dtype_name
from zerodelay.errors import InputError
from zerodelay.stream.precision import NATURAL_SUBTYPES

BY_FORMAT_AND_NAME: dict[tuple[int, str], Mode] = {
    (1, "audio"): audio,
    (1, "universal"): universal,
    (1, "tracking"): universal,
}


def mode_of(config: Config) -> Mode:
    return BY_FORMAT_AND_NAME[config.version, config.mode]


def given(options: Mapping[str, object]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def for_mode(config: Config, options: ModeOptions) -> ModeOptions:
    if foreign := sorted(options.keys() - mode_of(config).OPTIONS[config.mode]):
        raise InputError(f"the {config.mode} mode has no option {', '.join(foreign)}")
    return options


def levels_of(options: Mapping[str, object]) -> int:
    if "levels" not in options:
        return 1 << whole_number("bits", options.get("bits", 4), 1, 8)
    if "bits" in options:
        raise InputError("give bits or levels, not both")
    return whole_number("levels", options["levels"], *LIMITS["levels"])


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
    rest = {"samplerate": samplerate, "channels": channels, "seed": 0, "channel_mask": 0} | given(options)
    rest["levels"] = levels_of(rest)
    rest.pop("bits", None)
    numbers: dict[str, Any] = {name: whole_number(name, rest.pop(name), *LIMITS[name]) for name in LIMITS}
    name, mode = dtype_name(dtype), one_of("mode", rest.pop("mode", "audio"), MODES)
    subtype = one_of("subtype", rest.pop("subtype", NATURAL_SUBTYPES[name]), SUBTYPES)
    config = Config(**numbers, dtype=name, subtype=subtype, mode=mode, flat=flat)
    return replace(config, model=mode_of(config).plan(config, for_mode(config, rest), packets)), rest
