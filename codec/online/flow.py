"""Maximum multicommodity flow by Garg and Könemann's method, with column generation.

It is a packing program with a row for each edge and a column for each path. Paths once found are kept
and priced again, which saves most of the shortest-path searches.
"""

import heapq
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from zerodelay.checks import number
from zerodelay.errors import InputError
from zerodelay.jit import kernel
from zerodelay.online import checks
from zerodelay.online.checks import HUGE, TINY, Floats, Integers
from zerodelay.online.solver import Method, Packing, check_arguments

Adjacency = tuple[Integers, Integers, Integers]
"""Starts, heads and edges: the arcs from node a are those from `starts[a]` up to `starts[a + 1]`."""


class PathFlow(NamedTuple):
    """The flow along one path."""

    pair: int
    """Its place in the list of pairs."""
    nodes: list[Hashable]
    edges: list[int]
    """Places in the list of edges."""
    flow: float


class Flow(NamedTuple):
    """A feasible flow, and the proof that it is nearly the largest."""

    value: float
    bound: float
    """No flow is larger. It is the sum of capacity times length over the edges."""
    paths: list[PathFlow]
    """By pair, and within a pair from the largest flow down."""
    edge_flows: Floats
    """The total on each edge."""
    lengths: Floats
    """One for each edge, such that no pair has a path shorter than 1. Long edges are the bottlenecks."""


def max_multicommodity_flow(
    edges: Iterable[Any],
    pairs: Iterable[Iterable[Hashable]],
    *,
    eps: float = 0.1,
    directed: bool = True,
    method: Method = "garg-konemann",
) -> Flow:
    """The most total flow between (source, sink) pairs, with `value >= (1 - eps) * bound`.

    An edge is `(u, v, capacity)`; the capacity may be a networkx attribute of that name. Both
    directions of an undirected edge share its capacity. A pair with no path carries nothing.
    """
    eps = check_arguments(eps, method)
    if isinstance(edges, Mapping):  # networkx's `graph.edges` maps (u, v) or (u, v, key) to attributes.
        edges = [
            (*edge, data) for edge, data in zip(checks.links("edges", edges), edges.values(), strict=True)
        ]
    listed = checks.links("edges", edges)
    capacities = np.array([_capacity(edge) for edge in listed])
    names = list(dict.fromkeys(node for edge in listed for node in edge[:2]))
    places = {name: place for place, name in enumerate(names)}
    ends = np.array([(places[u], places[v]) for u, v, *_ in listed], np.int64).reshape(-1, 2)
    terminals = np.array([_terminals(pair, places) for pair in checks.links("pairs", pairs)], np.int64)

    usable = np.flatnonzero(capacities)
    lengths, edge_flows, paths = 1.0 * (capacities == 0), np.zeros(len(listed)), []
    if usable.size and terminals.size:
        problem = _Paths(_adjacency(len(names), ends[usable], directed), 1 / capacities[usable], terminals)
        problem.solve(eps, method)
        lengths[usable] = problem.dual / capacities[usable]
        starts, rows, _ = problem.columns
        for column in np.flatnonzero(problem.x):
            pair, taken = problem.pairs[column], usable[rows[starts[column] : starts[column + 1]]]
            nodes = [terminals[pair, 0]]
            for u, v in ends[taken].tolist():
                nodes.append(v if nodes[-1] == u else u)
            edge_flows[taken] += (flow := float(problem.x[column]))
            paths.append(PathFlow(pair, [names[node] for node in nodes], taken.tolist(), flow))
    paths.sort(key=lambda path: (path.pair, -path.flow))
    return Flow(
        math.fsum(path.flow for path in paths), float(capacities @ lengths), paths, edge_flows, lengths
    )


def _capacity(edge: tuple[Any, ...]) -> float:
    capacity = edge[-1].get("capacity") if isinstance(edge[-1], Mapping) else edge[-1]
    if len(edge) < 3 or capacity is None:
        raise InputError(f"edge {edge[:2]} has no capacity")
    name = f"the capacity of edge {edge[:2]}"
    return number(name, capacity, 0, HUGE) and number(name, capacity, TINY, HUGE)


def _terminals(pair: tuple[Any, ...], places: dict[Hashable, int]) -> list[int]:
    if len(pair) != 2:
        raise InputError(f"a pair must be (source, sink), not {pair}")
    if pair[0] == pair[1]:
        raise InputError(f"the flow is unbounded: pair {pair} starts where it ends")
    for node in pair:
        if node not in places:
            raise InputError(f"pair {pair} has no route: no edge touches {node!r}")
    return [places[node] for node in pair]


def _adjacency(nodes: int, ends: Integers, directed: bool) -> Adjacency:
    tails, heads = (ends if directed else np.concatenate([ends, ends[:, ::-1]])).T
    order = np.argsort(tails, kind="stable")
    return np.searchsorted(tails[order], np.arange(nodes + 1)), heads[order], order % len(ends)


class _Paths(Packing):
    """Lists a path when Dijkstra's search finds it cheap. Reusing listed paths saves most searches."""

    def __init__(self, graph: Adjacency, entries: Floats, terminals: Integers) -> None:
        none = np.zeros(1, np.int64), np.zeros(0, np.int64), np.zeros(0)
        super().__init__(len(entries), none, float(entries.max()))
        self.pairs: list[int] = []  # of each column
        self._graph, self._entries = graph, entries
        self._terminals, self._by_source = terminals, np.argsort(terminals[:, 0], kind="stable")
        self._floors, self._weights = np.zeros(len(terminals)), np.ones(len(entries))

    def generate_columns(self, weights: Floats, limit: float) -> float:
        # A pair's least price has grown by at least the least factor that any weight has.
        self._floors *= (weights / self._weights).min() * (1 - 1e-15)
        self._weights = weights.copy()
        due = self._by_source[self._floors[self._by_source] <= limit]
        pairs, stops, found = _search(
            self._graph, weights * self._entries, self._terminals, due, limit, self._floors
        )
        if pairs:
            starts, rows, values = self.columns
            self.pairs += pairs
            self.columns = (
                np.append(starts, np.array(stops) + len(rows)),
                np.append(rows, found),
                np.append(values, self._entries[found]),
            )
        return float(self._floors.min())


@kernel
def _search(
    graph: Adjacency, lengths: Floats, terminals: Integers, due: Integers, limit: float, floors: Floats
) -> tuple[list[int], list[int], list[int]]:
    """Set the floors of the due pairs. Return those with a path within `limit`, the paths' ends and edges.

    Lengths add up from the source, as a listed path's price does, so no path is found twice.
    """
    starts, heads, edges = graph
    distances, arrivals = np.empty(len(starts) - 1), np.empty((len(starts) - 1, 2), np.int64)
    pairs, stops, found = [0][:0], [0][:0], [0][:0]  # Empty lists whose type Numba can tell.
    heap, searched = [(0.0, 0)], -1
    for pair in due:
        source, sink = terminals[pair]
        if source != searched:  # Pairs with one source continue one search.
            distances.fill(math.inf)
            distances[source], heap, searched = 0.0, [(0.0, source)], source
        while heap and heap[0][0] < distances[sink]:
            distance, node = heapq.heappop(heap)
            if distance == distances[node]:
                for arc in range(starts[node], starts[node + 1]):
                    head, onward = heads[arc], distance + lengths[edges[arc]]
                    if onward < distances[head]:
                        distances[head], arrivals[head, 0], arrivals[head, 1] = onward, node, edges[arc]
                        heapq.heappush(heap, (onward, head))
        floors[pair] = distances[sink]
        if floors[pair] <= limit and floors[pair] < math.inf:
            node, first = sink, len(found)
            while node != source:
                found.append(arrivals[node, 1])
                node = arrivals[node, 0]
            found[first:] = found[first:][::-1]
            pairs.append(pair)
            stops.append(len(found))
    return pairs, stops, found
