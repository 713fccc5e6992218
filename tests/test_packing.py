"""Symbol packing against Python's big integers."""

import math

import numpy as np
import pytest

import zerodelay as zd
from zerodelay.bitstream.groups import capacity, group_bits, packed_size
from zerodelay.bitstream.packing import pack, unpack


def packed_slowly(symbols, levels):
    group, number, used = len(group_bits(levels)) - 1, 0, 0
    for start in range(0, len(symbols), group):
        digits = symbols[start : start + group]
        number |= sum(digit * levels**place for place, digit in enumerate(digits)) << used
        used += (levels ** len(digits) - 1).bit_length()
    return number.to_bytes(-(-used // 8), "little")


def test_every_m_packs_as_big_integers_do_and_wastes_little():
    random = np.random.default_rng(0)
    for levels in range(2, 257):
        assert 8 * packed_size(10**6, levels) <= 1.004 * 10**6 * math.log2(levels)
        for count in (0, 1, 7, 8, 9, 101):
            for symbols in random.integers(levels, size=count), np.full(count, levels - 1):
                frames = symbols.astype(np.uint8).reshape(-1, 1)
                data = pack(frames, levels)
                assert data == packed_slowly(symbols.tolist(), levels)
                assert np.array_equal(unpack(data, count, 1, levels), frames)
            most = capacity(count, levels)
            assert packed_size(most, levels) <= count < packed_size(most + 1, levels)


@pytest.mark.parametrize("levels", [3, 5, 100, 248])
def test_a_group_past_its_range_is_refused(levels):
    with pytest.raises(zd.StreamError):
        unpack(b"\xff" * packed_size(100, levels), 100, 1, levels)
