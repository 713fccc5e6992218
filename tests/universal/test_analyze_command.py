"""`zerodelay analyze`, as a user runs it."""

import json
import tracemalloc

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import zerodelay as zd
from zerodelay.cli.commands import zerodelay

SAMPLES = np.random.default_rng(0).normal(np.repeat([-900, 2000], 1500), 100).astype(np.int16)


@pytest.fixture
def recording(tmp_path):
    soundfile.write(path := tmp_path / r"$\oops{$.wav", SAMPLES, 8000)
    return path


def run(*words):
    return CliRunner().invoke(zerodelay, ["analyze", *map(str, words)])


@pytest.mark.parametrize("mode", ["audio", "universal", "tracking"])
def test_json_holds_the_library_s_figures(recording, mode):
    facts = json.loads(run(recording, "--mode", mode, "--json").stdout)
    expected = zd.analyze(SAMPLES, 8000, mode=mode)
    for name in ("snr", "bitrate", "distortion", "best_fixed", "best_switching", "bound"):
        assert facts[name] == getattr(expected, name)
    assert (facts["bound"] is None) == (mode == "audio")


def test_the_report_counts_clipped_samples(recording):
    text = run(recording, "--mode", "universal", "--value-range", -2000, 0).stdout
    assert "1500 samples were outside" in text
    assert all(row in text for row in ("SNR", "best fixed", "best switching", "bound"))


def test_silence_gives_valid_json(tmp_path):
    soundfile.write(path := tmp_path / "silence.wav", np.zeros(500, np.int16), 8000)
    assert json.loads(run(path, "--mode", "universal", "--json").stdout)["snr"] is None


def test_a_plot_keeps_the_name_as_text_and_overwrites_nothing(recording):
    pytest.importorskip("matplotlib")
    words = (recording, "--mode", "tracking", "--plot", picture := recording.with_name("out.png"))
    assert run(*words).exit_code == 0
    assert picture.read_bytes().startswith(b"\x89PNG")
    picture.write_bytes(b"mine")
    assert (run(*words).exit_code, picture.read_bytes()) == (1, b"mine")
    assert run(*words[:-1], "out.txt").exit_code == 2


def test_a_plot_holds_the_samples_only_once(recording):
    pytest.importorskip("matplotlib")
    words = (recording, "--effort", "fast", "-f", "--plot", recording.with_name("out.png"))
    soundfile.write(recording, SAMPLES, 8000, "DOUBLE")
    run(*words)  # Imports and compiling are not counted.
    soundfile.write(recording, samples := np.tile(SAMPLES / 32768, 1000), 8000, "DOUBLE")
    tracemalloc.start()
    status, peak = run(*words).exit_code, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 0
    assert peak < 1.8 * samples.nbytes
