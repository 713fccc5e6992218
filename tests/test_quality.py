"""What the audio mode's stages must earn."""

import numpy as np
import pytest
from scipy.signal import lfilter, welch
from signals import RATE, as_dtype, round_trip, snr, sound, tone

import zerodelay as zd

FRAMES = 200_000


def noise(kind):
    random = np.random.default_rng(1)
    two_level = random.choice([-0.3, 0.3], FRAMES) + random.normal(0, 0.02, FRAMES)
    kinds = {"uniform": random.uniform(-0.3, 0.3, FRAMES), "gaussian": random.normal(0, 0.1, FRAMES)}
    return as_dtype(kinds.get(kind, two_level))


@pytest.mark.parametrize("rate", [8000, RATE])
@pytest.mark.parametrize(("kind", "gain"), [("uniform", 1.5), ("two-level", 3), ("gaussian", -0.1)])
def test_the_learner_beats_a_frozen_quantizer(rate, kind, gain):
    samples = noise(kind)
    learned, frozen = (
        snr(samples, round_trip(samples, rate, shaping=0, learn=learn)) for learn in (True, False)
    )
    assert learned - frozen >= gain


def test_the_learner_follows_a_change():
    samples, tail = np.concatenate([noise("two-level"), noise("gaussian")]), slice(-FRAMES // 2, None)
    alone = snr(samples[tail], round_trip(noise("gaussian"), shaping=0)[tail])
    assert snr(samples[tail], round_trip(samples, shaping=0)[tail]) > alone - 0.1


@pytest.mark.parametrize("levels", [2, 3, 16, 256])
def test_another_seed_gives_other_symbols(levels):
    one, same, other = (
        zd.SymbolEncoder(RATE, 1, levels=levels, seed=s).encode(sound(FRAMES)) for s in (0, 0, 1)
    )
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize(("bits", "lloyd_max"), [(2, 9.30), (3, 14.62), (4, 20.22), (5, 26.01)])
def test_a_gaussian_process_is_coded_near_its_prediction_gain_plus_lloyd_max(bits, lloyd_max):
    samples, prediction_gain = lfilter([1], [1, -0.7], noise("gaussian") / 32768), -10 * np.log10(1 - 0.7**2)
    assert -1.3 < snr(samples, round_trip(samples, bits=bits, shaping=0)) - prediction_gain - lloyd_max < 0


def test_each_bit_adds_5_db_to_a_24_bit_source():
    samples = sound(FRAMES, 2, "int32") & -256
    figures = [
        snr(samples[99:], round_trip(samples, bits=bits, subtype="PCM_24")[99:]) for bits in range(2, 9)
    ]
    assert np.diff(figures).min() >= 5


def test_shaping_moves_the_noise_under_the_signal():
    samples = sound(FRAMES)[:, 0]
    white, shaped = (welch(round_trip(samples, 8000, shaping=s) - samples, nperseg=64)[1] for s in (0, 1))
    assert white[2:-1].max() < 1.5 * white[2:-1].min()
    assert shaped[3] > 2 * white[3]
    assert shaped[25] < 0.8 * white[25]


def test_a_copied_channel_makes_both_better():
    mono = sound(FRAMES)
    pair = np.hstack([mono, -mono])
    assert snr(pair, round_trip(pair, shaping=0)) > snr(mono, round_trip(mono, shaping=0)) + 3


@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
@pytest.mark.parametrize(
    "signal", [tone(RATE, 41, 0.9), 0.5 + 0 * tone(RATE, 1), sound(RATE, dtype="float64")]
)
def test_restart_points_do_not_click(effort, signal):
    samples = as_dtype(signal, "float32")
    seldom, often = (round_trip(samples, effort=effort, restart_interval=seconds) for seconds in (9, 0.1))
    worst = [np.abs(decoded - samples)[4000:].max() for decoded in (seldom, often)]
    assert worst[1] <= max(2 * worst[0], 2**-17)
