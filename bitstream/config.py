"""What both ends must agree on before a symbol means anything."""

from dataclasses import dataclass

MODES = ("audio", "universal", "tracking")
DTYPES = ("int16", "int32", "float32", "float64")
INTEGER_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
SUBTYPES = (*INTEGER_BITS, "FLOAT", "DOUBLE")
FULL_SCALE = {"int16": 2.0**15, "int32": 2.0**31, "float32": 1.0, "float64": 1.0}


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

    @property
    def full_scale(self) -> float:
        """The size of a full-scale sample, in the dtype's units."""
        return FULL_SCALE[self.dtype]

    @property
    def step(self) -> float:
        """The distance between the source's values, in the dtype's units, or 0 for floats."""
        if self.dtype.startswith("float"):
            return 0.0
        return max(1.0, self.full_scale * 2.0 ** (1 - INTEGER_BITS.get(self.subtype, 32)))
