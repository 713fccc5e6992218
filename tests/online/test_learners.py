"""The shape that the learners share: draws, whole runs, copies, and refusals."""

import pickle
import subprocess
import sys
from functools import partial

import networkx as nx
import numpy as np
import pytest
from online.oracles import TANGLE

from zerodelay import InputError, online

FULL_INFORMATION = {
    "Hedge": partial(online.Hedge, 11),
    "FixedShare": partial(online.FixedShare, 11, switches=3),
    "PathForecaster": partial(online.PathForecaster, TANGLE, "s", "t"),
    "PathTracker": partial(online.PathTracker, TANGLE, "s", "t", switches=3, lifespan=1),
}
BANDITS = {"Exp3P": partial(online.Exp3P, 11), "Router": partial(online.BanditRouter, TANGLE, "s", "t")}


def each(makers):
    return pytest.mark.parametrize("make", makers.values(), ids=makers)


def random_losses(rounds):
    return np.random.default_rng(rounds).random((rounds, 11))


@each(FULL_INFORMATION)
def test_run_is_draw_and_update(make):
    stepped, losses = make(horizon=50, seed=3), random_losses(50)
    run = make(horizon=50, seed=3).run(np.asfortranarray(losses))
    for row, choice, loss, expected in zip(losses, *run, strict=True):
        used = np.atleast_1d(getattr(stepped.draw(), "edges", stepped.draw()))
        assert used.tolist() == [number for number in np.atleast_1d(choice) if number >= 0]
        assert (loss, expected) == pytest.approx((row[used].sum(), stepped.probabilities @ row))
        stepped.update(row.tolist())
    assert (stepped.loss, stepped.expected_loss) == pytest.approx(np.sum(run[1:], axis=1))


@each(FULL_INFORMATION | BANDITS)
def test_draws_follow_the_probabilities(make):
    learner, surplus, variance = make(horizon=4000), np.zeros(11), np.zeros(11)
    for row in random_losses(4000) * np.linspace(0.8, 1, 11):
        chances, choice = learner.probabilities, learner.run([row]).choices
        surplus += np.isin(np.arange(11), choice) - chances
        variance += chances * (1 - chances)
    assert (abs(surplus) <= 4 * np.sqrt(variance)).all()


@each(FULL_INFORMATION | BANDITS)
def test_the_seed_and_the_past_decide_the_draws(make):
    learner, other, losses = make(horizon=999), make(horizon=999, seed=2**64 - 1), random_losses(400)
    learner.run(losses[:100])
    copy, rest = pickle.loads(pickle.dumps(learner)), learner.run(losses[100:]).choices
    assert np.array_equal(copy.run(losses[100:]).choices, rest)
    assert np.array_equal(make(horizon=999).run(losses).choices[100:], rest)
    assert not np.array_equal(other.run(losses).choices[100:], rest)


@each(FULL_INFORMATION | BANDITS)
@pytest.mark.parametrize(
    ("losses", "cause"),
    [
        ([[0] * 11, [0] * 10 + [np.nan]], r"losses\[1, 10\] is NaN"),
        ([[0] * 11, [1.5] * 11], r"losses\[1, 0\] is 1.5, outside the range \[0, 1\]"),
        ([[-np.inf] * 11], "outside the range"),
        (np.zeros((3, 10)), "shape"),
        (np.zeros(11), "shape"),
        ([[1j] * 11], "real numbers"),
        ([[0] * 11, [0]], "real numbers"),
        (np.zeros((995, 11)), "horizon of 999"),
    ],
)
def test_bad_losses_are_named_and_change_nothing(make, losses, cause):
    learner = make(horizon=999)
    learner.run(random_losses(5))
    before = pickle.dumps(learner)
    with pytest.raises(InputError, match=cause):
        learner.run(losses)
    assert pickle.dumps(learner) == before


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: online.Hedge(0), "n_experts"),
        (lambda: online.Hedge(10**12), "n_experts"),
        (lambda: online.Hedge(2.5), "n_experts"),
        (lambda: online.Hedge(2, 0), "horizon"),
        (lambda: online.Hedge(2, loss_range=(1, 1)), "loss_range"),
        (lambda: online.Hedge(2, loss_range=(0, np.inf)), "loss_range"),
        (lambda: online.Hedge(2, rate=np.nan), "rate"),
        (lambda: online.Hedge(2, prior=[1, 2, 3]), r"prior must have shape \(2,\)"),
        (lambda: online.Hedge(2, prior=[1, 0]), r"prior\[1\] is 0.0"),
        (lambda: online.Hedge(2, prior=[np.nan, 1]), r"prior\[0\] is NaN"),
        (lambda: online.AdaHedge(2, rate_scale=0.5), "rate_scale"),
        (lambda: online.FixedShare(2, None), "horizon"),
        (lambda: online.Hedge(2, seed=-1), "seed"),
        (lambda: online.Hedge(2).update([0, 1, 1]), "shape"),
        (lambda: online.AdaHedge(2).update([0, np.inf]), r"losses\[1\] is inf"),
        (lambda: online.WeightedMajority(2, 1), "eps"),
        (lambda: online.FixedShare(2, 10, 9), "switches"),
        (lambda: online.Exp3P(10, 100), "horizon of at least 424"),
        (lambda: online.Exp3P(2, 100, delta=1), "delta"),
        (lambda: online.BanditRouter(TANGLE, "s", "t", 10), "horizon of at least"),
        (lambda: online.PathTracker(TANGLE, "s", "t", 100, lifespan=2), "odd"),
        (lambda: online.PathTracker(TANGLE, "s", "t", 100, 50), "switches"),
        (lambda: online.PathTracker(TANGLE, "s", "t", 10**9, lifespan=None), "GiB"),
        (lambda: online.PathForecaster(TANGLE, "s", "t", rate=1, adaptive=True), "own rate"),
        (lambda: online.PathForecaster(["sa", "ab", "ba", "bt"], "s", "t"), "cycle: 'a' -> 'b' -> 'a'"),
        (lambda: online.PathForecaster(["ss", "st"], "s", "t"), "cycle"),
        (lambda: online.PathForecaster(TANGLE, "t", "s"), "no route from 't' to 's'"),
        (lambda: online.PathForecaster(TANGLE, "s", "z"), "no route.*'z'"),
        (lambda: online.PathForecaster(TANGLE, "s", "s"), "same node"),
        (lambda: online.PathForecaster([1, 2], 1, 2), "tuples"),
        (lambda: online.PathForecaster([([], 2)], 1, 2), "hashable"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
def test_networkx_views_are_edge_lists(kind):
    graph = kind([("home", (1, 2)), ((1, 2), 3.5), ("home", 3.5)])
    for view in graph.edges, graph.edges(), graph.edges(data=True):
        learner = online.PathForecaster(view, "home", 3.5, rate=100)
        learner.update([edge[:2] == ("home", 3.5) for edge in graph.edges])
        assert learner.draw() == online.Route(["home", (1, 2), 3.5], [0, 2])


@pytest.mark.parametrize("kind", [online.PathForecaster, online.PathTracker, online.BanditRouter])
def test_a_single_route_has_no_regret(kind):
    learner = kind(["sa", "at"], "s", "t", 100)
    assert learner.run(np.ones((100, 2))).expected_losses == pytest.approx(2)
    assert learner.probabilities == pytest.approx(1)


@pytest.mark.parametrize("kind", [online.Hedge, online.FixedShare, online.Exp3P])
def test_a_long_losing_streak_is_forgiven(kind):
    # The weights part by far more than a float can hold.
    learner = kind(2, 2 * 10**6, **({} if kind is online.Exp3P else {"rate": 5}))
    learner.run(np.repeat([[0.0, 1.0], [1.0, 0.0]], [900_000, 1_100_000], axis=0))
    assert learner.probabilities == pytest.approx([0, 1], abs=0.01)


def test_the_codec_loads_only_the_learners_that_it_uses():
    code = "import sys, zerodelay.universal; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    own = {name.split(".")[2] for name in loaded if name.startswith("zerodelay.online.")}
    assert own == {"actions", "checks", "game", "hedge", "pushing", "switching"}
