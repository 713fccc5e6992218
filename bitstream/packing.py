"""Symbols to bytes and back. A group is one base-M number; digits and bits go least significant first."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream.groups import group_bits, packed_size
from zerodelay.errors import StreamError
from zerodelay.jit import kernel

Bytes = NDArray[np.uint8]
Whole = NDArray[np.int64]

LIMB = 32


def pack(symbols: Bytes, levels: int) -> bytes:
    size = packed_size(symbols.size, levels)
    data = np.empty(size + 8, np.uint8)
    _pack(symbols, levels, _bits(levels), data)
    return data[:size].tobytes()


def unpack(data: bytes, frames: int, channels: int, levels: int) -> Bytes:
    """`data` must be `packed_size` long."""
    symbols = np.empty((frames, channels), np.uint8)
    if not _unpack(data + bytes(8), levels, _bits(levels), symbols):
        raise StreamError("a group of symbols is out of range")
    return symbols


@cache
def _bits(levels: int) -> Whole:
    return np.array(group_bits(levels))


@kernel
def _pack(frames: Bytes, levels: int, bits: Whole, data: Bytes) -> None:
    symbols, group, done, at = frames.reshape(frames.size), len(bits) - 1, 0, 0
    if levels == 1 << bits[1]:  # Eight symbols fill whole bytes.
        width = bits[1]
        while done + 8 <= len(symbols):
            word = 0
            for place in range(8):
                word |= np.int64(symbols[np.uint64(done + place)]) << place * width
            for place in range(8):
                data[np.uint64(at + place)] = word >> 8 * place
            done, at = done + 8, at + width
    limbs, held, count = np.empty(bits[-1] // LIMB + 1, np.int64), 0, 0
    for start in range(done, len(symbols), group):
        digits = min(group, len(symbols) - start)
        for limb in range(len(limbs)):
            limbs[limb] = 0
        for digit in range(start + digits - 1, start - 1, -1):
            carry = np.int64(symbols[digit])
            for limb in range(len(limbs)):
                carry += limbs[limb] * levels
                limbs[limb], carry = carry & (1 << LIMB) - 1, carry >> LIMB
        for place in range(0, bits[digits], LIMB):
            held, count = held | limbs[place // LIMB] << count, count + min(LIMB, bits[digits] - place)
            while count >= 8:
                data[at], held, count, at = held, held >> 8, count - 8, at + 1
    data[at] = held


@kernel
def _unpack(data: bytes, levels: int, bits: Whole, frames: Bytes) -> bool:
    symbols, group, done, at = frames.reshape(frames.size), len(bits) - 1, 0, 0
    if levels == 1 << bits[1]:
        width = bits[1]
        while done + 8 <= len(symbols):
            word = 0
            for place in range(8):
                word |= data[at + place] << 8 * place
            for place in range(8):
                symbols[np.uint64(done + place)] = word >> place * width & levels - 1
            done, at = done + 8, at + width
    limbs, held, count = np.empty(bits[-1] // LIMB + 1, np.int64), 0, 0
    for start in range(done, len(symbols), group):
        digits = min(group, len(symbols) - start)
        for limb in range(len(limbs)):
            wanted = max(0, min(LIMB, bits[digits] - limb * LIMB))
            while count < wanted:
                held, count, at = held | data[at] << count, count + 8, at + 1
            limbs[limb], held, count = held & (1 << wanted) - 1, held >> wanted, count - wanted
        for digit in range(start, start + digits):
            rest = np.uint64(0)
            for limb in range(len(limbs) - 1, -1, -1):
                value = rest << np.uint64(LIMB) | np.uint64(limbs[limb])
                limbs[limb], rest = value // np.uint64(levels), value % np.uint64(levels)
            symbols[digit] = rest
        if limbs[0]:  # A group has under one bit to spare, so what is left over is 0 or 1.
            return False
    return True
