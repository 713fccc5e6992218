"""The codec's own kernel for its banded graph against the general path forecaster."""

import numpy as np
import pytest
from online.oracles import quantizer_problem
from scipy.special import softmax

from zerodelay.core.quantizer_graph import draw_path, push_weights
from zerodelay.online import PathForecaster


@pytest.mark.parametrize("rate", [0.5, 30.0])
@pytest.mark.parametrize("shape", [(32, range(4), 32), (72, range(0, 64, 4), 16)])
def test_both_kernels_draw_each_code_point_equally_often(shape, rate):
    graph, seen, losses = quantizer_problem(*shape)
    general = PathForecaster(losses, "s", "t", rate=rate, loss_range=(-1000, 1000))
    general.update(list(losses.values()))
    wanted = np.zeros((len(graph.first), len(graph.grid)))
    for (_, head), probability in zip(losses, general.probabilities, strict=True):
        if head != "t":
            wanted[head] += probability

    onward, path, drawn = np.empty((len(graph.first), graph.width)), np.empty_like(graph.first), wanted * 0
    push_weights(graph, seen, rate, onward)
    np.testing.assert_allclose(softmax(onward[0]), wanted[0, : graph.width], atol=1e-8)
    for seed in np.arange(10_000, dtype=np.uint64):
        draw_path(graph, seen, rate, onward, seed, path, np.empty(graph.width))
        drawn[range(len(path)), path] += 1
    assert (abs(drawn - 10_000 * wanted) <= 5 * np.sqrt(10_000 * wanted) + 2 * (wanted > 0)).all()
