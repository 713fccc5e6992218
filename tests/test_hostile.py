"""Any bytes give samples or `zd.Error`. tests/bench/fuzz.py runs the same targets for longer."""

import io
import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from hostile import SEEDS

import zerodelay as zd
from zerodelay.bitstream.container import CHUNK_HEAD, StreamWriter
from zerodelay.stream.timeline import SILENCE_ALLOWANCE, SILENCE_PER_BYTE

SEEDED_RUN = """
import random
from hostile import TARGETS, Choices

random.seed(0)
for name, target in TARGETS.items():
    for _ in range(400):
        target(Choices(random.randbytes(600)))
"""

CONFIG = SEEDS[0][0].config
VARIABLE = next(seed[0].config for seed in SEEDS if seed[0].config.goal and seed[0].config.channels == 2)


def test_seeded_attacks_with_bounds_checked():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": str(Path(__file__).parent)}
    result = subprocess.run(
        [sys.executable, "-c", SEEDED_RUN], env=environment, capture_output=True, check=False
    )
    assert result.returncode == 0, result.stderr.decode()


def header(body):
    return StreamWriter().chunk(b"H", body)


def with_config(config):
    return header(bytes([len(config)]) + config + bytes(2))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (with_config(b"\1\0\x01\x41\x10\0\0"), "channels"),
        (with_config(b"\1\0\xff\xff\xff\xff\x0f\1\x10\0\0"), "samplerate"),
        (with_config(b"\1\0" + b"\xff" * 200), "samplerate"),
        (
            with_config(replace(CONFIG, model=CONFIG.model[:3] + b"\x41" + CONFIG.model[4:]).to_bytes()),
            "long_taps",
        ),
        (header(bytes([len(CONFIG.to_bytes())]) + CONFIG.to_bytes() + b"\xff\xff"), "tags"),
        (header(bytes([len(CONFIG.to_bytes())]) + CONFIG.to_bytes() + b"\1\0\1\0\0\xff\0\0\0"), "text"),
        (CHUNK_HEAD.build({"kind": b"H", "length": 2**24 - 1, "link": 0}), "length"),
        (with_config(CONFIG.to_bytes()) + b"\xff\xff\x7f", "length"),
        (with_config(VARIABLE.to_bytes()) + b"\1\xff\xff\x7f", "length"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_past_a_limit_is_refused_without_waiting_for_more(data, cause):
    with pytest.raises(zd.StreamError, match=cause):
        zd.Decoder().decode(data)


def silence(frames, size, claimed=None):
    """One stereo block, whose payload is zeros."""
    writer = StreamWriter()
    return writer.header(VARIABLE, {}) + writer.block(frames, bytes(size)) + writer.closing(claimed or frames)


@pytest.mark.parametrize("size", [1, 2, 31])
def test_a_payload_byte_gives_at_most_1024_samples(size):
    assert zd.decode(silence(512 * size, size))[0].size == 1024 * size
    with pytest.raises(zd.StreamError, match="length"):
        zd.decode(silence(512 * size + 1, size))


@pytest.mark.parametrize("claimed", [2**26, 2**40, 2**64 - 1])
@pytest.mark.parametrize("workers", [1, 2])
def test_a_forged_closing_count_gets_no_memory_and_bounded_silence(claimed, workers):
    zd.decode(silence(512, 1))  # Loading the kernels takes memory too.
    data = silence(512, 1, claimed)
    tracemalloc.start()
    try:
        with pytest.raises(zd.StreamError, match="missing"):
            zd.decode(data, workers=workers)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2**24
    with zd.Reader(io.BytesIO(data), salvage=True, workers=workers) as reader:
        assert reader.read().size <= 1024 + SILENCE_ALLOWANCE + SILENCE_PER_BYTE * len(data)
