"""LEB128 numbers: seven bits a byte, lowest first. construct's own are slow, and read without limit."""

from collections.abc import Iterable
from functools import lru_cache
from typing import BinaryIO

import construct

MAX_SIZE = 10  # bytes


@lru_cache(maxsize=256)  # Most calls repeat a few lengths.
def encode(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + encode(value >> 7)


def decode(data: Iterable[int]) -> tuple[int, int]:
    """The first number and its size in bytes, or zeros if it does not end within the data."""
    value = 0
    for size, byte in enumerate(data, 1):
        value |= (byte & 127) << 7 * size - 7
        if byte < 128:
            return value, size
    return 0, 0


class Varint(construct.Construct):  # type: ignore[misc]
    """A field of at most ten bytes."""

    def _parse(self, stream: BinaryIO, context: object, path: str) -> int:
        value, size = decode(construct.stream_read(stream, 1, path)[0] for _ in range(MAX_SIZE))
        if not size:
            raise construct.IntegerError("a number is too long", path)
        return value

    def _build(self, value: int, stream: BinaryIO, context: object, path: str) -> int:
        stream.write(encode(value))
        return value
