"""The bandits against their formulas on listed paths, and their failure rates."""

import math
from functools import partial

import numpy as np
import pytest
from online import oracles
from online.oracles import FORK, TANGLE
from scipy.special import softmax

from zerodelay import InputError
from zerodelay.online import BanditRouter, Exp3P


@pytest.mark.parametrize(("low", "high"), [(0, 1), (20, 70)])
def test_exp3p_follows_its_formula(low, high):
    learner, gains = Exp3P(4, 400, delta=0.1, loss_range=(low, high)), np.zeros(4)
    bonus = math.sqrt(math.log(40) / 1600)
    explore = 16 * bonus / (3 + bonus)
    for row in np.random.default_rng(7).random((400, 4)):
        wanted, arm = (1 - explore) * softmax(explore / 8 * gains) + explore / 4, learner.draw()
        np.testing.assert_allclose(learner.probabilities, wanted)
        learner.update(low + (high - low) * row[arm])
        gains += ((np.arange(4) == arm) * (1 - row) + bonus) / wanted
    bound = 5.5 * math.sqrt(1600 * math.log(40)) + math.log(4) / 2
    assert learner.regret_bound == pytest.approx((high - low) * bound)


def test_router_is_the_textbook_one_on_the_padded_graph():
    # The three routes of this graph are its only cover. Padded, edge 3 has two links and edge 4 three.
    edges, owners = ["sa", "ab", "bt", "at", "st"], np.array([0, 1, 2, 3, 3, 4, 4, 4])
    routes, real = oracles.list_routes(edges)[:, owners], np.array([1, 1, 1, 1, 0, 1, 0, 0], bool)
    learner, gains = BanditRouter(edges, "s", "t", 500, delta=0.1), np.zeros(8)
    bonus, rate = math.sqrt(3 * math.log(80) / 4000), math.sqrt(math.log(3) / (2000 * 27))
    for row in np.random.default_rng(8).random((500, 5)):
        wanted = ((1 - 18 * rate) * softmax(rate * routes @ gains) + 6 * rate) @ routes
        np.testing.assert_allclose(learner.probabilities, wanted[real])
        used = learner.draw().edges
        learner.update(row[used])
        gains += (np.isin(owners, used) * (1 - row[owners] * real) + bonus) / wanted
    bound = 12 * math.sqrt(1500 * math.log(3)) + 2 * math.sqrt(12_000 * math.log(80))
    assert learner.regret_bound == pytest.approx(bound)


@pytest.mark.parametrize(
    ("make", "routes"),
    [(partial(Exp3P, 3), np.eye(3)), (partial(BanditRouter, FORK, "s", "t"), oracles.list_routes(FORK))],
)
def test_failures_are_within_delta(make, routes):
    regrets, guessing = oracles.bandit_regrets(make, routes, seeds=100)
    assert (regrets > 1).mean() <= 0.05
    assert guessing > 1


def test_an_adversary_that_hits_the_last_draw():
    learner, totals, last = Exp3P(3, 20_000), np.zeros(3), 0
    for _ in range(20_000):
        losses = np.where(np.arange(3) == last, [0.2, 1, 1], [0, 0.5, 0.5])
        last, totals = learner.draw(), totals + losses
        learner.update(losses[last])
    assert learner.loss - totals.min() <= learner.regret_bound


def test_router_favours_no_length():
    # Every hop costs at least 10, so the direct edge wins though it is the slowest.
    learner = BanditRouter(["st", "sa", "ab", "bt"], "s", "t", 20_000, loss_range=(10, 12))
    learner.run(np.tile([12, 10, 10, 10], (20_000, 1)))
    assert learner.probabilities[0] > 0.9


@pytest.mark.parametrize("make", [lambda: Exp3P(11, 999), lambda: BanditRouter(TANGLE, "s", "t", 999)])
def test_update_with_what_was_seen_is_run(make):
    stepped, whole, losses = make(), make(), np.random.default_rng(9).random((999, 11))
    for row in losses:
        seen = row[getattr(stepped.draw(), "edges", stepped.draw())]
        for bad, cause in (seen + 1, "outside the range"), (seen * np.nan, "NaN"), (row, "drawn"):
            if stepped.rounds % 100 == 0:
                with pytest.raises(InputError, match=cause):
                    stepped.update(bad)
        stepped.update(seen)
    whole.run(losses)
    assert (stepped.loss, stepped.probabilities.tolist()) == (whole.loss, whole.probabilities.tolist())
