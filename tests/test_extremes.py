"""Inputs that have broken other codecs, in every effort and at low and high M."""

import io

import numpy as np
import pytest
import soundfile
from floating_point import needs_flushing, subnormals_flushed
from scipy.signal import chirp
from signals import RATE, as_dtype, round_trip, snr, sound, tone

import zerodelay as zd

EFFORTS = ("fast", "normal", "best")
everywhere = pytest.mark.parametrize(
    "options",
    [{"effort": effort, "levels": levels} for effort in EFFORTS for levels in (2, 3, 4, 16, 255)],
    ids=lambda options: "{effort}-{levels}".format(**options),
)
each_effort = pytest.mark.parametrize("effort", EFFORTS)
each_rate = pytest.mark.parametrize("rate", [8000, 48000])


def full_scale(rate):
    frames = np.arange(rate)
    return {
        "low tone": tone(rate, 50, rate=rate),
        "tone": tone(rate, 1000, rate=rate),
        "high tone": tone(rate, 0.4537 * rate, rate=rate),
        "sweep": chirp(frames / rate, 20, 1, 0.45 * rate, "logarithmic", phi=-90),
        "slow square": np.where(frames // 220 % 2, 1.0, -1.0),
        "square": np.where(frames // 22 % 2, 1.0, -1.0),
        "fastest square": np.where(frames % 2, 1.0, -1.0),
        "upper rail": np.ones(rate),
        "lower rail": -np.ones(rate),
        "jump": np.where(frames > rate // 2, 1.0, 0.0),
    }


def ima_adpcm(samples, rate):
    soundfile.write(coded := io.BytesIO(), samples, rate, "IMA_ADPCM", format="WAV")
    return soundfile.read(io.BytesIO(coded.getvalue()), dtype="int16")[0][: len(samples)]


@everywhere
def test_the_error_of_a_tone_with_its_octave_does_not_grow(options):
    samples = as_dtype(tone(10**6, 440, 0.4) + tone(10**6, 880, 0.4))
    errors = np.square(round_trip(samples, **options) - samples.astype(float)).reshape(10, -1).mean(axis=1)
    assert np.median(errors[5:]) <= 2 * np.median(errors[:5]) + 1


@each_effort
@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_full_scale_is_no_worse_than_ima_adpcm(effort, rate):
    for name, signal in full_scale(rate).items():
        samples = as_dtype(signal)
        # IMA's block headers hold exact samples, which make a constant exact: 60 dB will do for those.
        least = min(snr(samples, ima_adpcm(samples, rate)), 60)
        least = max(least, 25) if "tone" in name or name == "sweep" else least
        assert snr(samples, round_trip(samples, rate, effort=effort)) >= least, name


@everywhere
@each_rate
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_full_scale_neither_wraps_nor_sticks_nor_bursts(options, rate, dtype):
    after = sound(80_000, dtype=dtype)[:, 0]
    usual = snr(after[-10_000:], round_trip(after, rate, **options)[-10_000:])
    for name, signal in full_scale(rate).items():
        samples = np.concatenate([as_dtype(signal, dtype), after])
        decoded = round_trip(samples, rate, **options)
        assert snr(samples[:rate], decoded[:rate]) > 0, name
        assert snr(samples[-10_000:], decoded[-10_000:]) > usual - 3, name


@everywhere
@each_rate
def test_edges_and_pulses_set_off_no_burst(options, rate):
    frames, hiss = np.arange(16_000), np.random.default_rng(0).normal(0, 1e-4, 16_000)
    for half in (11, 14, 28, 145, 319, 548):
        for wave in (
            np.where(frames // half % 2, 1, -1),
            frames % (2 * half) / half - 1,
            hiss + (frames % (3 * half) < 2),
        ):
            assert np.abs(round_trip(0.01 * wave, rate, **options)).max() < (
                0.06 if options["levels"] > 4 else 0.2
            )


@everywhere
@each_rate
def test_a_loud_first_sample_settles_within_10_ms(options, rate):
    samples = as_dtype(0.9 * np.cos(2 * np.pi * 100 / rate * np.arange(rate // 10)))
    errors = np.abs(round_trip(samples, rate, **options) - samples.astype(float))
    assert errors[rate // 100 :].max() < 32768 * max(2 / options["levels"] ** 2, 0.002)


@everywhere
@each_rate
@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_digital_silence_is_exact(options, rate, dtype):
    samples = sound(rate, 3, dtype)
    samples[:, 1] = samples[: rate // 8] = samples[rate // 2 :, 0] = samples[3 * rate // 4 :] = 0
    decoded = round_trip(samples, rate, **options)
    assert not decoded[:, 1].any()
    assert not decoded[: rate // 8].any()
    assert not decoded[rate // 2 + rate // 10 :, 0].any()
    assert not decoded[3 * rate // 4 + rate // 10 :].any()


@everywhere
def test_quiet_audio_is_coded_as_well_as_loud(options):
    loud = sound(30_000, dtype="float64")
    usual = snr(loud[2000:], round_trip(loud, **options)[2000:])
    for gain, dtype in (1e-9, "float32"), (1e6, "float64"), (1e-3, "int32"):
        samples = as_dtype(loud * gain, dtype)
        assert snr(samples[2000:], round_trip(samples, **options)[2000:]) > usual - 1, gain


@each_effort
@pytest.mark.parametrize(("dtype", "subtype", "step"), [("int16", "PCM_16", 1), ("int32", "PCM_24", 256)])
def test_a_sine_8_steps_high_comes_back_to_the_step(effort, dtype, subtype, step):
    samples = (np.rint(tone(RATE, 440, 8)) * step).astype(dtype)
    errors = (round_trip(samples, effort=effort, subtype=subtype) - samples) / step
    assert np.mean(errors[500:] ** 2) < 1 / 12


@everywhere
@pytest.mark.parametrize(("dtype", "offset"), [("int16", 30_000), ("int32", 2**30), ("float64", -1e9)])
def test_an_offset_costs_nothing_once_found(options, dtype, offset):
    counts = (sound(30_000) // 16).astype(dtype)
    errors = [(round_trip(x, 1000, **options) - x.astype(float))[3000:] for x in (counts, counts + offset)]
    assert np.mean(errors[1] ** 2) <= 1.3 * np.mean(errors[0] ** 2) + 1 / 12


@everywhere
@pytest.mark.parametrize("gain", [1, -1, 0])
def test_related_channels_are_no_worse_than_each_alone(options, gain):
    left = sound(60_000)
    pair = np.hstack([left, gain * left])
    alone = np.hstack([round_trip(pair[:, [channel]], **options) for channel in (0, 1)])
    assert snr(pair, round_trip(pair, **options)) > snr(pair, alone) - 0.3


@everywhere
@needs_flushing
def test_flushing_subnormals_changes_nothing(options):
    quiet, nothing = sound(40_000, 2, "float64") * 1e-30, np.zeros((40_000, 2))
    loud = sound(9000, 2, "float64") * 1e12
    samples = np.concatenate(
        [loud, nothing + 0.5, quiet, nothing, nothing + 1e-11, quiet * [0, 1e30], loud, quiet]
    )
    data = zd.encode(samples, 16000, **options)
    with subnormals_flushed():
        flushed = zd.decode(data, workers=1)[0]
    assert np.array_equal(flushed, zd.decode(data)[0])


@pytest.mark.parametrize("options", [{}, {"effort": "best"}, {"bits": 2}, {"bits": 8}], ids=str)
@pytest.mark.parametrize("rate", [16_000, 48_000])
@pytest.mark.parametrize("gains", [[1], [1, 0.7]], ids=["mono", "stereo"])
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_muting_after_a_tone_makes_no_burst(options, rate, gains, dtype):
    samples = as_dtype(np.outer(np.pad(tone(rate, 440, 0.9, rate), (0, rate)), gains), dtype)
    steps = np.abs(round_trip(samples, rate, **options)[rate:] / (1 if dtype == "int16" else 2**-15)).max(
        axis=1
    )
    settled = np.lib.stride_tricks.sliding_window_view(steps < 0.5, rate // 100).all(axis=1).argmax()
    assert settled < rate // 10
    assert steps[settled:].max() <= 4
    assert not steps[rate // 5 :].any()


def test_a_channel_that_could_not_be_muted_at_once_is_muted_later():
    samples = as_dtype(np.pad(tone(RATE, 440, 0.9), (0, RATE)))
    assert not zd.SymbolEncoder(RATE, 1).encode(samples)[-1000:].any()
