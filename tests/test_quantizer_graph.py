"""The graph's weights and draws against every quantizer, listed and applied directly."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

from zerodelay.core.quantizer_graph import Graph, Histogram, draw_path, push_weights


def problem(points, first, width):
    samples = np.random.default_rng(points).beta(2, 4, 60)
    grid = (np.arange(max(points, first[-1] + width)) + 0.5) / points
    bins = (2 * points * samples).astype(int) + 1
    seen = Histogram(*(np.bincount(bins, w, 2 * len(grid) + 1).cumsum() for w in (samples * 0 + 1, samples)))
    paths = [
        path
        for path in combinations(range(points), len(first))
        if all(start <= point < start + width for start, point in zip(first, path, strict=True))
    ]
    errors = [((samples[:, None] - grid[list(path)]) ** 2).min(axis=1).sum() for path in paths]
    return Graph(grid, points, np.array(first), width), seen, paths, np.array(errors) - samples @ samples


@pytest.mark.parametrize("rate", [0.0, 3.0, 1e6])
@pytest.mark.parametrize(
    "shape", [(5, [0, 1], 16), (9, [0, 1, 2, 3], 16), (37, [0, 1, 2], 48), (40, [2, 9, 21], 16)]
)
def test_total_weight_is_that_of_the_listed_quantizers(shape, rate):
    graph, seen, _, losses = problem(*shape)
    onward = np.empty((len(graph.first), graph.width))
    push_weights(graph, seen, rate, onward)
    assert logsumexp(onward[0]) == pytest.approx(logsumexp(-rate * losses), rel=1e-9)


@pytest.mark.parametrize("shape", [(7, [0, 1, 2], 16), (20, [0, 3], 16)])
def test_draws_follow_exponential_weights(shape):
    graph, seen, paths, losses = problem(*shape)
    onward, path, drawn = np.empty((len(graph.first), graph.width)), np.empty_like(graph.first), Counter()
    push_weights(graph, seen, 0.4, onward)
    for seed in np.arange(40_000, dtype=np.uint64):
        draw_path(graph, seen, 0.4, onward, seed, path, np.empty(graph.width))
        drawn[tuple(path)] += 1
    assert set(drawn) <= set(paths)
    assert chisquare([drawn[path] for path in paths], 40_000 * softmax(-0.4 * losses)).pvalue > 0.01
