"""Slow, obvious versions of the learners, and the inputs that the tests and the benchmark share."""

import math
from itertools import product

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import logsumexp, softmax

from zerodelay.core.quantizer_graph import Graph, Histogram

# Routes of 1 to 4 edges, a parallel edge, a dead end, and an edge that the source cannot reach.
TANGLE = ["sa", "sb", "ab", "ac", "bc", "bt", "ct", "st", "ab", "ax", "yb"]
FORK = ["sa", "at", "at", "st"]


def list_routes(edges, source="s", sink="t"):
    """A matrix with a row for each route, and a 1 for each edge on it."""
    graph = nx.MultiDiGraph((u, v, number, {}) for number, (u, v) in enumerate(edges))
    routes = [[key for *_, key in path] for path in nx.all_simple_edge_paths(graph, source, sink)]
    return np.array([np.bincount(route, minlength=len(edges)) for route in routes])


def random_dag(rng, nodes=6, extra=8):
    """Edges in random order, with a route from 0 to `nodes - 1`."""
    edges = [(0, 1), (1, nodes - 1)] + [sorted(rng.choice(nodes, 2, replace=False)) for _ in range(extra)]
    return [tuple(edges[number]) for number in rng.permutation(len(edges))]


def layers(depth, width):
    """A DAG with width**depth routes."""
    stages = [["s"], *([(layer, node) for node in range(width)] for layer in range(depth)), ["t"]]
    return [edge for layer in range(depth + 1) for edge in product(*stages[layer : layer + 2])]


def history(learner, losses):
    """The learner's probabilities before each round."""
    rows = []
    for row in losses:
        rows.append(learner.probabilities)
        learner.update(row)
    return np.array(rows)


def hit_favourites(learner):
    """An adversary's losses: 1 for the likelier half of the experts or edges."""
    ranks = learner.probabilities.argsort().argsort()
    return 1.0 * (ranks >= len(ranks) // 2)


def bandit_regrets(make, routes, seeds):
    """Over 40,000 noisy rounds, the regret of each seed and that of guessing, as parts of the bound."""
    losses = np.random.default_rng(0).random((40_000, routes.shape[1])) < np.where(routes[0], 0.1, 0.7)
    totals, bound = routes @ losses.sum(axis=0), make(40_000).regret_bound
    lost = np.array([make(40_000, seed=seed).run(losses).losses.sum() for seed in range(seeds)])
    return (lost - totals.min()) / bound, (totals.mean() - totals.min()) / bound


def hedge(losses, rates, prior=1):
    return softmax(np.log(prior) - np.reshape(rates, (-1, 1)) * (losses.cumsum(axis=0) - losses), axis=1)


def adahedge(losses, rate_scale=1):
    """The probabilities before each round, and the last gap."""
    gap, totals, rows = 0.0, np.zeros(losses.shape[1]), []
    for row in losses:
        rate = rate_scale * math.log(len(row)) / gap if gap > 1e-12 else 0.0
        rows.append(softmax(-rate * totals))
        mix = (logsumexp(-rate * totals) - logsumexp(-rate * (totals + row))) / rate if rate else row.min()
        gap, totals = gap + max(0.0, rows[-1] @ row - mix), totals + row
    return np.array(rows), gap


def fixed_share(losses, rate, share):
    rows = [np.full(losses.shape[1], 1 / losses.shape[1])]
    for row in losses[:-1]:
        weights = rows[-1] * np.exp(-rate * row)
        rows.append(share / len(row) + (1 - share) * weights / weights.sum())
    return np.array(rows)


def best_switching_loss(losses, switches):
    best = np.zeros((switches + 1, losses.shape[1]))
    for row in losses:
        best[1:] = np.minimum(best[1:], best[:-1].min(axis=1, keepdims=True))
        best += row
    return best.min()


def highs_flow(edges, pairs, directed=True, method="highs"):
    """The largest multicommodity flow, by the program with a variable for each pair and arc."""
    tails, heads, capacities = np.array(edges).T
    ends, count = np.concatenate([tails, heads]).astype(int), len(edges)
    outflow = sparse.csr_array((np.repeat([1.0, -1.0], count), (ends, np.tile(np.arange(count), 2))))
    if not directed:
        outflow = sparse.hstack([outflow, -outflow], "csr")
    balance = sparse.block_diag([outflow[np.setdiff1d(ends, pair)] for pair in pairs])
    sent = np.concatenate([outflow[[source]].toarray()[0] for source, _ in pairs])
    sharing = sparse.hstack([sparse.eye(count)] * (len(sent) // count))
    return -linprog(-sent, sharing, capacities, balance, np.zeros(balance.shape[0]), method=method).fun


def quantizer_problem(points, first, width):
    """The codec's banded graph on some samples, and the same graph as a list of edges with their losses."""
    samples = np.random.default_rng(0).beta(2, 4, 1000)
    grid = (np.arange(max(points, first[-1] + width)) + 0.5) / points
    bins = (2 * points * samples).astype(int) + 1
    seen = Histogram(*(np.bincount(bins, w, 2 * len(grid) + 1).cumsum() for w in (None, samples)))
    errors = np.zeros((points, 2 * points + 1))  # of each grid point, on the bins below each edge
    for point in range(points):
        errors[point] = np.bincount(bins, (samples - grid[point]) ** 2 - samples**2, 2 * points + 1).cumsum()
    bands = [range(start, min(start + width, points)) for start in first]
    losses = {("s", (0, j)): errors[j, 2 * j + 1] for j in bands[0]}
    losses |= {((len(first) - 1, j), "t"): errors[j, -1] - errors[j, 2 * j + 1] for j in bands[-1]}
    for level in range(len(first) - 1):
        for i, j in product(*bands[level : level + 2]):
            if i < j:
                below = errors[i, i + j + 1] - errors[i, 2 * i + 1]
                losses[(level, i), (level + 1, j)] = below + errors[j, 2 * j + 1] - errors[j, i + j + 1]
    return Graph(grid, points, np.array(first), width), seen._replace(counts=1.0 * seen.counts), losses
