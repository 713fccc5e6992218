"""Symbols to bytes and back. A group is one base-M number; digits and bits go least significant first."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream.groups import group_bits
from zerodelay.errors import StreamError
from zerodelay.intrinsics import on_stack
from zerodelay.jit import helper, realtime_kernel

Bytes = NDArray[np.uint8]

LIMB, MAX_LIMBS, MAX_GROUP = 32, 8, 32
SLACK = 8  # bytes that packing needs after the symbols
OUT_OF_RANGE = "a group of symbols is out of range"

GROUPS = np.dtype([("levels", "i8"), ("size", "i8"), ("bits", "i2", (MAX_GROUP,))], align=True)


@cache
def groups_of(levels: int) -> NDArray[np.void]:
    groups, bits = np.zeros(1, GROUPS), group_bits(levels)
    groups["levels"], groups["size"], groups["bits"][0, : len(bits)] = levels, len(bits) - 1, bits
    return groups


def pack(symbols: Bytes, levels: int) -> bytes:
    data = np.empty(symbols.size + SLACK, np.uint8)
    data[: symbols.size] = symbols.ravel()
    return data[: _pack(groups_of(levels), data, symbols.size)].tobytes()


def unpack(data: bytes, frames: int, channels: int, levels: int) -> Bytes:
    """`data` must be `packed_size` long."""
    symbols = np.empty(frames * channels, np.uint8)
    if not _unpack(groups_of(levels), data, symbols):
        raise StreamError(OUT_OF_RANGE)
    return symbols.reshape(frames, channels)


@realtime_kernel
def _pack(groups: NDArray[np.void], data: Bytes, count: int) -> int:
    return pack_in_place(groups[0], data, count)


@realtime_kernel
def _unpack(groups: NDArray[np.void], data: bytes, symbols: Bytes) -> bool:
    return unpack_into(groups[0], data, symbols)


@helper
def pack_in_place(groups: Any, data: Bytes, total: int) -> int:
    """Returns the bytes that the first so many symbols have become."""
    levels, bits, done, at = groups.levels, groups.bits, 0, 0
    if levels == 1 << bits[1]:  # Eight symbols fill whole bytes.
        width = bits[1] + 0
        while done + 8 <= total:
            word = 0
            for place in range(8):
                word |= np.int64(data[np.uint64(done + place)]) << place * width
            for place in range(width):
                data[np.uint64(at + place)] = word >> 8 * place
            done, at = done + 8, at + width
    limbs, held, count = on_stack(MAX_LIMBS, np.int64)[: bits[groups.size] // LIMB + 1], 0, 0
    while done < total:
        digits = min(groups.size, total - done)
        for limb in range(len(limbs)):
            limbs[limb] = 0
        for digit in range(done + digits - 1, done - 1, -1):
            carry = np.int64(data[digit])
            for limb in range(len(limbs)):
                carry += limbs[limb] * levels
                limbs[limb], carry = carry & (1 << LIMB) - 1, carry >> LIMB
        for place in range(0, bits[digits], LIMB):
            held, count = held | limbs[place // LIMB] << count, count + min(LIMB, bits[digits] - place)
            while count >= 8:
                data[at], held, count, at = held, held >> 8, count - 8, at + 1
        done += digits
    data[at] = held
    return at + (count > 0)


@helper
def unpack_into(groups: Any, data: bytes | Bytes, symbols: Bytes) -> bool:
    """Whether every group was in range."""
    levels, bits, done, at = groups.levels, groups.bits, 0, 0
    if levels == 1 << bits[1]:
        width = bits[1] + 0
        while done + 8 <= len(symbols) and at + 8 <= len(data):
            word = 0
            for place in range(8):
                word |= data[np.uint64(at + place)] << 8 * place
            for place in range(8):
                symbols[np.uint64(done + place)] = word >> place * width & levels - 1
            done, at = done + 8, at + width
    limbs, held, count = on_stack(MAX_LIMBS, np.int64)[: bits[groups.size] // LIMB + 1], 0, 0
    while done < len(symbols):
        digits = min(groups.size, len(symbols) - done)
        for limb in range(len(limbs)):
            wanted = max(0, min(LIMB, bits[digits] - limb * LIMB))
            while count < wanted:
                held, count, at = held | data[at] << count, count + 8, at + 1
            limbs[limb], held, count = held & (1 << wanted) - 1, held >> wanted, count - wanted
        for digit in range(done, done + digits):
            rest = np.uint64(0)
            for limb in range(len(limbs) - 1, -1, -1):
                value = rest << np.uint64(LIMB) | np.uint64(limbs[limb])
                limbs[limb], rest = value // np.uint64(levels), value % np.uint64(levels)
            symbols[digit] = rest
        if limbs[0]:  # A group has under one bit to spare, so what is left over is 0 or 1.
            return False
        done += digits
    return True
