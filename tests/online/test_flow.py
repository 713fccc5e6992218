"""The flow solver against HiGHS and against maximum flow."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from online.oracles import highs_flow

from zerodelay import InputError
from zerodelay.online import max_multicommodity_flow


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(
    ("method", "eps", "nodes", "spread"), [("garg-konemann", 0.1, 20, 100), ("plain", 0.25, 5, 2)]
)
def test_flows_are_feasible_certified_and_near_highs(seed, directed, method, eps, nodes, spread):
    rng = np.random.default_rng(seed)
    # Among these are loops, parallel edges, closed edges and repeated sources.
    ends = rng.integers(nodes, size=(3 * nodes, 2))
    capacities = spread ** rng.random(len(ends)) * (rng.random(len(ends)) < 0.9)
    edges = [(u, v, capacity) for (u, v), capacity in zip(ends.tolist(), capacities, strict=True)]
    pairs = [rng.choice(np.unique(ends), 2, replace=False).tolist() for _ in range(6)]
    flow = max_multicommodity_flow(edges, pairs, eps=eps, directed=directed, method=method)

    loads = np.zeros(len(edges))
    for path in flow.paths:
        assert path.flow > 0 and [path.nodes[0], path.nodes[-1]] == pairs[path.pair]
        for hop, number in zip(pairwise(path.nodes), path.edges, strict=True):
            assert edges[number][:2] in (hop, hop if directed else hop[::-1])
            loads[number] += path.flow
    assert (loads <= capacities).all() and flow.edge_flows == pytest.approx(loads)
    assert flow.value == pytest.approx(sum(path.flow for path in flow.paths))

    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_weighted_edges_from(zip(*ends.T, flow.lengths, strict=True))
    assert all(nx.dijkstra_path_length(graph, *pair) >= 1 for pair in pairs if nx.has_path(graph, *pair))
    assert flow.bound == pytest.approx(flow.lengths @ capacities)
    assert (
        (1 - eps) * flow.bound <= flow.value <= highs_flow(edges, pairs, directed) + 1e-6 <= flow.bound + 2e-6
    )


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
def test_one_pair_on_networkx_views_is_maximum_flow(kind):
    graph, rng = nx.grid_2d_graph(4, 4, create_using=kind), np.random.default_rng(1)
    nx.set_edge_attributes(graph, {edge: int(rng.integers(1, 9)) for edge in graph.edges}, "capacity")
    best = nx.maximum_flow_value(nx.DiGraph(graph), (0, 1), (3, 2))
    for view in graph.edges, graph.edges(data=True), graph.edges(data="capacity"):
        flow = max_multicommodity_flow(view, [((0, 1), (3, 2))], directed=graph.is_directed())
        assert 0.9 * best <= flow.value <= best <= flow.bound


@pytest.mark.parametrize("method", ["garg-konemann", "plain"])
@pytest.mark.parametrize(
    ("edges", "pairs", "value"),
    [([(0, 1, 2)], [(0, 1)], 2), ([(0, 1, 2)], [(1, 0)], 0), ([(0, 1, 0)], [(0, 1)], 0), ([], [], 0)],
)
def test_the_smallest_networks(edges, pairs, value, method):
    flow = max_multicommodity_flow(edges, pairs, method=method)
    assert (flow.value, flow.bound) == pytest.approx((value, value))


def test_capacities_far_apart():
    flow = max_multicommodity_flow([(0, 1, 1e90), (1, 2, 1e-90), (0, 2, 3e-90)], [(0, 2)], eps=0.02)
    assert flow.value * 1e90 == pytest.approx(4, rel=0.02)


@pytest.mark.parametrize(
    ("edges", "pairs", "cause"),
    [
        ([(0, 1)], [(0, 1)], "no capacity"),
        (nx.MultiDiGraph([(0, 1)]).edges, [(0, 1)], "no capacity"),
        ([(0, 1, -1)], [(0, 1)], r"capacity of edge \(0, 1\)"),
        ([(0, 1, np.nan)], [(0, 1)], "not nan"),
        ([(0, 1, np.inf)], [(0, 1)], "not inf"),
        ([(0, 1, 1)], [(0, 0)], "unbounded"),
        ([(0, 1, 1)], [(0, 2)], "no edge touches 2"),
        ([(0, 1, 1)], [(0, 1, 5)], "source, sink"),
        ([(0, 1, 1)], (0, 1), "pairs must be"),
    ],
)
def test_bad_networks_are_named(edges, pairs, cause):
    with pytest.raises(InputError, match=cause):
        max_multicommodity_flow(edges, pairs)
