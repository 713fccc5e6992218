"""The audio mode's arithmetic.

NumPy 2 gives a Python number the precision of the `f32` that it meets, just as the page does.
So binary32 code reads as it is written there, and f64 code widens its operands with `float`.
"""

import numpy as np

f32 = np.float32
ZERO, ONE = f32(0), f32(1)


def zeros(size):
    return np.zeros(size, f32)


def clamp32(x, low, high):
    return f32(min(max(x, low), high))


def clamp_each(v, low, high):
    return np.minimum(np.maximum(v, low), high)


def total(v):
    v = v[:8] + v[8:]
    v = v[:4] + v[4:]
    return (v[0] + v[2]) + (v[1] + v[3])


def sum_of_rows(v):
    """The 16 sums of a vector cut into rows of 16. NumPy adds rows one by one, from the first."""
    return np.add.reduce(v.reshape(-1, 16))


def running_sums(v):
    """The page's `prefix` of each row of 16, plus the end of the row before."""
    columns = v.reshape(-1, 16).T.copy()
    for d in 1, 2, 4, 8:
        columns[d:] = columns[d:] + columns[:-d]
    rows = columns.T
    for row in range(1, len(rows)):
        rows[row] += rows[row - 1, 15]
    return rows.ravel()


def pushed(v, x):
    moved = np.empty_like(v)
    moved[0], moved[1:] = x, v[:-1]
    return moved


def bits_of(x):
    return int(f32(x).view(np.uint32))


def from_bits(bits):
    return np.uint32(bits).view(f32)


def random_bits(seed, n):
    z = (seed + (n + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def uniform(seed, n):
    return (random_bits(seed, n) >> 11) * 2**-53
