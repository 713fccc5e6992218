"""The best quantizers in hindsight, against exact k-means."""

import numpy as np
import pytest

from zerodelay import InputError
from zerodelay.universal.hindsight import best_quantizer, best_switching


@pytest.mark.parametrize("levels", [2, 3, 16, 255])
@pytest.mark.parametrize(
    "samples", [np.arange(1000), np.random.default_rng(0).poisson(9000, 20_000)], ids=["ties", "counts"]
)
def test_few_distinct_values_get_the_exact_optimum(least_loss, samples, levels):
    assert best_quantizer(samples, levels).distortion * len(samples) == pytest.approx(
        least_loss(samples, levels)
    )


@pytest.mark.parametrize("levels", [2, 7, 16, 256])
@pytest.mark.parametrize("source", ["standard_normal", "standard_cauchy", "standard_exponential"])
def test_best_quantizer_agrees_with_exact_k_means(least_loss, source, levels):
    samples = 1000 + getattr(np.random.default_rng(levels), source)(5000)
    points, distortion = best_quantizer(samples, levels)
    least = least_loss(samples - 1000, levels) / len(samples)
    assert distortion == pytest.approx(np.square(samples[:, None] - points).min(axis=1).mean())
    assert least * (1 - 1e-6) <= distortion < (1.002 if levels == 256 else 1.00002) * least


TENTH_OF_A_DECIBEL = 10**0.01


@pytest.mark.parametrize("levels", [16, 256])
@pytest.mark.parametrize("offset", [0, -1e9])
@pytest.mark.parametrize(
    "outliers", [[1e6], [-1e6], [-1e11, 1e11], [-1e9, -1e5, 1e3, 1e6, 2e6, 1e12]], ids=str
)
def test_outliers_cost_only_their_own_code_points(least_loss, outliers, offset, levels):
    # The oracle's own sums would lose the noise beside such outliers, so it sees only the noise.
    noise = np.random.default_rng(0).normal(size=20_000)
    samples = offset + np.append(noise, outliers)
    loss = best_quantizer(samples, levels).distortion * len(samples)
    assert 0.999 < loss / least_loss(noise, levels - len(outliers)) < TENTH_OF_A_DECIBEL


def test_clusters_far_apart_share_the_code_points(least_loss):
    noise = np.random.default_rng(1).normal(size=10_000)
    loss = best_quantizer([noise, noise + 1e10], 256).distortion * 20_000
    assert 0.999 < loss / (2 * least_loss(noise, 128)) < TENTH_OF_A_DECIBEL


@pytest.mark.parametrize(("source", "shape"), [("standard_t", 1), ("pareto", 0.8), ("lognormal", (0, 3))])
def test_heavy_tails_are_fitted(least_loss, source, shape):
    samples = getattr(np.random.default_rng(2), source)(*np.atleast_1d(shape), size=20_000)
    loss = best_quantizer(samples, 256).distortion * len(samples)
    assert 0.999 < loss / least_loss(samples, 256) < TENTH_OF_A_DECIBEL


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i2", "i4", "u8", "f2", "f4", ">f8"])
def test_the_samples_type_changes_nothing(dtype):
    samples = (np.random.default_rng(3).random((3000, 2)) ** 2 * 127).astype(dtype)[:, 0]
    found, wanted = best_quantizer(samples, 5), best_quantizer(samples.astype(float), 5)
    assert (found.points.tolist(), found.distortion) == (wanted.points.tolist(), wanted.distortion)


def test_few_values_are_their_own_quantizer():
    points, distortion = best_quantizer(np.array([[3, -7], [3, 3]], np.int16), 4)
    assert (points.tolist(), distortion) == ([-7, 3], 0)


@pytest.mark.parametrize(
    ("samples", "levels"), [([], 2), ([1, np.nan], 2), (["a"], 2), ([1, 2], 1), ([1, 2], 2.5)]
)
def test_bad_input_is_refused(samples, levels):
    with pytest.raises(InputError):
        best_quantizer(samples, levels)


def test_best_switching_finds_planted_switches_to_the_sample(least_loss):
    rng = np.random.default_rng(0)
    parts = [rng.normal(mean, 1, length) for mean, length in [(0, 7001), (50, 3333), (-40, 9120), (0, 5005)]]
    samples = np.concatenate(parts)
    planted = sum(least_loss(part, 3) for part in parts) / len(samples)
    assert best_switching(samples, 3, 3) == pytest.approx(planted, rel=0.002)
    assert best_switching(samples, 3, 0) == pytest.approx(least_loss(samples, 3) / len(samples), rel=0.002)
