"""`analyze` against the stream that `encode` writes."""

import tracemalloc

import numpy as np
import pytest

import zerodelay as zd


@pytest.fixture(scope="module")
def stereo():
    rng = np.random.default_rng(0)
    jumping = rng.normal(np.repeat([-3000, 9000], 6000), 200)
    return np.stack([jumping, rng.normal(40, 5, 12_000)], axis=1).round().astype(np.int16)


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "universal"},
        {"mode": "tracking"},
        {"mode": "universal", "value_range": (-3100, 5000)},
        {"mode": "tracking", "horizon": 12_000, "block": 500, "switches": 2},
    ],
)
def test_the_figures_are_those_of_the_real_stream(stereo, least_loss, options):
    report = zd.analyze(stereo, 8000, levels=5, history=True, **options)
    errors = zd.decode(zd.encode(stereo, 8000, levels=5, **options))[0] - stereo.astype(float)
    assert report.distortion == pytest.approx(np.mean(errors**2))
    assert report.snr == pytest.approx(10 * np.log10(np.mean(stereo**2.0) / report.distortion))
    assert report.bitrate == pytest.approx(16_000 * np.log2(5))
    assert report.best_fixed == pytest.approx(
        sum(least_loss(each, 5) for each in stereo.T) / stereo.size, rel=0.01
    )
    assert report.best_switching < report.best_fixed / 2
    assert report.distortion <= report.bound
    assert all(point.redundancy <= point.bound for point in report.history)
    assert report.history[-1][:2] == (12_000, pytest.approx(report.distortion - report.best_fixed))
    low, high = options.get("value_range", (-32768, 32767))
    assert report.clipped == np.count_nonzero((stereo < low) | (stereo > high))


@pytest.mark.parametrize("mode", ["audio", "universal"])
def test_a_long_input_takes_little_more_memory_than_its_decoded_copy(stereo, mode):
    samples = np.tile(stereo, (150, 1))
    zd.analyze(stereo, 8000, mode=mode)  # the compiler's memory must not count
    tracemalloc.start()
    try:
        report = zd.analyze(samples, 8000, mode=mode, best_switches=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2.5 * samples.nbytes  # one float64 copy would be 4
    symbols = zd.SymbolEncoder(8000, 2, mode=mode).encode(samples)
    assert (report.decoded == zd.SymbolDecoder(8000, 2, mode=mode).decode(symbols)).all()
    assert report.distortion == pytest.approx(np.square(samples - report.decoded.astype(float)).mean())


def test_dropping_the_decoded_samples_changes_no_figure(stereo):
    kept, dropped = (zd.analyze(stereo, 8000, mode="universal", keep_decoded=each) for each in (True, False))
    assert (dropped, dropped.decoded.size) == (kept, 0)


@pytest.mark.parametrize("mode", ["universal", "tracking"])
@pytest.mark.parametrize("frames", [1, 2, 16, 17, 300])
def test_short_inputs_keep_their_bound(mode, frames):
    report = zd.analyze(np.float32(np.sin(np.arange(frames) + 1)), 8000, mode=mode, history=True)
    assert report.best_switching <= report.best_fixed
    assert report.distortion <= report.bound * (1 + 1e-12)


def test_samples_beyond_the_default_range_are_refused_as_by_encode():
    with pytest.raises(zd.InputError, match=r"frame 1.*value_range"):
        zd.analyze([0.5, 50.0], 8000, mode="universal")


@pytest.mark.parametrize(
    "samples", [np.zeros(0), np.zeros((2, 2, 2)), np.array([np.nan]), np.zeros(3, np.uint8)]
)
def test_unusable_samples_are_refused(samples):
    with pytest.raises(zd.InputError):
        zd.analyze(samples, 8000, mode="universal")


def test_chosen_frames_are_kept():
    samples, chosen = np.random.default_rng(0).normal(0, 0.1, (40_000, 2)), [0, 32_767, 32_768, 39_999]
    found = zd.analyze(samples, 8000, keep_decoded=chosen)
    assert np.array_equal(found.decoded, zd.analyze(samples, 8000).decoded[chosen])
    with pytest.raises(zd.InputError, match="keep_decoded"):
        zd.analyze(samples, 8000, keep_decoded=[40_000])
