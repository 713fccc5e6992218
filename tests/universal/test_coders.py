"""The coder contract: no delay, any cut, any restart, and any bytes at all."""

import copy
import pickle
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from zerodelay import InputError, StreamError, universal
from zerodelay.bitstream.universal_model import Model, pack_model
from zerodelay.universal import weights

CODES = [
    ("universal", {}),
    ("tracking", {}),
    ("universal", {"horizon": 4000, "block": 700}),
    ("tracking", {"horizon": 9000, "block": 700}),
]
each_code = pytest.mark.parametrize(("mode", "options"), CODES)


def eventful(frames):
    """One channel that jumps and changes its spread, and one that is a quiet tone."""
    rng, time = np.random.default_rng(0), np.arange(frames)
    part = time * 6 // frames
    jumping = np.array([0, 0.5, 0.5, -0.9, 0.2, 0.2])[part]
    jumping += rng.normal(size=frames) * np.array([0.01, 0.01, 0.3, 0.001, 0, 0.02])[part]
    return np.stack([jumping, 1e-4 * np.sin(time / 30)], axis=1)


@each_code
@pytest.mark.parametrize("levels", [2, 3, 4, 7, 16, 17, 256])
def test_a_decoder_matches_from_any_restart_however_the_calls_are_cut(code, decode, mode, options, levels):
    samples = eventful(9000)
    cuts = sorted({*range(1, 24), *np.random.default_rng(levels).integers(1, 9000, 40).tolist()})
    whole, cut = (code(samples, mode, levels, each, **options) for each in ((), cuts))
    assert whole.symbols.max() < levels
    assert (whole.symbols == cut.symbols).all()
    assert (decode(whole.config, whole.symbols) == whole.decoded).all()
    for start, state in cut.states.items():
        stop = start + 1500
        assert (decode(cut.config, cut.symbols[start:stop], state) == whole.decoded[start:stop]).all()


@each_code
def test_no_symbol_depends_on_a_later_sample(code, mode, options):
    samples = eventful(3000)
    symbols = code(samples, mode, 4, **options).symbols
    for known in (1, 16, 65, 501, 2048):
        other = np.concatenate([samples[:known], -samples[known:][::-1]])
        assert (code(other, mode, 4, **options).symbols[:known] == symbols[:known]).all()


@pytest.mark.parametrize(("mode", "most"), [("universal", 4), ("tracking", 12)])
def test_short_calls_share_the_learning_and_change_nothing(code, monkeypatch, mode, most):
    samples, passes, push = eventful(18_000), [], weights.push_weights
    whole, encoder = code(samples, mode, 256), code(samples[:64], mode, 256).encoder
    monkeypatch.setattr(weights, "push_weights", lambda *given: (passes.append(start), push(*given)))
    for start in range(64, len(samples) - 64, 64):
        symbols = np.empty((64, 2), np.uint8)
        encoder.encode(samples[start : start + 64], symbols, np.empty((64, 2)))
        assert (symbols == whole.symbols[start : start + 64]).all()
    assert np.bincount(passes).max() <= most
    assert encoder.regret_bound() == code(samples[: start + 64], mode, 256).encoder.regret_bound()


@each_code
@pytest.mark.parametrize("levels", [8, 128])  # the second leaves a backlog
def test_copies_go_on_alike(code, mode, options, levels):
    samples = eventful(6000)
    expected, half = code(samples, mode, levels, **options), code(samples[:3000], mode, levels, **options)
    decoder = universal.decoder(half.config, 3000, half.encoder.restart())
    for clone in (copy.deepcopy, lambda coder: pickle.loads(pickle.dumps(coder))):
        symbols, decoded = np.empty((3000, 2), np.uint8), np.empty((3000, 2))
        clone(half.encoder).encode(samples[3000:], symbols, np.empty((3000, 2)))
        clone(decoder).decode(symbols, decoded)
        assert (decoded == expected.decoded[3000:]).all()


@each_code
def test_samples_outside_the_range_are_clipped_and_counted(code, mode, options):
    samples = np.random.default_rng(0).normal(5, 1, 3000)
    run = code(samples, mode, 16, value_range=(4, 7), **options)
    assert run.encoder.clipped == np.count_nonzero((samples < 4) | (samples > 7))
    assert 4 <= run.decoded.min() < run.decoded.max() <= 7
    assert (code(samples.clip(4, 7), mode, 16, value_range=(4, 7), **options).symbols == run.symbols).all()


@each_code
@pytest.mark.parametrize("levels", [2, 5, 32])
def test_any_symbols_and_any_state_give_finite_samples_or_an_error(code, decode, mode, options, levels):
    rng, accepted = np.random.default_rng(levels), 0
    run = code(eventful(3000), mode, levels, range(100, 3000, 70), **options)
    for state in run.states.values():
        forged = bytearray(state)
        forged[rng.integers(len(forged))] = rng.integers(256)
        symbols = rng.choice(rng.integers(0, levels, 3), (2000, 2)).astype(np.uint8)
        for each in (state, bytes(forged), state[:-1], state + b"\0"):
            with suppress(StreamError):
                assert np.isfinite(decode(run.config, symbols[: rng.choice([3, 2000])], each)).all()
                accepted += 1
    assert accepted > 3


@each_code
def test_after_a_gap_the_last_quantizer_stays_in_use(code, mode, options):
    samples = np.random.default_rng(1).normal(0.5, 0.01, (4000, 1))
    run, decoded = code(samples, mode, 4, [2000], **options), np.empty((600, 1))
    decoder = universal.decoder(run.config, 2000, run.states[2000])
    decoder.bridge(np.zeros((105, 1)))
    decoder.decode(run.symbols[2105:2705], decoded)
    held = np.empty((4, 1))
    for symbol in range(4):
        universal.decoder(run.config, 2000, run.states[2000]).decode(
            np.uint8([[symbol]]), held[symbol : symbol + 1]
        )
    assert (decoded[20:] == held[run.symbols[2125:2705, 0]]).all()


def test_an_index_past_the_last_quantizer_is_refused(configure, decode):
    with pytest.raises(StreamError, match="names no quantizer"):
        decode(configure("universal", 2, grid=5, block=9), np.ones((4, 1), np.uint8))


@pytest.mark.parametrize(
    "model",
    [
        Model(1, 1),
        Model(0, np.nan),
        Model(-np.inf, 0),
        Model(0, 1, 4, 99),
        Model(0, 1, 5000, 99),
        Model(0, 1, 9, 4),
    ],
)
def test_forged_models_are_refused(configure, model):
    config = configure("universal", 4)
    for forged in (pack_model(model, config), b"", b"\x04", b"\0\0"):
        with pytest.raises(StreamError):
            universal.decoder(replace(config, model=forged))


@pytest.mark.parametrize(
    ("mode", "options", "cause"),
    [
        ("universal", {"value_range": (1, 0)}, "low < high"),
        ("universal", {"value_range": 3}, "two numbers"),
        ("universal", {"value_range": (1e9, 1e9 + 1e-6)}, "wide"),
        ("universal", {"grid": 4}, "grid must be"),
        ("universal", {"horizon": 1.5}, "whole number"),
        ("universal", {"grid": 50, "block": 9}, "takes 9 symbols"),
        ("universal", {"switches": 1}, "no option switches"),
        ("tracking", {"horizon": 100, "block": 20, "switches": 3}, "more than 6 blocks"),
    ],
)
def test_bad_options_name_their_cause(configure, mode, options, cause):
    with pytest.raises(InputError, match=cause):
        configure(mode, 4, **options)
