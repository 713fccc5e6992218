"""A learner's actions: the paths of a DAG, as in the online shortest path problem.

N experts are N parallel edges, so that each algorithm is written once for experts and for routes.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from zerodelay.checks import whole_number
from zerodelay.errors import InputError
from zerodelay.online import checks
from zerodelay.online.checks import Integers
from zerodelay.online.pushing import EDGE, NODE

Choice = TypeVar("Choice")
Edges = Iterable[Iterable[Hashable]]

MAX_EXPERTS = 10**7


class Route(NamedTuple):
    """A path from the source to the sink."""

    nodes: list[Hashable]
    edges: list[int]
    """Places in the list of edges, which tell parallel edges apart."""


class Actions(ABC, Generic[Choice]):
    """A DAG in the kernels' layout, with every edge on some path."""

    def __init__(
        self, size: int, log_count: float, numbers: Integers, ends: Integers, depths: Integers
    ) -> None:
        """`ends` holds each edge's tail and head, and `depths` the most edges that lead to each node."""
        self.size = size  # of a round's losses
        self.log_count = log_count  # ln of the number of paths
        self.depth = int(depths[-1])
        tails, heads = ends.T
        # With each edge seen as a chain of this many links, every path has `depth` links.
        self.links = depths[heads] - depths[tails]
        self.nodes, self.edges = np.zeros(len(depths), NODE), np.zeros(len(numbers), EDGE)
        starts = np.searchsorted(tails, np.arange(len(depths) + 1))
        self.nodes["first"], self.nodes["stop"] = starts[:-1], starts[1:]
        self.edges["number"], self.edges["head"] = numbers, heads

    @abstractmethod
    def name(self, path: Integers) -> Choice:
        """One path, as the caller knows it."""

    @abstractmethod
    def name_all(self, paths: Integers) -> Integers:
        """A run's paths, as the caller knows them."""


class Experts(Actions[int]):
    def __init__(self, n_experts: int, name: str = "n_experts") -> None:
        count = whole_number(name, n_experts, 1, MAX_EXPERTS)
        super().__init__(count, math.log(count), np.arange(count), np.full((count, 2), (0, 1)), np.arange(2))

    def name(self, path: Integers) -> int:
        return path.item()

    def name_all(self, paths: Integers) -> Integers:
        return paths[:, 0]


class Routes(Actions[Route]):
    def __init__(self, edges: Edges, source: Hashable, sink: Hashable) -> None:
        self._ends = [edge[:2] for edge in checks.links("edges", edges)]
        leaving = defaultdict(list)
        for number, (tail, head) in enumerate(self._ends):
            leaving[tail].append((number, head))
        order = _topological_order(self._ends)
        for role, node in ("source", source), ("sink", sink):
            if node not in order:
                raise InputError(f"there is no route: no edge touches the {role}, {node!r}")
        if source == sink:
            raise InputError(f"the source and the sink are the same node, {source!r}")

        onward = {sink: 0.0}  # ln of the number of paths to the sink, from the nodes that have one
        for node in reversed(order):
            if counts := [onward[head] for _, head in leaving[node] if head in onward]:
                onward[node] = float(np.logaddexp.reduce(counts))
        if source not in onward:
            raise InputError(f"there is no route from {source!r} to {sink!r}")

        depths, numbers = {source: 0}, []
        for node in order:
            for number, head in leaving[node]:
                if node in depths and head in onward:
                    depths[head] = max(depths.get(head, 0), depths[node] + 1)
                    numbers.append(number)
        places = {node: place for place, node in enumerate(filter(depths.__contains__, order))}
        ends = np.array([[places[node] for node in self._ends[number]] for number in numbers])
        super().__init__(
            len(self._ends), onward[source], np.array(numbers), ends, np.array([depths[n] for n in places])
        )

    def name(self, path: Integers) -> Route:
        numbers = self.edges["number"][path[path >= 0]].tolist()
        return Route([self._ends[numbers[0]][0], *(self._ends[number][1] for number in numbers)], numbers)

    def name_all(self, paths: Integers) -> Integers:
        return np.where(paths >= 0, self.edges["number"][paths], -1)


def _topological_order(ends: list[tuple[Hashable, ...]]) -> list[Hashable]:
    sorter: TopologicalSorter[Hashable] = TopologicalSorter()
    for tail, head in ends:
        sorter.add(head, tail)
    try:
        return list(sorter.static_order())
    except CycleError as error:
        raise InputError(f"the graph has a cycle: {' -> '.join(map(repr, error.args[1]))}") from None
