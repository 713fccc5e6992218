"""The best quantizers in hindsight, against exact k-means and brute force."""

from itertools import combinations

import numpy as np
import pytest

from zerodelay import InputError
from zerodelay.universal.hindsight import best_quantizer, best_switching, shortest_path
from zerodelay.universal.weights import graph_on, histogram_on


@pytest.mark.parametrize(("points", "levels"), [(3, 2), (9, 4), (18, 3), (19, 3), (40, 3), (70, 2)])
def test_the_shortest_path_is_the_best_listed_quantizer(points, levels):
    samples, grid = np.random.default_rng(points).beta(0.5, 0.8, 50), (np.arange(points) + 0.5) / points
    slots, graph = (2 * points * samples).astype(int), graph_on(grid, levels)
    bins = np.array([np.bincount(slots, weights, 2 * points) for weights in (np.ones(50), samples)])

    def loss(path):
        return np.square(samples[:, None] - grid[list(path)]).min(axis=1).sum()

    least = min(map(loss, combinations(range(points), levels)))
    assert loss(shortest_path(graph, histogram_on(graph, bins))) == pytest.approx(least)


@pytest.mark.parametrize("levels", [2, 7, 16, 256])
@pytest.mark.parametrize("source", ["standard_normal", "standard_cauchy", "standard_exponential"])
def test_best_quantizer_agrees_with_exact_k_means(least_loss, source, levels):
    samples = 1000 + getattr(np.random.default_rng(levels), source)(5000)
    points, distortion = best_quantizer(samples, levels)
    least = least_loss(samples - 1000, levels) / len(samples)
    assert distortion == pytest.approx(np.square(samples[:, None] - points).min(axis=1).mean())
    assert least * (1 - 1e-6) <= distortion <= least + np.ptp(samples) ** 2 / (4 * 1023**2)
    assert distortion < (1.1 if levels == 256 else 1.01) * least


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
