"""Weight pushing (Takimoto and Warmuth, 2003): exponential weights over all paths of a DAG, in linear time.

Weights are kept as logarithms, so that a graph may have more paths than a float can count.
Nodes are in topological order, from the source to the sink, and edges in the order of their tails.
A path is an array of positions in `edges`, padded with -1.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerodelay.generator import random_uniform
from zerodelay.jit import inline
from zerodelay.online.checks import Floats, Integers

Records = NDArray[Any]

NODE = np.dtype(
    [
        ("first", "i8"),  # its edges are edges[first:stop]
        ("stop", "i8"),
        ("value", "f8"),  # what the latest pass computed for it
    ],
    align=True,
)

EDGE = np.dtype(
    [
        ("number", "i8"),  # its place in the caller's list
        ("head", "i8"),
        ("total", "f8"),  # a path's weight is the product of exp(-rate * the sum of these)
        ("log_prior", "f8"),  # and exp(the sum of these)
        ("transition", "f8"),  # the probability of taking it from its tail
        ("probability", "f8"),  # of its being on the path
    ],
    align=True,
)


@inline
def add_losses(edges: Records, losses: Floats) -> None:
    for edge in edges:
        edge.total += losses[edge.number]


@inline
def rebase(nodes: Records, edges: Records) -> float:
    """Take the shortest path's total off every path and return it. Small totals keep their precision."""
    nodes[-1].value = 0.0
    for node in nodes[-2::-1]:
        node.value = math.inf
        for edge in edges[node.first : node.stop]:
            edge.total += nodes[edge.head].value
            node.value = min(node.value, edge.total)
        for edge in edges[node.first : node.stop]:
            edge.total -= node.value
    return float(nodes[0].value)


@inline
def push_weights(nodes: Records, edges: Records, rate: float) -> float:
    """The backward pass: set each edge's transition probability, and return ln of the weight of all paths."""
    nodes[-1].value = 0.0
    for node in nodes[-2::-1]:
        leaving = edges[node.first : node.stop]
        peak, mass = -math.inf, 0.0
        for edge in leaving:
            edge.transition = nodes[edge.head].value - rate * edge.total + edge.log_prior
            peak = max(peak, edge.transition)
        for edge in leaving:
            edge.transition = math.exp(edge.transition - peak)
            mass += edge.transition
        for edge in leaving:
            edge.transition /= mass
        node.value = peak + math.log(mass)
    return float(nodes[0].value)


@inline
def forward_pass(nodes: Records, edges: Records) -> None:
    """Set each edge's probability, from the transitions."""
    for node in nodes:
        node.value = 0.0
    nodes[0].value = 1.0
    for node in nodes:
        for edge in edges[node.first : node.stop]:
            edge.probability = node.value * edge.transition
            nodes[edge.head].value += edge.probability


@inline
def draw_path(nodes: Records, edges: Records, seed: np.uint64, path: Integers) -> None:
    """Walk from the source to the sink by the transitions. It uses counters 0 to `len(path) - 1`."""
    node = nodes[0]
    for step in range(len(path)):
        uniform, taken = random_uniform(seed, step), -1
        for position in range(node.first, node.stop):
            if uniform >= 0 and edges[position].transition > 0:
                uniform, taken = uniform - edges[position].transition, position
        path[step] = taken
        if taken >= 0:
            node = nodes[edges[taken].head]
