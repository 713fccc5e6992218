"""Measure zerodelay.online beside river and HiGHS: `python tests/bench/online.py [section ...]`.

Times are CPU time on one core, the best of several runs, without compilation.
"""

import math
import sys
import time
from functools import partial
from pathlib import Path

import networkx as nx
import numba
import numpy as np
from river import bandit, base, ensemble
from scipy import sparse
from scipy.optimize import linprog

from zerodelay import online
from zerodelay.core import quantizer_graph
from zerodelay.online import pushing
from zerodelay.online.actions import Routes

sys.path.insert(0, str(Path(__file__).parents[1] / "online"))
import oracles

RNG = np.random.default_rng(0)


def seconds(job, make=tuple, runs=5):
    """The least time of `job(*make())`, and its result."""
    least = math.inf
    for _ in range(runs):
        arguments, start = make(), time.process_time()
        result = job(*arguments)
        least = min(least, time.process_time() - start)
    return least, result


def per_round(play, make, losses, runs=5):
    return seconds(play, lambda: (make(), losses), runs)[0] / len(losses)


def run(learner, losses):
    learner.run(losses)


class Column(base.Regressor):
    """The cheapest expert that river can be given."""

    def __init__(self, number):
        self.number = number

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.number]


def step_ewa(model, rows):
    for row in rows:
        model.learn_predict_one(row, 0.0)


def step_hedge(learner, rows):
    for row in rows:
        learner.draw()
        learner.update(row)


def step_exp3(policy, rows):
    arms = list(range(len(rows[0])))
    for row in rows:
        arm = policy.pull(arms)
        policy.update(arm, 1 - row[arm])


def step_exp3p(learner, rows):
    for row in rows:
        learner.update(row[learner.draw()])


def ewa(experts):
    return ensemble.EWARegressor([Column(number) for number in range(experts)], learning_rate=0.01)


def river():
    """Microseconds a round. Each side gets its rows in the form that it reads fastest."""
    print("learner     N    river  by round  matrix   river/by round  river/matrix")
    for experts in 2, 10, 100:
        losses = RNG.random((20_000, experts))
        lists = losses.tolist()
        hedge, exp3p = (partial(kind, experts, len(losses)) for kind in (online.Hedge, online.Exp3P))
        for ours, step, rows, theirs, their_step in [
            (hedge, step_hedge, list(losses), partial(ewa, experts), step_ewa),
            (exp3p, step_exp3p, lists, partial(bandit.Exp3, 0.01, seed=0), step_exp3),
        ]:
            peer = per_round(their_step, theirs, lists) * 1e6
            stepped, whole = per_round(step, ours, rows) * 1e6, per_round(run, ours, losses) * 1e6
            print(
                f"{ours.func.__name__:8} {experts:4} {peer:8.2f} {stepped:9.2f} {whole:7.3f}"
                f" {peer / stepped:16.1f} {peer / whole:13.0f}"
            )


def paths():
    """Nanoseconds for each edge and round, over 256 rounds."""
    print("   edges     paths  PathForecaster  PathTracker  BanditRouter")
    for depth in 45, 180, 720, 2880:
        edges = oracles.layers(depth, 5)
        losses = RNG.random((256, len(edges)))
        kinds = online.PathForecaster, online.PathTracker, online.BanditRouter
        times = [per_round(run, partial(kind, edges, "s", "t", 10**6), losses, 2) for kind in kinds]
        print(
            f"{len(edges):8} {f'1e{int(depth * math.log10(5))}':>9}",
            *(f"{taken / len(edges) * 1e9:13.1f}" for taken in times),
        )


@numba.njit
def draw_general(nodes, edges, path, repeats):
    for seed in range(repeats):
        pushing.push_weights(nodes, edges, 1.0)
        pushing.draw_path(nodes, edges, np.uint64(seed), path)


@numba.njit
def draw_banded(graph, seen, onward, path, repeats):
    running = np.empty(graph.width)
    for seed in range(repeats):
        quantizer_graph.push_weights(graph, seen, 1.0, onward)
        quantizer_graph.draw_path(graph, seen, 1.0, onward, np.uint64(seed), path, running)


def banded():
    """Microseconds to push weights and draw a quantizer. The general kernel is given its edge losses free."""
    print("levels  width    edges   general    banded   ratio")
    for points, first, width in (136, range(0, 128, 8), 16), (64, range(4), 64), (256, range(16), 256):
        graph, seen, losses = oracles.quantizer_problem(points, first, width)
        routes = Routes(losses, "s", "t")
        routes.edges["total"] = np.array(list(losses.values()))[routes.edges["number"]]
        path, onward = np.empty(routes.depth, np.int64), np.empty((len(first), width))
        general = seconds(partial(draw_general, routes.nodes, routes.edges, path, 50))[0] / 50 * 1e6
        own = seconds(partial(draw_banded, graph, seen, onward, path, 50))[0] / 50 * 1e6
        print(
            f"{len(first):6} {width:6} {len(routes.edges):8} {general:9.1f} {own:9.1f} {general / own:7.1f}"
        )


def compare(name, ours, highs):
    taken, answer = seconds(ours, runs=3)
    peer, best = min(seconds(partial(highs, method=method), runs=1) for method in ("highs-ds", "highs-ipm"))
    print(
        f"{name:26} {taken:6.2f} s, HiGHS {peer:6.2f} s, ratio {peer / taken:5.1f};"
        f" value {answer.value / best:.3f} and bound {answer.bound / best:.3f} of the optimum"
    )


def flow():
    """2,000 edges and 50 pairs at eps = 0.1, beside the faster of HiGHS's simplex and interior point."""
    for name, graph in {
        "random, 100 nodes": nx.gnm_random_graph(100, 2000, seed=1, directed=True),
        "random, 400 nodes": nx.gnm_random_graph(400, 2000, seed=1, directed=True),
        "random, 1,000 nodes": nx.gnm_random_graph(1000, 2000, seed=1, directed=True),
        "two-way grid, 23 by 23": nx.convert_node_labels_to_integers(nx.grid_2d_graph(23, 23).to_directed()),
    }.items():
        rng = np.random.default_rng(1)
        edges = [(u, v, rng.uniform(1, 10)) for u, v in graph.edges]
        nodes = [node for node, degree in graph.degree if degree]
        pairs = [rng.choice(nodes, 2, replace=False) for _ in range(50)]
        ours = partial(online.max_multicommodity_flow, edges, pairs, eps=0.1)
        compare(name, ours, partial(oracles.highs_flow, edges, pairs))


def programs():
    """1,000 rows and 2,000 columns, 1% filled, at eps = 0.1."""
    rng = np.random.default_rng(1)
    A, c, b = sparse.random(1000, 2000, 0.01, rng=rng), 1 + rng.random(2000), 1 + rng.random(1000)
    A += sparse.hstack([sparse.eye(1000)] * 2) / 2  # No row or column is empty.

    def highs(sign, method):
        return -sign * linprog(-sign * c, sign * A, sign * b, method=method).fun

    compare("packing", partial(online.solve_packing_lp, c, A, b), partial(highs, 1))
    compare("covering", partial(online.solve_covering_lp, c, A, b), partial(highs, -1))


def endurance():
    """1e7 rounds, in which the early leader is overtaken. Regret is against the best fixed choice."""
    rounds, edges = 10**7, oracles.FORK
    routes = oracles.list_routes(edges)
    early, late = (1.0 * (RNG.random((10**6, 4)) < p) for p in ([0, 0, 0.5, 1], [1, 0.9, 0.9, 0.1]))
    pieces = [early] * 3 + [late] * 7
    totals = sum(piece.sum(axis=0) for piece in pieces)
    voters = [online.Halving(4), online.WeightedMajority(4), online.RandomizedWeightedMajority(4)]
    experts = [online.Hedge(4), online.AdaHedge(4), online.FixedShare(4, rounds), online.Exp3P(4, rounds)]
    kinds = online.PathForecaster, online.PathTracker, online.BanditRouter
    for learner in voters + experts + [kind(edges, "s", "t", rounds) for kind in kinds]:
        for piece in pieces:
            learner.run(piece, np.zeros(len(piece))) if learner in voters else learner.run(piece)
        best = (totals if learner in voters + experts else routes @ totals).min()
        regret = getattr(learner, "expected_loss", learner.loss) - best
        print(f"{type(learner).__name__:27} regret {regret:10.0f}, bound {learner.regret_bound:9.0f}")
        assert np.isfinite(learner.probabilities).all() and regret <= learner.regret_bound


def failures():
    """1,000 seeds at delta = 0.05."""
    for make, routes in [
        (partial(online.Exp3P, 3), np.eye(3)),
        (partial(online.BanditRouter, oracles.FORK, "s", "t"), oracles.list_routes(oracles.FORK)),
    ]:
        regrets, guessing = oracles.bandit_regrets(make, routes, seeds=1000)
        print(
            f"{make.func.__name__:13} {(regrets > 1).sum()} failures;"
            f" the worst regret is {regrets.max():.2f} of the bound, and guessing has {guessing:.2f}"
        )


if __name__ == "__main__":
    sections = {job.__name__: job for job in (river, paths, banded, flow, programs, endurance, failures)}
    for name in sys.argv[1:] or sections:
        print(f"\n{name}: {sections[name].__doc__}")
        sections[name]()
