"""What both ends must agree on before a symbol means anything."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

import construct

from zerodelay.bitstream.varint import Varint
from zerodelay.errors import StreamError

FIXED_RATE, VARIABLE_RATE = VERSIONS = 1, 2
MODES = ("audio", "universal", "tracking")
GOALS = ("bitrate", "lossless", "max_error")  # of a variable rate
DTYPES = ("int16", "int32", "float32", "float64")
INTEGER_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
SUBTYPES = (*INTEGER_BITS, "FLOAT", "DOUBLE")
LIMITS = {
    "samplerate": (1, 2**31 - 1),
    "channels": (1, 64),
    "levels": (2, 256),
    "seed": (0, 2**64 - 1),
    "channel_mask": (0, 2**32 - 1),
}
LEAST_ERROR, MOST_ERROR, MOST_BITRATE = 2.0**-100, 2.0**41, 2.0**64
FULL_SCALE = {"int16": 2.0**15, "int32": 2.0**31, "float32": 1.0, "float64": 1.0}


def _limited(name: str) -> construct.Construct:
    return name / _within(Varint(), *LIMITS[name])


def _choice(bits: int, names: tuple[str, ...]) -> construct.Construct:
    return construct.Mapping(construct.BitsInteger(bits), {name: code for code, name in enumerate(names)})


def _within(field: construct.Construct, least: float, most: float) -> construct.Construct:
    return construct.ExprValidator(field, lambda value, _: least <= value <= most)


def _layout(modes: tuple[str, ...], *rate: construct.Construct) -> construct.Construct:
    kind = construct.BitStruct(
        "mode" / _choice(2, modes),
        "dtype" / _choice(2, DTYPES),
        "subtype" / _choice(3, SUBTYPES),
        "flat" / construct.Flag,
    )
    before, after = map(_limited, ("samplerate", "channels")), map(_limited, ("seed", "channel_mask"))
    return construct.Struct(
        "version" / construct.Byte, "kind" / kind, *before, *rate, *after, "model" / construct.GreedyBytes
    )


_LAYOUTS = {
    FIXED_RATE: _layout(MODES, _limited("levels")),
    VARIABLE_RATE: _layout(
        MODES[:1],
        "goal" / construct.Mapping(construct.Byte, {name: code for code, name in enumerate(GOALS)}),
        "bitrate"
        / construct.If(construct.this.goal == "bitrate", _within(construct.Float32l, 1, MOST_BITRATE)),
        "max_error"
        / construct.If(
            construct.this.goal == "max_error", _within(construct.Float64l, LEAST_ERROR, MOST_ERROR)
        ),
    ),
}


def field_of(error: construct.ConstructError) -> str:
    """The name of the outermost field at which parsing failed. Errors in text come without a path."""
    return str(error.path).split(" -> ")[1] if error.path else "text"


@dataclass(frozen=True)
class Config:
    """A stream's configuration. It is in the header and in every restart point."""

    samplerate: int
    channels: int
    dtype: str
    subtype: str  # soundfile's name for the source's precision
    levels: int = 0  # at a fixed rate
    mode: str = "audio"
    seed: int = 0
    channel_mask: int = 0  # WAV's speaker bits, or 0 if unknown
    flat: bool = False  # the samples came as (frames,)
    model: bytes = b""  # the mode's own numbers
    goal: str | None = None  # at a variable rate
    bitrate: float | None = None  # if that is the goal, in bits a second
    max_error: float | None = None  # if that is, in the dtype's units

    @property
    def version(self) -> int:
        """Of the format."""
        return VARIABLE_RATE if self.goal else FIXED_RATE

    @cached_property
    def full_scale(self) -> float:
        """The size of a full-scale sample, in the dtype's units."""
        return FULL_SCALE[self.dtype]

    @cached_property
    def step(self) -> float:
        """The distance between the source's values, in the dtype's units, or 0 for floats."""
        if self.dtype.startswith("float"):
            return 0.0
        return max(1.0, self.full_scale * 2.0 ** (1 - INTEGER_BITS.get(self.subtype, 32)))

    @cached_property
    def resolution(self) -> float:
        """The step, which at a variable rate floats take from their subtype, unless the error is bounded."""
        if self.step or self.subtype not in INTEGER_BITS or self.goal in (None, "max_error"):
            return self.step
        return 2.0 ** (1 - INTEGER_BITS[self.subtype])

    def to_bytes(self) -> bytes:
        return _build(self)

    @staticmethod
    @lru_cache(maxsize=16)  # Each restart point repeats it.
    def from_bytes(data: bytes) -> "Config":
        version = data[0] if data else FIXED_RATE
        if version not in VERSIONS:
            raise StreamError(f"format {version} is unknown: this release reads up to {VERSIONS[-1]}")
        try:
            parsed = _LAYOUTS[version].parse(data)
        except construct.ConstructError as error:
            field = f"the format {version} configuration's {field_of(error)}"
            raise StreamError(f"{field} is missing or out of range") from None
        found = {**parsed, **parsed.kind}
        return Config(**{field.name: found[field.name] for field in fields(Config) if field.name in found})


@lru_cache(maxsize=16)
def _build(config: Config) -> bytes:
    values = {**vars(config), "version": config.version, "kind": vars(config)}
    return bytes(_LAYOUTS[config.version].build(values))
