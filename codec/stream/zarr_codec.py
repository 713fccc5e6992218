"""The array coder as a Zarr 3 codec. pyproject.toml registers it, under `NAME`."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, Unpack

from zerodelay.checks import known_options
from zerodelay.stream.arrays import ArrayCoder, ArrayOptions
from zerodelay.stream.modes import given

if TYPE_CHECKING:
    from zarr.core.array_spec import ArraySpec
    from zarr.core.buffer import Buffer, NDBuffer

try:
    from zarr.abc.codec import ArrayBytesCodec
except ImportError:  # Only using it fails, so that `help(zerodelay)` and `import *` need no Zarr.

    class ArrayBytesCodec:  # type: ignore[no-redef]
        def __new__(cls, **_: object) -> Self:
            raise ImportError("ZarrCodec needs Zarr 3: pip install 'zarr>=3.1'")


NAME = "zerodelay"


@dataclass(frozen=True)
class ZarrCodec(ArrayBytesCodec):
    """A `serializer` for arrays of integers or floats, with time first. Give `compressors=None` with it.

    It is lossless, unless given a `max_error` in the array's units. Floats need that, or the `subtype` of
    the integers that they came from. Other options: `effort`; `learn`; `samplerate`, to choose the presets.
    """

    is_fixed_size = False

    coder: ArrayCoder

    @known_options
    def __init__(self, **options: Unpack[ArrayOptions]) -> None:
        object.__setattr__(self, "coder", ArrayCoder.of(options))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": NAME, "configuration": given(self.coder._asdict())}

    def evolve_from_array_spec(self, array_spec: "ArraySpec") -> Self:
        """Refuse a dtype here, since Zarr does not call `validate` inside a shard."""
        self.coder.rounding(array_spec.dtype.to_native_dtype())
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: "ArraySpec") -> int:
        raise NotImplementedError("the size depends on the values")

    async def _encode_single(self, chunk: "NDBuffer", spec: "ArraySpec") -> "Buffer":
        data = await asyncio.to_thread(self.coder.encode, chunk.as_numpy_array(), spec.fill_value)
        return spec.prototype.buffer.from_bytes(data)

    async def _decode_single(self, chunk: "Buffer", spec: "ArraySpec") -> "NDBuffer":
        dtype = spec.dtype.to_native_dtype()
        array = await asyncio.to_thread(self.coder.decode, chunk.to_bytes(), spec.shape, dtype)
        return spec.prototype.nd_buffer.from_numpy_array(array)
