"""Many files at once: trees of folders, and wildcards on Windows."""

from pathlib import Path

import click
import numpy as np
import pytest
import soundfile
from audio_files import SAMPLES, saved
from command import call
from signals import round_trip

import zerodelay as zd
from zerodelay.cli import flags

SHORT = SAMPLES[:600]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        form = path.suffix[1:].upper()
        path.write_bytes(saved(SHORT, format=form) if form in ("WAV", "FLAC") else b"no audio")


def tree(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_a_tree_is_mirrored_both_ways():
    make("in/a.wav", "in/Größe 1/b.v2.FLAC", "in/Größe 1/cover.jpg", "in/._a.wav")
    (note,) = call("encode", "-r", "in", "-o", "coded/new")
    assert note.endswith("skipped 2 hidden, linked or other files (.jpg, .wav)")
    assert call("decode", "-r", "coded/new", "-o", "back", "--format", "flac") == []
    assert tree("back") == ["Größe 1/b.v2.flac", "a.flac"]
    assert soundfile.info("back/a.flac").format == "FLAC"
    assert np.array_equal(soundfile.read("back/a.flac", dtype="int16")[0], round_trip(SHORT))


def test_bad_files_do_not_stop_the_rest():
    make("in/a.mp3", "in/b.wav", "in/b.flac", "in/c.wav", "in/deep/d.wav", "out/c.zdc")
    errors = sorted(call("encode", "-r", "in", "-o", "out", status=1))
    causes = ["cannot read", "2 inputs", "2 inputs", "exists"]
    assert all(cause in error for cause, error in zip(causes, errors, strict=True))
    assert tree("out") == ["c.zdc", "deep/d.zdc"]
    assert Path("out/c.zdc").read_bytes() == b"no audio"


def test_without_an_output_each_stream_lies_beside_its_source():
    make("in/deep/a.wav")
    assert "-r" in call("encode", "in", status=1)[0]
    call("encode", "-r", "in")
    assert tree("in") == ["deep/a.wav", "deep/a.zdc"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("decode -r in -o -", "needs a folder"),
        ("decode a.zdc --format xyz", "xyz"),
        ("decode a.zdc --format flac -o a.wav", "contradicts"),
        ("decode a.zdc --format flac --raw s16le", "only one"),
    ],
)
def test_flags_that_cannot_be_meant_are_refused(arguments, cause):
    make("in/a.zdc")
    with pytest.raises(click.UsageError, match=cause):
        call(*arguments.split())


def test_wildcards_are_expanded_only_on_windows_and_only_in_names(monkeypatch):
    make("in/a.wav", "in/b [1].wav", "in/c.flac", "title=x")
    monkeypatch.setattr(flags, "WINDOWS", False)
    assert len(call("encode", "in/*.wav", status=1)) == 1
    monkeypatch.setattr(flags, "WINDOWS", True)
    call("encode", "in/*.wav", "--tag", "title=*")
    assert [zd.info(f"in/{name}.zdc").tags for name in ("a", "b [1]")] == 2 * [{"title": "*"}]
    call("decode", "in/b [1].*c", "--format", "au")
    assert [name for name in tree("in") if name.endswith((".au", "c.zdc"))] == ["b [1].au"]
