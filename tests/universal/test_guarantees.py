"""The bounds on hostile sequences, and the quality of the defaults on friendly ones."""

import math
from itertools import combinations

import numpy as np
import pytest

from zerodelay.universal.textbook.design import Design, design, index_length

each_mode = pytest.mark.parametrize("mode", ["universal", "tracking"])


def decibels(ratio):
    return 10 * math.log10(ratio)


def against_the_leader(blocks, block):
    """Blocks at 0, 1/2 or 1, each where the best pair of code points so far is worst. Also its loss."""
    values, counts = np.array([0, 0.5, 1]), np.array([1.0, 1.01, 1.02])
    chosen, loss = [], 0.0
    for _ in range(blocks):
        low, high = min(
            ([0.5 * counts[1] / counts[:2].sum(), 1], [0, 1 - 0.5 * counts[1] / counts[1:].sum()]),
            key=lambda points: counts @ np.square(values[:, None] - points).min(axis=1),
        )
        errors = np.square(values[:, None] - [low, high]).min(axis=1)
        chosen.append(worst := 2 * int(errors[2] > errors[0]))
        counts[[worst, 1]] += 1
        loss += (errors[worst] + errors[1]) * block / 2
    return np.stack([values[chosen], np.full(blocks, 0.5)], axis=1).repeat(block // 2, axis=0).ravel(), loss


def hostile(count):
    rng, time = np.random.default_rng(0), np.arange(count)
    return {
        "leader": against_the_leader(count // 100, 100)[0],
        "extremes": time % 2 * 1.0,
        "ramp": time / count,
        "doubling": np.log2(time + 1).astype(int) % 2 * 0.9 + rng.random(count) / 10,
        "widening": 0.5 + rng.uniform(-0.5, 0.5, count) * 2.0 ** (30 * (time / count - 1)),
        "spikes": np.where(rng.random(count) < 0.002, 1.0, rng.random(count) / 1000),
        "hopping": rng.random(count // 50).repeat(50),
    }


# The default code's bound grows with whatever a run loses, and the textbook's is loose at this length, so
# neither would notice bad draws. These are about twice the worst redundancy of three seeds.
CEILINGS = {
    ("default", 2): 0.016,
    ("default", 5): 0.02,
    ("default", 16): 0.003,
    ("textbook", 2): 0.13,
    ("textbook", 5): 0.06,
    ("textbook", 16): 0.008,
}


@each_mode
@pytest.mark.parametrize(("kind", "levels"), CEILINGS)
def test_the_redundancy_stays_under_its_bound_and_a_fixed_ceiling(code, least_loss, mode, kind, levels):
    options = {"horizon": 20_000, "block": 500, "grid": 20} if kind == "textbook" else {}
    for name, samples in hostile(20_000).items():
        run = code(samples, mode, levels, value_range=(0, 1), **options)
        regret = run.loss - least_loss(samples, levels)
        assert regret <= run.encoder.regret_bound(), name
        assert regret / len(samples) < CEILINGS[kind, levels], name


def test_the_sequence_that_defeats_the_leader_defeats_no_code(code, least_loss):
    samples, leader_loss = against_the_leader(10_000, 400)
    least = least_loss(samples, 2)
    textbook = code(samples, "universal", 2, value_range=(0, 1), horizon=len(samples), block=400, grid=12)
    assert textbook.loss - least <= textbook.encoder.regret_bound()
    assert textbook.loss - least < (leader_loss - least) / 2
    for mode in ("universal", "tracking"):
        run = code(samples, mode, 2, value_range=(0, 1))
        assert run.loss - least <= run.encoder.regret_bound() < (leader_loss - least) / 2


def test_the_tracking_code_keeps_its_bound_against_a_quantizer_that_switches(code):
    samples = np.concatenate([np.tile(pair, 200_000) for pair in ([0.0, 0.1], [0.9, 1.0], [0.4, 0.5])])
    options = {"value_range": (0, 1), "horizon": len(samples), "block": 4800, "grid": 10}
    run = code(samples, "tracking", 2, switches=2, **options)
    assert run.loss <= run.encoder.regret_bound()  # the best switching quantizer loses nothing
    assert run.loss < code(samples, "universal", 2, **options).loss


def test_the_bounds_are_the_published_ones():
    n, block, grid, switches = 30_000, 1000, 20, 3
    log_experts, index = math.log(math.comb(grid, 4)), 7
    common = index * 30 / (4 * n) + 1 / (4 * grid**2)
    fixed = math.sqrt(block * log_experts / (2 * n)) + common
    log_sequences = (switches + 1) * log_experts + switches * math.log(math.e * 29 / switches)
    tracking = math.sqrt(block * log_sequences / (2 * n)) + switches * block / (2 * n) + common
    assert Design(4, n, grid, block, 0).regret_bound(n) / n == pytest.approx(fixed)
    assert Design(4, n, grid, block, switches).regret_bound(n) / n == pytest.approx(tracking)


def test_the_chosen_code_has_nearly_the_least_bound():
    others = (
        Design(2, 5000, grid, block, 0)
        for grid in range(3, 40)
        for block in range(index_length(grid, 2) + 1, 200)
    )
    assert design(2, 5000, None, None, 0).regret_bound(5000) < 1.01 * min(
        other.regret_bound(5000) for other in others
    )


@pytest.mark.parametrize(("grid", "levels"), [(4, 3), (4, 2), (9, 3), (16, 15)])
def test_an_index_is_as_short_as_can_be(grid, levels):
    length = index_length(grid, levels)
    assert levels ** (length - 1) < len(list(combinations(range(grid), levels))) <= levels**length


SOURCES = {
    "gaussian": lambda rng, count: rng.normal(0, 3000, count),
    "laplacian": lambda rng, count: rng.laplace(0, 1000, count),
    "skewed": lambda rng, count: rng.exponential(2000, count) - 1000,
    "three peaks": lambda rng, count: rng.choice([-9000, 1000, 8000], count) + rng.normal(0, 700, count),
    "quiet on an offset": lambda rng, count: rng.normal(300, 40, count),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("levels", "margin"), [(4, 0.5), (16, 1.0)])
def test_the_defaults_come_near_the_best_quantizer(code, least_loss, source, levels, margin):
    samples = SOURCES[source](np.random.default_rng(1), 10**6).round().astype(np.int16)
    fixed, tracking = (code(samples, mode, levels).loss for mode in ("universal", "tracking"))
    assert decibels(fixed / least_loss(samples, levels)) < margin
    assert decibels(tracking / fixed) < 0.5


def test_tracking_follows_jumps(code, least_loss):
    rng = np.random.default_rng(2)
    parts = [rng.normal(mean, 1000, 91_000).round() for mean in rng.uniform(-24_000, 24_000, 11)]
    samples = np.concatenate(parts).astype(np.int16)
    loss = code(samples, "tracking", 4).loss
    assert decibels(least_loss(samples, 4) / loss) > 6
    assert decibels(loss / sum(least_loss(part, 4) for part in parts)) < 1.5


@each_mode
@pytest.mark.parametrize("levels", [2, 3, 4, 9, 64, 256])
def test_each_channel_finds_its_own_scale(code, mode, levels):
    scales = np.array([0.2, 1e-3, 1e-7])
    samples = np.random.default_rng(3).normal(size=(8000 + 200 * levels, 3)) * scales
    errors = np.square(code(samples, mode, levels).decoded - samples) / scales**2
    best = min(0.37, 2.72 / levels**2)  # for two levels, and Panter and Dite's for many
    assert errors[:300].mean(axis=0).max() < 10 * best + 0.01
    assert errors[len(errors) // 2 :].mean(axis=0).max() < 3 * best


@each_mode
@pytest.mark.parametrize("levels", [2, 5, 256])
def test_silence_stays_silent(code, mode, levels):
    assert not code(np.zeros(5000, np.int16), mode, levels).decoded.round().any()
