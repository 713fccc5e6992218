"""Any bytes give samples or `zd.Error`. tests/bench/fuzz.py runs the same targets for longer."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hostile import SEEDS

import zerodelay as zd
from zerodelay.bitstream.container import CHUNK_HEAD, StreamWriter

SEEDED_RUN = """
import random
from hostile import TARGETS, Choices

random.seed(0)
for name, target in TARGETS.items():
    for _ in range(400):
        target(Choices(random.randbytes(600)))
"""

CONFIG = SEEDS[0][0].config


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
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_past_a_limit_is_refused_without_waiting_for_more(data, cause):
    with pytest.raises(zd.StreamError, match=cause):
        zd.Decoder().decode(data)
