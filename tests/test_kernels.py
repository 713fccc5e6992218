"""The audio mode's kernels: one for each preset, all alike in result, small, and free of allocation."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numba.core import event
from signals import sound

import zerodelay as zd
from zerodelay.audio import fixed, variable
from zerodelay.audio.plan import GENERAL
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.container import StreamWriter
from zerodelay.stream.modes import configure, mode_of

FORMS = [(8000, 1), (16_000, 2), (48_000, 1), (48_000, 2)]
RATES = [{"bits": 2}, {"bits": 4}, {"lossless": True}]


def gated(frames, channels):
    samples = sound(frames, channels).reshape(frames, channels)
    samples[frames // 3 : frames // 3 + 1500] = 0
    return samples


@pytest.mark.parametrize("effort", ["fast", "normal"])
@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("rate", RATES, ids=str)
def test_a_presets_kernel_gives_what_the_general_one_does(effort, form, rate):
    config, options = configure(*form, "int16", {"effort": effort, **rate})
    kernels, samples = (variable if config.goal else fixed).kernels, gated(6000, form[1]).astype(float)
    special, general = (mode_of(config).encoder(config, options, False, 0) for _ in range(2))
    decoder = mode_of(config).decoder(config)
    assert special._kernel is not kernels.encoder(GENERAL)
    general._kernel, decoder._kernel = kernels.encoder(GENERAL), kernels.decoder(GENERAL)
    _, payload = special.encode(heard := samples.copy())
    assert general.encode(samples.copy())[1] == payload
    decoder.decode(payload, decoded := np.empty_like(samples))
    np.testing.assert_array_equal(decoded, heard)


@pytest.mark.parametrize("effort", ["fast", "normal"])
@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("rate", RATES, ids=str)
def test_a_channel_takes_at_most_20_kb(effort, form, rate):
    config = configure(*form, "int16", {"effort": effort, **rate})[0]
    few, more = (mode_of(config).decoder(replace(config, channels=count))._state for count in (2, 3))
    assert 0 < more.nbytes - few.nbytes <= 20_000


@pytest.mark.parametrize("rate", RATES[1:], ids=str)
def test_no_stream_makes_a_ready_decoder_compile(rate):
    streams = [zd.encode(gated(300, form[1]), form[0], **rate) for form in FORMS]
    config = configure(48_000, 2, "int16", rate)[0]
    odd = AudioModel.of(config)._replace(stages=48, long_taps=80).to_bytes(config.version)
    writer = StreamWriter()
    streams.append(writer.header(replace(config, model=odd), {}) + writer.block(8, bytes(range(8))))
    decoders = [zd.Decoder() for _ in streams]
    with event.install_recorder("numba:compile") as compiled:
        frames = [len(decoder.decode(data)) for decoder, data in zip(decoders, streams, strict=True)]
    assert frames == [300] * len(FORMS) + [8]
    assert not compiled.buffer


COUNT_ALLOCATIONS = """
import numba, numpy as np, zerodelay as zd
from numba.core.runtime import rtsys

numba.njit(lambda: np.empty(1))()
assert rtsys.get_allocation_stats().alloc == 1

def allocations(frames, **rate):
    samples = np.random.default_rng(0).integers(-999, 999, (frames, 2), np.int16)
    samples[np.arange(frames) % 4000 > 1000] = 0
    encoder = zd.Encoder(16_000, 2, **rate)._coder
    before = rtsys.get_allocation_stats().alloc
    encoder.encode(samples.astype(float))
    return rtsys.get_allocation_stats().alloc - before

for rate in {"bits": 4}, {"levels": 5}, {"bitrate": 96_000}:
    print(allocations(40_000, **rate))
"""


def test_draws_and_muting_allocate_nothing():
    environment = os.environ | {"NUMBA_NRT_STATS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", COUNT_ALLOCATIONS], env=environment, capture_output=True, check=True
    )
    assert result.stdout.split() == [b"0"] * 3
