"""Hedge and AdaHedge against their formulas, and over paths against the listed paths."""

import math

import networkx as nx
import numpy as np
import pytest
from online import oracles
from online.oracles import TANGLE, history

from zerodelay.online import AdaHedge, Hedge, PathForecaster

ROUNDS = np.arange(1, 201)


@pytest.mark.parametrize("experts", [1, 2, 7])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 1), (40, 300)])
def test_hedge_follows_its_formula(experts, low, high):
    losses = np.random.default_rng(experts).uniform(low, high, (200, experts))
    log, span = math.log(experts), high - low
    for options, rates, bound in [
        ({"horizon": 200}, math.sqrt(8 * log / 200) / span, span * math.sqrt(100 * log)),
        ({}, 2 * np.sqrt(log / ROUNDS) / span, span * math.sqrt(200 * log)),
        ({"rate": 0.1}, 0.1, log and 10 * log + 2.5 * span**2),
    ]:
        learner, wanted = Hedge(experts, loss_range=(low, high), **options), oracles.hedge(losses, rates)
        np.testing.assert_allclose(history(learner, losses), wanted, atol=1e-11)
        assert learner.regret == pytest.approx((wanted * losses).sum() - losses.sum(axis=0).min(), abs=1e-8)
        assert learner.regret_bound == pytest.approx(bound)


@pytest.mark.parametrize(
    ("options", "rates"),
    [
        ({"horizon": 200}, np.full(200, math.sqrt(8 * math.log(4) / 200))),
        ({}, 2 * np.sqrt(math.log(4) / ROUNDS)),
        ({"rate": 0.1}, np.full(200, 0.1)),
    ],
    ids=["horizon", "anytime", "own rate"],
)
def test_hedge_with_a_prior_follows_its_formula_and_keeps_each_expert_s_bound(options, rates):
    prior = np.array([70, 25, 5, 1e-7])
    losses = np.random.default_rng(5).random((200, 4)) ** [0.1, 0.1, 0.2, 30]  # the least likely is best
    learner, uniform = Hedge(4, prior=prior, **options), Hedge(4, **options)
    np.testing.assert_allclose(history(learner, losses), oracles.hedge(losses, rates, prior), atol=1e-11)
    uniform.run(losses)
    bounds = uniform.regret_bound + np.log(prior.sum() / (4 * prior)) / uniform.rate
    assert (learner.expected_loss - losses.sum(axis=0) <= bounds).all()
    assert learner.best_loss == pytest.approx(losses[:, 3].sum())
    assert uniform.regret_bound < learner.regret <= learner.regret_bound == pytest.approx(bounds.max())


def test_a_prior_on_one_expert_costs_nothing():
    assert Hedge(1, prior=[0.3]).regret_bound == 0


def test_adahedge_keeps_its_formula_and_bound_at_a_multiple_of_its_rate():
    losses = np.random.default_rng(6).normal(size=(200, 5))
    learner, (wanted, gap) = AdaHedge(5, rate_scale=16), oracles.adahedge(losses, 16)
    np.testing.assert_allclose(history(learner, losses), wanted, atol=1e-7)
    assert learner.regret <= learner.regret_bound == pytest.approx(2 * gap)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-90, 0), (1e90, 0), (1, -1e5)])
def test_adahedge_follows_its_formula_at_any_scale(scale, shift):
    losses = np.random.default_rng(4).normal(size=(200, 5))
    losses[:3] = 0.5  # A tie keeps the gap at 0.
    learner, (wanted, gap) = AdaHedge(5), oracles.adahedge(losses)
    np.testing.assert_allclose(history(learner, losses * scale + shift), wanted, atol=1e-7)
    assert learner.regret_bound / scale == pytest.approx(2 * gap)


def test_adahedge_survives_a_leap_in_scale():
    learner = AdaHedge(2)
    learner.run([[5e-324, 0], [0, 1e100], [1e100, -1e100]])
    assert learner.probabilities.sum() == pytest.approx(1)
    assert learner.regret <= learner.regret_bound < math.inf


@pytest.mark.parametrize("experts", [2, 10])
@pytest.mark.parametrize(
    ("make", "factor"), [(lambda n: Hedge(n, 2000), 0.5), (Hedge, 1), (AdaHedge, 1 + 4 / math.log(2))]
)
def test_an_adversary_that_hits_the_favourites(experts, make, factor):
    learner = make(experts)
    for _ in range(2000):
        learner.update(oracles.hit_favourites(learner))
        assert learner.regret <= learner.regret_bound + 1e-9
    assert 5 < learner.regret <= learner.regret_bound <= math.sqrt(factor * 2000 * math.log(experts)) + 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_path_forecaster_is_hedge_on_the_listed_paths(seed):
    rng = np.random.default_rng(seed)
    edges, ends = (oracles.random_dag(rng), (0, 5)) if seed else (TANGLE, "st")
    routes, losses = oracles.list_routes(edges, *ends), rng.random((200, len(edges)))
    totals, log, depth = losses @ routes.T, math.log(len(routes)), routes.sum(axis=1).max()
    for options, wanted in [
        ({"horizon": 200}, oracles.hedge(totals, math.sqrt(8 * log / 200) / depth)),
        ({}, oracles.hedge(totals, 2 * np.sqrt(log / ROUNDS) / depth)),
        ({"adaptive": True}, oracles.adahedge(totals)[0]),
    ]:
        learner = PathForecaster(edges, *ends, **options)
        np.testing.assert_allclose(history(learner, losses), wanted @ routes, atol=1e-9)
        assert learner.best_loss == pytest.approx(totals.sum(axis=0).min())
        assert learner.regret <= learner.regret_bound + 1e-9


def test_unequal_routes_widen_a_range_that_leaves_out_zero():
    learner = PathForecaster(["st", "sa", "ab", "bt"], "s", "t", 100, loss_range=(10, 11))
    learner.run(np.full((100, 4), 11))
    assert learner.regret <= learner.regret_bound == pytest.approx(33 * math.sqrt(50 * math.log(2)))


def test_an_adversary_on_more_paths_than_a_float_can_count():
    edges = oracles.layers(700, 3)
    learner, totals = PathForecaster(edges, "s", "t", 100), 0
    for _ in range(100):
        losses = oracles.hit_favourites(learner)
        learner.update(losses)
        totals += losses
    graph = nx.DiGraph((*edge, {"weight": total}) for edge, total in zip(edges, totals, strict=True))
    assert learner.best_loss == nx.dijkstra_path_length(graph, "s", "t")
    assert 0 < learner.regret <= learner.regret_bound == pytest.approx(701 * math.sqrt(35_000 * math.log(3)))
