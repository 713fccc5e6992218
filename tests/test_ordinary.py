"""Real files from many programs, if they lie beside the checkout, against their published readings."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import refusal, succeed
from signals import snr

from zerodelay.bitstream.config import FULL_SCALE
from zerodelay.cli.sources import open_source

FOLDER = Path(__file__).parents[2] / "shared" / "ordinary"
NOTES = (FOLDER / "SOURCES.md").read_text(encoding="utf-8") if FOLDER.exists() else ""
READINGS = re.findall(r"^\| (\S+) \|[^|]+\| (\d+) \| (\d+) \| (\d+) \|", NOTES, re.MULTILINE)
REFUSED = {"flac-12bit.flac": "12-bit", "s24-in-32-plain.wav": "24 bits in frames of 8 bytes"}


def original(path, frames):
    if path.name.startswith("size-zero"):
        return np.frombuffer(path.read_bytes()[44:], "<i2").reshape(-1, 2) / 32768
    # soundfile fails on the last block of a FLAC of unknown length.
    return soundfile.read(path, frames - 4096 * ("unknown" in path.name), always_2d=True)[0]


@pytest.mark.parametrize(("name", "rate", "channels", "frames"), READINGS, ids=[row[0] for row in READINGS])
def test_a_file_comes_back_by_name_and_through_a_pipe(name, rate, channels, frames):
    path = FOLDER / name
    if name in REFUSED:
        assert REFUSED[name] in refusal("encode", path, "-o", "-")
        assert REFUSED[name] in refusal("encode", stdin=path.read_bytes())
        return
    both = succeed("encode", path, "-b8", "-o", "-") + succeed("encode", "-b8", stdin=path.read_bytes())
    decoded, found_rate = soundfile.read(io.BytesIO(succeed("decode", stdin=both)), always_2d=True)
    by_name, piped = np.split(decoded, 2)
    assert (found_rate, *by_name.shape) == (int(rate), int(frames), int(channels))
    assert np.array_equal(by_name, piped)
    expected = original(path, int(frames))
    with open_source(str(path)) as source:
        read = source.read()[: len(expected)] / FULL_SCALE[source.dtype]
    np.testing.assert_allclose(read, expected, atol=1e-6)
    if not expected.any():
        assert not by_name.any()
    elif len(expected) > 100:  # A few samples are over before the scale has found them.
        assert snr(expected, by_name[: len(expected)]) > 20
