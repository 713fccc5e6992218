"""The addition that Cortex-M exports carry, against this processor's."""

import numba
import numpy as np

from zerodelay.export import soft_float


@numba.njit
def sums_and_differences(a, b):
    results = np.empty((len(a), 2), np.int64)
    for n in range(len(a)):
        results[n, 0], results[n, 1] = soft_float.add(a[n], b[n]), soft_float.subtract(a[n], b[n])
    return results


def test_it_rounds_as_ieee_does():
    random, count = np.random.default_rng(0), 400_000

    def below(limit):
        return random.integers(0, limit, (2, count))

    # Runs of zeros and ones bring ties, carries and cancellation.
    fractions = (below(2**52) >> below(53) << below(53) * below(2) ^ -below(2)) % 2**52
    exponents = random.choice([0, 1, 2, 40, 1023, 2045, 2046, 2047], count) - below(70) * below(2) * below(2)
    a, b = fractions | np.maximum(exponents, 0) << 52 | below(2) << 63
    with np.errstate(all="ignore"):
        expected = np.stack([a.view(float) + b.view(float), a.view(float) - b.view(float)], axis=1)
    found, numbers = sums_and_differences(a, b), ~np.isnan(expected)
    np.testing.assert_array_equal(found[numbers], expected.view(np.int64)[numbers])
    assert np.isnan(found.view(float)[~numbers]).all()
