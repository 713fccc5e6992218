"""The yes/no learners against exact fractions and against adversaries."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from zerodelay import InputError
from zerodelay.online import Halving, RandomizedWeightedMajority, WeightedMajority


def shares_of_yes(advice, outcomes, keep):
    weights, shares = [Fraction(1)] * advice.shape[1], []
    for row, outcome in zip(advice, outcomes, strict=True):
        shares.append(sum(w for w, vote in zip(weights, row, strict=True) if vote) / sum(weights))
        weights = [w if vote == outcome else w * keep for w, vote in zip(weights, row, strict=True)]
        weights = weights if any(weights) else [Fraction(1)] * len(weights)
    return shares


def games():
    """All of three rounds among two experts, then long random ones, which are full of ties."""
    for bits in product([0, 1], repeat=9):
        yield np.reshape(bits[:6], (3, 2)), np.array(bits[6:])
    rng = np.random.default_rng(1)
    for experts in (1, 3, 4, 6, 8, 12) * 5:
        yield rng.integers(2, size=(60, experts)), rng.integers(2, size=60)


@pytest.mark.parametrize("eps", [1, 0.5, 0.3])
def test_predictions_are_those_of_exact_fractions(eps):
    for advice, outcomes in games():
        learner = Halving(advice.shape[1]) if eps == 1 else WeightedMajority(advice.shape[1], eps)
        wanted = [share >= Fraction(1, 2) for share in shares_of_yes(advice, outcomes, Fraction(1 - eps))]
        assert learner.run(advice, outcomes).choices.tolist() == wanted
        assert learner.mistakes == (wanted != outcomes).sum() <= learner.mistake_bound
        assert learner.best_loss == (outcomes != advice.T).sum(axis=1).min()


def test_randomized_majority_errs_with_the_wrong_share():
    for advice, outcomes in games():
        learner = RandomizedWeightedMajority(advice.shape[1], 0.25)
        wanted = abs(outcomes - np.array(shares_of_yes(advice, outcomes, Fraction(3, 4)), float))
        np.testing.assert_allclose(learner.run(advice, outcomes).expected_losses, wanted, atol=1e-12)
        assert learner.regret <= learner.regret_bound + 1e-12


def test_randomized_mistakes_follow_their_expectation():
    rng = np.random.default_rng(2)
    learner = RandomizedWeightedMajority(4, 0.001)
    learner.run(rng.random((20_000, 4)) < [0.1, 0.2, 0.6, 0.9], np.zeros(20_000))
    assert abs(learner.mistakes - learner.expected_loss) < 2 * math.sqrt(20_000)


@pytest.mark.parametrize(
    ("kind", "bound"),
    [
        (Halving, lambda m: 5 * m + 4),
        (WeightedMajority, lambda m: 2.41 * (m + 4)),
        (RandomizedWeightedMajority, lambda m: 1.5 * m + 2 * math.log(16)),
    ],
)
def test_an_adversary_that_contradicts_the_majority(kind, bound):
    learner, twin, rng = kind(16), kind(16), np.random.default_rng(3)
    advice, outcomes, predictions = rng.random((500, 16)) < 0.5, [], []
    for row in advice:
        predictions.append(learner.predict(row))
        outcomes.append(learner.probabilities @ row < 0.5)
        learner.update(row, outcomes[-1])
        assert learner.expected_loss <= learner.mistake_bound <= bound(learner.best_loss) + 1e-9
    assert twin.run(advice, outcomes).choices.tolist() == predictions


def test_halving_can_be_driven_to_its_bound():
    learner = Halving(8)
    for wrong in [range(4, 8), range(2, 4), [1], [0], range(4, 8), range(2, 4), [1]]:
        learner.update([expert in wrong for expert in range(8)], 0)
    assert learner.mistakes == learner.mistake_bound == 7


@pytest.mark.parametrize(
    ("advice", "outcome", "cause"),
    [([0, 2], 1, "0 or 1, not 2"), ([0, np.nan], 1, "NaN"), ([0], 1, "shape"), ([0, 1], -1, "outcome")],
)
def test_bad_advice_is_named_and_changes_nothing(advice, outcome, cause):
    learner = WeightedMajority(2)
    with pytest.raises(InputError, match=cause):
        learner.update(advice, outcome)
    assert (learner.rounds, learner.probabilities.tolist()) == (0, [0.5, 0.5])
