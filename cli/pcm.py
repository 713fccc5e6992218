"""Plain samples: their precisions, and how headerless bytes become samples and back."""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from zerodelay.cli.tags import Metadata
from zerodelay.stream.files import seekable

Array = NDArray[Any]

BLOCK_SAMPLES = 1 << 17


class Precision(NamedTuple):
    name: str  # as ffmpeg spells it, without the byte order
    width: int  # in bytes
    dtype: str  # the narrowest that holds it


PRECISIONS = {
    "PCM_U8": Precision("u8", 1, "int16"),
    "PCM_S8": Precision("s8", 1, "int16"),
    "ULAW": Precision("mulaw", 1, "int16"),
    "ALAW": Precision("alaw", 1, "int16"),
    "PCM_16": Precision("s16", 2, "int16"),
    "PCM_24": Precision("s24", 3, "int32"),
    "PCM_32": Precision("s32", 4, "int32"),
    "FLOAT": Precision("f32", 4, "float32"),
    "DOUBLE": Precision("f64", 8, "float64"),
}


class Pcm(NamedTuple):
    subtype: str
    big_endian: bool = False

    @property
    def width(self) -> int:
        return PRECISIONS[self.subtype].width

    @property
    def dtype(self) -> str:
        return PRECISIONS[self.subtype].dtype

    def unpack(self, data: bytes, channels: int) -> Array:
        if self._stored.itemsize == self.width:
            return np.frombuffer(data, self._stored).reshape(-1, channels)
        samples, _ = soundfile.read(io.BytesIO(data), dtype=self.dtype, channels=1, **self._arguments)
        return np.reshape(samples, (-1, channels))

    def pack(self, samples: Array) -> bytes:
        if self._stored.itemsize == self.width:
            return samples.astype(self._stored, copy=False).tobytes()
        soundfile.write(packed := io.BytesIO(), samples.ravel(), **self._arguments)
        return packed.getvalue()

    @property
    def _stored(self) -> np.dtype[Any]:
        return np.dtype(self.dtype).newbyteorder(">" if self.big_endian else "<")

    @property
    def _arguments(self) -> dict[str, Any]:
        endian = "BIG" if self.big_endian else "LITTLE"
        return {"samplerate": 1, "format": "RAW", "subtype": self.subtype, "endian": endian}


RAW_FORMATS = {
    precision.name + order: Pcm(subtype, order == "be")
    for subtype, precision in PRECISIONS.items()
    for order in (("le", "be") if precision.width > 1 else ("",))
}


def kept_subtype(subtype: str) -> str:
    """The plain precision that holds a source. Companded, ADPCM and GSM ones are 16 bits."""
    return subtype if subtype in PRECISIONS and subtype not in ("ULAW", "ALAW") else "PCM_16"


def remaining(file: BinaryIO) -> int | None:
    """The bytes still to read, unless it is a pipe."""
    return os.fstat(file.fileno()).st_size - file.tell() if seekable(file) else None


class FrameReader:
    """Gives whole frames as soon as their bytes arrive."""

    def __init__(self, file: Any, pcm: Pcm, channels: int) -> None:
        self._file, self._pcm, self._channels = file, pcm, channels
        self.frame_size = pcm.width * channels
        self.size = 0  # the bytes read so far
        self.rest = b""  # those of them that are not yet a frame

    def blocks(self, limit: int | None, data: bytes = b"") -> Iterator[Array]:
        """Until `size` reaches the limit or the file ends. `data` was read from the file already."""
        most = BLOCK_SAMPLES * self._pcm.width
        while data := data or self._file.read1(most if limit is None else min(most, limit - self.size)):
            self.size, data = self.size + len(data), self.rest + data
            whole = len(data) - len(data) % self.frame_size
            self.rest = data[whole:]
            if whole:
                yield self._pcm.unpack(data[:whole], self._channels)
            data = b""


@dataclass
class Source:
    """Audio that is being read."""

    samplerate: int
    channels: int
    subtype: str
    frames: int | None  # as promised; the blocks have the last word
    blocks: Iterator[Array]
    channel_mask: int = 0
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def tags(self) -> dict[str, str]:
        return self.metadata.tags

    @property
    def dtype(self) -> str:
        return PRECISIONS[self.subtype].dtype

    def read(self) -> Array:
        data = bytearray()  # It grows in place, where joining blocks would take twice the memory.
        for block in self.blocks:
            data += block.astype(self.dtype, copy=False).tobytes()
        return np.frombuffer(data, self.dtype).reshape(-1, self.channels)
