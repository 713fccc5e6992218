"""The fields of a byte stream, for kernels. In Python, `struct` and zlib do this."""

from zlib import crc32

import numpy as np
from numba.extending import register_jitable

from zerodelay.bitstream import container, groups, varint
from zerodelay.bitstream.packing import Bytes
from zerodelay.jit import helper

for plain in varint.decode, groups.size_in_groups:
    register_jitable(error_model="numpy", _nrt=False)(plain)
measure_block = helper(container.measure_block)

SYNC = int.from_bytes(container.SYNC, "little")
HEADER, RESTART, SAMPLE_CHECKSUM, CLOSING = map(
    ord, (container.HEADER, container.RESTART, container.SAMPLE_CHECKSUM, container.CLOSING)
)
KIND_AT, LENGTH_AT, LINK_AT, BODY_AT = 4, 5, 8, container.CHUNK_HEAD_SIZE  # in a chunk
CHECKSUM_SIZE, CLOSING_BODY_SIZE = container.CHECKSUM.size, container.CLOSING_BODY.sizeof()
RESIDUE = crc32(bytes(CHECKSUM_SIZE))  # the CRC of any bytes with their own CRC after them

# What a byte adds to a CRC when so many follow it, for eight bytes at a time.
_SLICES = np.array(
    [[crc32(bytes([b]) + bytes(n)) ^ crc32(bytes(n + 1)) for b in range(256)] for n in range(8)], np.uint32
)


@helper
def checksum(data: Bytes, start: int) -> int:
    crc, whole = start ^ 0xFFFFFFFF, len(data) & -8
    for at in range(0, whole, 8):
        before, crc = crc, 0
        for place in range(8):
            crc ^= _SLICES[7 - place, (before >> 8 * place ^ data[np.uint64(at + place)]) & 255]
    for at in range(whole, len(data)):
        crc = crc >> 8 ^ _SLICES[0, (crc ^ data[np.uint64(at)]) & 255]
    return crc ^ 0xFFFFFFFF


@helper
def copy(source: Bytes, target: Bytes) -> int:
    """As much as fits, front first. Returns how much that is."""
    count = min(len(source), len(target))
    for at in range(count):
        target[np.uint64(at)] = source[np.uint64(at)]
    return count


@helper
def read(data: Bytes, at: int, size: int) -> int:
    """A little-endian number. Bytes past the end count as 0."""
    value = 0
    for place in range(min(size, len(data) - at)):
        value |= int(np.int64(data[np.uint64(at + place)])) << 8 * place
    return value


@helper
def read_varint(data: Bytes, at: int) -> tuple[int, int]:
    """A number of 64 bits and where it ends, which is past the data's end if there is none."""
    value, size = varint.decode(data[at : at + varint.MAX_SIZE])
    sound = 0 < size < varint.MAX_SIZE or (size > 0 and data[at + size - 1] <= 1)
    return value, at + size if sound else len(data) + 1


@helper
def write(data: Bytes, at: int, size: int, value: int) -> int:
    """Returns where it ends."""
    for place in range(size):
        data[np.uint64(at + place)] = value >> 8 * place
    return at + size


@helper
def write_varint(data: Bytes, at: int, value: int) -> int:
    while value > 127:
        at, value = write(data, at, 1, value | 128), value >> 7
    return write(data, at, 1, value)
