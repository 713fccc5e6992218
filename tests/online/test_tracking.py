"""Fixed share against all sequences of experts, and its last-switch form against explicit chains."""

import math
from itertools import pairwise, product

import numpy as np
import pytest
from online import oracles
from online.oracles import TANGLE, history

from zerodelay.online import FixedShare, PathTracker
from zerodelay.online.switching import slots_needed

ROUTES = oracles.list_routes(TANGLE)


def complexity(experts, switches, rounds, restarts=1):
    timings = switches and switches * math.log(math.e * (rounds - 1) / switches)
    return (switches + 1) * restarts * math.log(experts) + timings


@pytest.mark.parametrize("switches", [0, 1, 4])
def test_fixed_share_is_hedge_over_all_sequences(switches):
    losses, share = np.random.default_rng(switches).uniform(-1, 1, (6, 3)), switches / 5
    rate, wanted = math.sqrt(8 * complexity(3, switches, 6) / 6) / 2, np.zeros((6, 3))
    for sequence in product(range(3), repeat=6):
        prior = math.prod(share / 3 + (1 - share) * (a == b) for a, b in pairwise(sequence))
        lost = losses[range(6), sequence]
        wanted[range(6), sequence] += prior * np.exp(-rate * (lost.cumsum() - lost))
    found = history(FixedShare(3, 6, switches, loss_range=(-1, 1)), losses)
    np.testing.assert_allclose(found, wanted / wanted.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("switches", [0, 3])
@pytest.mark.parametrize("lifespan", [None, 41])
def test_unpruned_tracker_is_fixed_share_on_the_listed_paths(switches, lifespan):
    losses = np.random.default_rng(5).random((40, len(TANGLE)))
    rate = math.sqrt(8 * complexity(len(ROUTES), switches, 40) / 40) / 4
    found = history(PathTracker(TANGLE, "s", "t", 40, switches, lifespan=lifespan), losses)
    np.testing.assert_allclose(found, oracles.fixed_share(losses @ ROUTES.T, rate, switches / 39) @ ROUTES)


@pytest.mark.parametrize("switches", [0, 4])
@pytest.mark.parametrize("lifespan", [1, 3, 7])
def test_pruned_tracker_is_a_chain_on_start_and_path(switches, lifespan):
    losses, count = np.random.default_rng(6).random((130, len(TANGLE))), len(ROUTES)
    restarts, share = math.ceil(math.log2(130 / lifespan + 1)), switches / 129
    rate = math.sqrt(8 * complexity(count, switches, 130, restarts) / 130) / 4
    chain, wanted = {1: np.ones(count)}, []
    for now, row in enumerate(losses, 1):
        assert len(chain) <= slots_needed(now, lifespan)
        wanted.append(sum(chain.values()) / np.sum(list(chain.values())))
        following = {now + 1: np.zeros(count)}
        for start, weights in chain.items():
            weights = weights * np.exp(-rate * (ROUTES @ row))
            dies = now + 1 == start + lifespan * math.gcd(start, 2**20)
            following[now + 1] += (1 if dies else share) * weights.mean()
            if not dies:
                following[start] = (1 - share) * weights
        chain = following
    found = history(PathTracker(TANGLE, "s", "t", 130, switches, lifespan=lifespan), losses)
    np.testing.assert_allclose(found, wanted @ ROUTES)


@pytest.mark.parametrize("hit_favourites", [False, True])
@pytest.mark.parametrize(
    ("make", "routes", "restarts"),
    [
        (lambda: FixedShare(6, 1500, 2), np.eye(6), 1),
        (lambda: PathTracker(TANGLE, "s", "t", 1500, 2, lifespan=None), ROUTES, 1),
        (lambda: PathTracker(TANGLE, "s", "t", 1500, 2, lifespan=3), ROUTES, 9),
    ],
)
def test_trackers_stay_near_the_best_switching_sequence(make, routes, restarts, hit_favourites):
    learner, losses = make(), 1 - np.repeat(routes[[0, -1, 2]], 500, axis=0)
    for row in losses:
        if hit_favourites:
            row[:] = oracles.hit_favourites(learner)
        learner.update(row)
    bound = routes.sum(axis=1).max() * math.sqrt(750 * complexity(len(routes), 2, 1500, restarts))
    regret = learner.expected_loss - oracles.best_switching_loss(losses @ routes.T, 2)
    assert regret <= learner.regret_bound == pytest.approx(bound)
    assert hit_favourites or learner.expected_loss < (losses @ routes.T).sum(axis=0).min() / 2
