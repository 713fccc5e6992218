"""What the learners draw, against every quantizer listed and applied directly."""

import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chisquare

from zerodelay.universal.default.grid_hedge import GridHedge, Limits, Selector
from zerodelay.universal.default.histogram import AdaptiveHistogram, Batch
from zerodelay.universal.default.tracker import LIFESPAN, RATES, Tracker
from zerodelay.universal.random_stream import RandomStream
from zerodelay.universal.textbook import block_code
from zerodelay.universal.textbook.design import Design


def listed_losses(samples, grid, levels):
    paths = np.array(list(combinations(range(len(grid)), levels)))
    return paths, np.square(samples[:, None, None] - grid[paths]).min(axis=2).sum(axis=0)


def assert_follows(drawn, outcomes, law):
    counts, expected = np.array([Counter(drawn)[outcome] for outcome in outcomes]), len(drawn) * law
    assert counts.sum() == len(drawn)
    common = expected > 5
    pooled = [np.append(each[common], each[~common].sum() + 1e-9) for each in (counts, expected)]
    assert common.sum() > 3
    assert chisquare(*pooled).pvalue > 0.001


def fixed_share(losses, rate, share):
    law = np.full(losses.shape[1], 1 / losses.shape[1])
    for block in losses:
        law = share / len(law) + (1 - share) * softmax(np.log(law) - rate * block)
    return law


@pytest.mark.parametrize(("mode", "switches"), [("universal", 0), ("tracking", 1), ("tracking", 2)])
def test_the_index_in_the_symbols_follows_the_textbook_law(code, mode, switches):
    levels, grid, block, blocks = 2, 5, 30, 6
    rng, horizon = np.random.default_rng(0), block * blocks
    samples = np.concatenate([rng.beta(1, 6, 90), rng.beta(6, 1, 90)])
    options = {"horizon": horizon, "block": block, "grid": grid} | (
        {"switches": switches} if switches else {}
    )
    copies = np.tile(samples[:, None], 64)
    runs = [code(copies, mode, levels, seed=seed, value_range=(0, 1), **options) for seed in range(20)]

    points = (np.arange(grid) + 0.5) / grid
    listed = [listed_losses(part, points, levels) for part in samples.reshape(blocks, block)[:-1]]
    paths, losses = listed[0][0], np.array([each for _, each in listed])
    log_sequences = (switches + 1) * math.log(len(paths))
    log_sequences += switches * math.log(math.e * (blocks - 1) / max(switches, 1))
    law = fixed_share(losses, math.sqrt(8 * log_sequences / (horizon * block)), switches / (blocks - 1))

    ranks = np.concatenate([run.symbols[-block:][:4].T @ [8, 4, 2, 1] for run in runs]).tolist()
    listed_ranks = [math.comb(low, 1) + math.comb(high, 2) for low, high in paths]
    assert_follows(ranks, listed_ranks, law)
    used = points[paths[listed_ranks.index(ranks[0])]]
    nearest = used[np.abs(samples[4 - block :, None] - used).argmin(axis=1)]
    assert runs[0].decoded[-block:, 0] == pytest.approx([0.5] * 4 + nearest.tolist())


def test_the_tracking_code_mixes_its_starts_exactly_as_fixed_share_does():
    design = Design(levels=3, horizon=200, grid=6, block=20, switches=2)
    learner, points = block_code.BlockLearner(design), (np.arange(6) + 0.5) / 6
    blocks = np.random.default_rng(1).random((9, 20)) ** np.arange(1, 10)[:, None]
    losses = np.array([listed_losses(block, points, 3)[1] for block in blocks])
    for block in blocks:
        slots = (block * 12).astype(int)
        learner.observe(np.array([np.bincount(slots, weights, 12) for weights in (np.ones(20), block - 0.5)]))
    since = [softmax(-design.rate * losses[start:].sum(axis=0)) for start in range(10)]
    mixture = learner.start_weights.masses[0] @ since
    assert mixture == pytest.approx(fixed_share(losses, design.rate, 2 / 9), rel=1e-7)


@pytest.mark.parametrize(("grid", "levels"), [(3, 2), (7, 3), (9, 8), (10, 4)])
def test_ranks_number_the_quantizers_without_gaps(grid, levels):
    paths = sorted(combinations(range(grid), levels), key=lambda path: path[::-1])
    assert [block_code.rank_of(np.array(path)) for path in paths] == list(range(len(paths)))
    assert [tuple(block_code.path_of(rank, grid, levels)) for rank in range(len(paths))] == paths


@pytest.mark.parametrize("whole", [False, True])
def test_the_default_learner_draws_by_exponential_weights_after_its_histogram_zooms(whole):
    rng = np.random.default_rng(2)
    parts = [1000 + rng.normal(0, spread, 15) for spread in (0.5, 3, 9)]
    parts = [part.round() if whole else part for part in parts]
    histogram = AdaptiveHistogram(Batch.of(parts[0]), 1.0 if whole else 2.0**-30, 4096)
    hedge, random = GridHedge(2), RandomStream(5)
    for part, drawn_loss in zip(parts[1:], (0.0, 3000.0), strict=True):
        histogram.add(Batch.of(part))
        grid = histogram.even_grid(2)
        hedge.redraw(histogram, grid, drawn_loss, random.seed())
    drawn = [tuple(hedge.redraw(histogram, grid, 0.0, random.seed())) for _ in range(3000)]
    paths, losses = listed_losses(np.concatenate(parts), grid.points, 2)
    assert_follows(drawn, list(map(tuple, grid.points[paths])), softmax(-hedge.rate * losses))


def test_the_default_tracker_weighs_its_learners_as_the_listed_chains_of_them_do():
    rng, rounds = np.random.default_rng(3), 8
    batches = [Batch.of(rng.normal(mean, 0.1, 20)) for mean in rng.choice([-0.3, 0.3], rounds + 1)]
    tracker, losses = Tracker(Limits(2, -0.5, 0.5, 2.0**-40), batches[0], RandomStream(0)), {}
    born = {1: tracker.learners[1]}
    for now, batch in enumerate(batches[1:], 1):
        for start, learner in born.items():
            points = learner.quantizer.multiples * learner.quantizer.spacing
            losses[start, now] = np.square(batch.samples[:, None] - points.clip(-0.5, 0.5)).min(axis=1).sum()
        tracker.end_round(batch, False, False)
        (born[now + 1],) = (
            one for number, one in tracker.learners.items() if number and one not in born.values()
        )

    copy, weights = 6, Counter()
    for moves in product([False, True], repeat=rounds):
        start, weight = 1, 1.0
        for now, moved in enumerate(moves, 1):
            share = 1.0 if now + 1 - start >= LIFESPAN * (start & -start) else 1 / (now + 1)
            weight *= math.exp(-RATES[copy] * losses[start, now]) * (share if moved else 1 - share)
            start = now + 1 if moved else start
        weights[born[start]] += weight
    for number, learner in tracker.learners.items():
        if number:
            assert tracker.starts.masses[copy, number - 1] == pytest.approx(
                weights[learner] / weights.total()
            )


def test_coupling_keeps_the_distribution_and_switches_as_rarely_as_can_be():
    before, after, random = (
        np.array([0.4, 0.3, 0.2, 0.1, 0.0]),
        np.array([0.1, 0.3, 0.1, 0.2, 0.3]),
        RandomStream(1),
    )
    first = [random.choose(before) for _ in range(5000)]
    second = [random.couple(drawn, before, after) for drawn in first]
    assert_follows(second, range(5), after)
    assert np.mean(np.not_equal(first, second)) == pytest.approx(0.4, abs=0.025)


def test_the_choice_among_learners_is_not_fooled_by_a_leader_that_keeps_changing():
    selector, losses = Selector(2), np.array([[0.5, 0]] + [[0, 1], [1, 0]] * 50_000)
    random, total = RandomStream(2), 0.0
    for each in losses:
        total += (drawn_loss := each[random.choose(selector.probabilities)])
        selector.end_round(each, drawn_loss)
    assert total - losses.sum(axis=0).min() <= selector.regret_bound < 0.05 * len(losses)
