"""What both ends must agree on before a symbol means anything."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import construct

from zerodelay.bitstream.varint import Varint
from zerodelay.errors import StreamError

VERSIONS = (1,)
MODES = ("audio", "universal", "tracking")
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
FULL_SCALE = {"int16": 2.0**15, "int32": 2.0**31, "float32": 1.0, "float64": 1.0}


def _limited(name: str) -> construct.Construct:
    least, most = LIMITS[name]
    return name / construct.ExprValidator(Varint(), lambda value, _: least <= value <= most)


def _choice(bits: int, names: tuple[str, ...]) -> construct.Construct:
    return construct.Mapping(construct.BitsInteger(bits), {name: code for code, name in enumerate(names)})


_LAYOUT = construct.Struct(
    "version" / construct.Byte,
    "kind"
    / construct.BitStruct(
        "mode" / _choice(2, MODES),
        "dtype" / _choice(2, DTYPES),
        "subtype" / _choice(3, SUBTYPES),
        "flat" / construct.Flag,
    ),
    *map(_limited, LIMITS),
    "model" / construct.GreedyBytes,
)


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
    levels: int
    mode: str = "audio"
    seed: int = 0
    channel_mask: int = 0  # WAV's speaker bits, or 0 if unknown
    flat: bool = False  # the samples came as (frames,)
    model: bytes = b""  # the mode's own numbers
    version: int = 1  # of the format

    @property
    def full_scale(self) -> float:
        """The size of a full-scale sample, in the dtype's units."""
        return FULL_SCALE[self.dtype]

    @cached_property
    def step(self) -> float:
        """The distance between the source's values, in the dtype's units, or 0 for floats."""
        if self.dtype.startswith("float"):
            return 0.0
        return max(1.0, self.full_scale * 2.0 ** (1 - INTEGER_BITS.get(self.subtype, 32)))

    def to_bytes(self) -> bytes:
        return _build(self)

    @staticmethod
    @lru_cache(maxsize=16)  # Each restart point repeats it.
    def from_bytes(data: bytes) -> "Config":
        if data and data[0] not in VERSIONS:
            raise StreamError(f"format {data[0]} is unknown: this release reads up to {VERSIONS[-1]}")
        try:
            fields = _LAYOUT.parse(data)
        except construct.ConstructError as error:
            raise StreamError(f"the configuration's {field_of(error)} is missing or out of range") from None
        kind = {name: fields.kind[name] for name in ("mode", "dtype", "subtype", "flat")}
        return Config(
            **{name: fields[name] for name in LIMITS}, **kind, model=fields.model, version=fields.version
        )


@lru_cache(maxsize=16)
def _build(config: Config) -> bytes:
    return bytes(_LAYOUT.build({**vars(config), "kind": vars(config)}))
