"""Samples that a mode cannot follow are refused or reported, and never lost in silence."""

import io
from functools import partial

import numpy as np
import pytest
from signals import RATE, round_trip, snr, sound

import zerodelay as zd

pytestmark = pytest.mark.filterwarnings("error")
MODES = [{"mode": "universal"}, {"mode": "tracking"}, {"mode": "universal", "grid": 20, "block": 90}]
each_mode = pytest.mark.parametrize("options", MODES, ids=str)
each_call = pytest.mark.parametrize(
    "call", [zd.encode, partial(zd.write, io.BytesIO())], ids=["encode", "write"]
)
READINGS = np.random.default_rng(0).normal(50, 10, 2000)


@each_mode
@each_call
def test_beyond_full_scale_needs_a_value_range(call, options):
    with pytest.raises(zd.InputError, match=rf"frame 0, channel 0 is {READINGS[0]}: .* value_range"):
        call(READINGS, 1, **options)
    with pytest.raises(zd.InputError, match="finite"):
        call([0.5, np.nan], 1, **options)


@each_mode
@pytest.mark.parametrize("kind", [zd.Encoder, zd.SymbolEncoder, partial(zd.PacketEncoder, session=1)])
def test_a_refused_chunk_leaves_the_encoder_as_it_was(kind, options):
    samples = sound(600, 2, "float32")
    samples[7] = 1, -1
    spoiled = samples[100:].copy()
    spoiled[400, 1] = -1.5
    encoder, twin = (kind(RATE, 2, "float32", **options) for _ in range(2))
    assert np.all(encoder.encode(samples[:100]) == twin.encode(samples[:100]))
    for chunk in spoiled, spoiled.tobytes():
        with pytest.raises(zd.InputError, match=r"frame 500, channel 1 is -1\.5: .* value_range"):
            encoder.encode(chunk)
    assert np.all(encoder.encode(samples[100:]) == twin.encode(samples[100:]))


def test_a_configuration_brings_its_range():
    ranged, plain = (
        zd.SymbolEncoder.from_config(
            zd.SymbolEncoder(1, 1, "float64", mode="universal", value_range=ends).config
        )
        for ends in ((0, 60), None)
    )
    ranged.encode(READINGS)
    assert ranged.clipped == np.sum(READINGS > 60)
    with pytest.raises(zd.InputError, match="value_range"):
        plain.encode(READINGS)


@each_mode
@each_call
@pytest.mark.parametrize("ends", [(40, 60), (-1, 1)], ids=str)
def test_what_a_value_range_clips_is_counted_in_a_warning(call, options, ends):
    count = np.sum(READINGS.clip(*ends) != READINGS)
    with pytest.warns(zd.ClippingWarning, match=f"^{count} of 2000 samples") as caught:
        call(READINGS, 1, value_range=ends, **options)
    assert [warning.filename for warning in caught] == [__file__]
    call(READINGS, 1, value_range=(0, 100), **options)


@each_call
def test_a_channel_too_faint_to_code_is_named_in_a_warning(call):
    samples = sound(9000, 4, "float64") * [1, 0, 1e-13, 1e-13]
    samples[4001, 3] = 0.1
    with pytest.warns(zd.UnderflowWarning, match="^channel 2 stays"):
        call(samples, RATE)


def test_the_faintest_signal_without_a_warning_is_coded_well():
    samples = sound(20_000, 1, "float64")
    samples /= np.abs(samples).max()
    faint = samples * 1.01e-10
    assert snr(faint, round_trip(faint)) > snr(samples, round_trip(samples)) - 1
