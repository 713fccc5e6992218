"""Two threads on one learner get what one thread would, in some order."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from zerodelay import online

CALLS, ROUNDS = 12, 2000
LADDER = [(hop, hop + 1) for hop in range(10) for _ in range(2)]
LOSSES = np.random.default_rng(0).random((ROUNDS, 20))
LEARNERS = {
    "Hedge": partial(online.Hedge, 20),
    "FixedShare": partial(online.FixedShare, 20),
    "Exp3P": partial(online.Exp3P, 20),
    "PathForecaster": partial(online.PathForecaster, LADDER, 0, 10),
    "PathTracker": partial(online.PathTracker, LADDER, 0, 10),
    "BanditRouter": partial(online.BanditRouter, LADDER, 0, 10),
}


def ending(learner, play, threads, calls=CALLS):
    """Every call is the same, so their order cannot change how the learner ends."""
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: play(learner), range(calls)))
    return learner.rounds, learner.loss, learner.probabilities.tolist()


@pytest.mark.parametrize("name", LEARNERS)
def test_whole_runs(name):
    shared, alone = (
        ending(LEARNERS[name](horizon=CALLS * ROUNDS), lambda learner: learner.run(LOSSES), threads)
        for threads in (3, 1)
    )
    assert shared == alone


@pytest.mark.parametrize(
    ("make", "losses"),
    [
        (partial(online.AdaHedge, 20), LOSSES[0]),
        (partial(online.Exp3P, 20, 10**5), 0.3),
        (partial(online.BanditRouter, LADDER, 0, 10, 10**5), LOSSES[0, :10]),
    ],
    ids=["AdaHedge", "Exp3P", "BanditRouter"],
)
def test_single_rounds(make, losses):
    def play(learner):
        for _ in range(ROUNDS):
            learner.update(losses)

    assert ending(make(), play, 3, 3) == ending(make(), play, 1, 3)


def test_voters():
    advice = np.tile(LOSSES > 0.5, (10, 1))
    make = partial(online.RandomizedWeightedMajority, 20, 0.01)

    def play(voter):
        voter.run(advice, advice[:, 0] ^ advice[:, 1])

    assert ending(make(), play, 3) == ending(make(), play, 1)


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_is_taken_between_calls_and_stands_alone(clone):
    learner, losses = online.Hedge(20), np.tile(LOSSES, (100, 1))
    twins = [clone(learner)]
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(learner.run, losses)
        while not call.done():
            twins.append(clone(learner))
    assert twins[0].rounds == 0
    assert {twin.rounds for twin in twins} <= {0, len(losses)}
