"""Tags and layouts travel into a stream and out again, and one note names what does not."""

import struct
from pathlib import Path

import av
import mutagen
import pytest
import soundfile
from audio_files import SAMPLES, WAYS, by_ffmpeg, chunk, flac, opened, riff
from command import call, succeed
from signals import RATE, sound

import zerodelay as zd

COMMENTS = ["ARTIST=One", "ARTIST=Two", "ALBUMARTIST=音", "DISCNUMBER=2", "REPLAYGAIN_TRACK_GAIN=-3.10 dB"]
TAGS = {"artist": "One\0Two", "albumartist": "音", "discnumber": "2", "replaygain_track_gain": "-3.10 dB"}
# Text that a format's syntax could swallow or rewrite.
ODD = {"title": ' a=b;\n"c" ', "genre": "(17)", "date": "in spring", "lyrics": "la\0lu", "comment": "é" * 900}
ID3 = b"ID3\3\0\0\0\0\0\x0fTIT2\0\0\0\5\0\0\0Tone"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def encoded(data, *flags):
    """The stream's facts, and the notes."""
    Path("input").write_bytes(data)
    notes = call("encode", "input", "-f", "-o", "a.zdc", *flags)
    return zd.info("a.zdc"), notes


def info_chunk(name, text):
    return chunk(b"LIST", b"INFO" + chunk(name, text + b"\0"))


def test_a_flac_gets_all_its_tags_back():
    found, notes = encoded(flac(SAMPLES[:500], comments=COMMENTS))
    assert (found.tags, notes, call("decode", "a.zdc", "--format", "flac")) == (TAGS, [], [])
    assert [f"{name}={text}" for name, text in mutagen.File("a.flac").tags] == COMMENTS


@pytest.mark.parametrize("extension", ["wav", "rf64", "wavex", "flac", "aiff", "ogg", "opus", "mp3"])
def test_an_output_holds_every_tag_as_it_was(extension):
    zd.write("b.zdc", SAMPLES, 48000, tags=TAGS | ODD)
    assert call("decode", "b.zdc", "--format", extension) == []
    found, notes = encoded(Path(f"b.{extension}").read_bytes())
    assert (found.tags, notes) == (TAGS | ODD, [])


@pytest.mark.parametrize(
    ("form", "codec"),
    [("ipod", "aac"), ("matroska", "flac"), ("wv", "wavpack"), ("au", "pcm_s16be"), ("avi", "mp2")],
)
def test_other_formats_give_the_streams_names(form, codec):
    texts = {"title": "Größe\n音", "album": "Ночь"}
    found, _ = encoded(by_ffmpeg(form, codec, tags=texts | {"track": "3/12"}))
    assert found.tags.items() >= (texts | {"tracknumber": "3/12"}).items()


@pytest.mark.parametrize(("form", "codec"), [("caf", "pcm_s16le"), ("matroska", "flac")])
def test_bytes_that_are_not_utf8_cost_only_their_own_letters(form, codec):
    data = by_ffmpeg(form, codec, tags={"title": "CafX noir"}).replace(b"CafX", b"Caf\xe9")
    assert encoded(data)[0].tags["title"] == "Caf\ufffd noir"


def test_wma_keeps_a_repeated_tag():
    Path("a.wma").write_bytes(by_ffmpeg("asf", "pcm_s16le", tags={"title": "Größe"}))
    file = mutagen.File("a.wma")
    file.update(
        {
            "Author": ["One", "Two"],
            "WM/Genre": ["音", "Pop"],
            "WM/Picture": [b"\3\1\0\0\0" + "image/png\0\0".encode("utf-16le") + b"x"],
        }
    )
    file.save()
    found, (note,) = encoded(Path("a.wma").read_bytes())
    assert found.tags.items() >= {"title": "Größe", "artist": "One\0Two", "genre": "音\0Pop"}.items()
    assert note.endswith("pictures")


def element(name, *children):
    body = b"".join(children)
    return bytes.fromhex(name) + (len(body) | 1 << 56).to_bytes(8) + body


def matroska_tag(target, **texts):
    simple = [
        element("67c8", element("45a3", name.encode()), element("4487", value.encode()))
        for name, text in texts.items()
        for value in text.split("\0")
    ]
    return element("7373", element("63c0", target), *simple)


def test_matroska_keeps_repeated_tags_and_those_of_the_album_but_not_another_tracks():
    after_the_audio = element(
        "1254c367",
        matroska_tag(element("68ca", b"\x32"), TITLE="Album"),
        matroska_tag(element("68ca", b"\x1e"), TITLE="Song", ARTIST="One\0Two\nlines", PART_NUMBER="3"),
        matroska_tag(element("63c5", b"\x63"), ARTIST="Other"),
    )
    found, notes = encoded(by_ffmpeg("matroska", "flac", pipe=True) + after_the_audio)
    del found.tags["software"]
    assert found.tags == {"album": "Album", "title": "Song", "artist": "One\0Two\nlines", "tracknumber": "3"}
    assert notes == []


def test_a_tag_flag_replaces_and_can_be_repeated():
    found, _ = encoded(flac(SAMPLES[:500], comments=COMMENTS), "--tag", "Artist=A", "--tag", "artist=B")
    assert found.tags == TAGS | {"artist": "A\0B"}


def test_tags_after_the_samples_come_through_a_pipe():
    Path("a.zdc").write_bytes(succeed("encode", stdin=riff(after=chunk(b"id3 ", ID3))))
    assert zd.info("a.zdc").tags == {"title": "Tone"}


@pytest.mark.skipif("pipe" not in WAYS, reason="needs a named pipe")
def test_a_source_that_cannot_wait_says_that_tags_came_late(tmp_path):
    with opened(riff(after=chunk(b"id3 ", ID3)), "pipe", tmp_path) as source:
        assert len(source.read()) == len(SAMPLES)
    assert source.metadata.dropped == ["tags that follow the samples in a pipe"]


def test_a_tag_that_is_not_utf8_is_read_and_named():
    found, (note,) = encoded(riff(before=info_chunk(b"INAM", b"Caf\xe9")))
    assert found.tags == {"title": "Café"}
    assert note.endswith("title")


@pytest.mark.parametrize(
    ("data", "lost"),
    [
        (riff(after=chunk(b"smpl", bytes(60)) + chunk(b"cue ", bytes(28))), "loop points, cue points"),
        (riff(before=chunk(b"id3 ", ID3) + info_chunk(b"INAM", b"Other")), "a second, different title"),
        (flac(SAMPLES[:500], blocks=2 * [(6, struct.pack(">8I", 3, *7 * [0]))]), "pictures"),
        (flac(SAMPLES[:500], comments=["LOG=" + "x" * (1 << 20)]), "the tag log"),
    ],
    ids=["loops", "two titles", "pictures", "too long"],
)
def test_one_note_names_what_the_stream_drops(data, lost):
    assert encoded(data)[1] == [f"zerodelay: input: the stream does not keep {lost}"]


def test_one_note_names_what_an_output_cannot_hold():
    zd.write("a.zdc", sound(500, 3, "float32"), RATE, channel_mask=0xB, tags={"title": "x", "größe": "y"})
    (note,) = call("decode", "a.zdc", "--format", "flac")
    assert note.endswith("FLAC cannot hold FLOAT (writing PCM_24, which clips at full scale); the tags größe")
    assert call("decode", "a.zdc", "--format", "au")[0].endswith("the channel layout; the tags title, größe")
    assert soundfile.info("a.au").frames == 500


@pytest.mark.parametrize("extension", ["wav", "rf64", "flac"])
@pytest.mark.parametrize(
    ("layout", "mask"), [("2.1", 0xB), ("3.1", 0xF), ("5.1", 0x3F), ("quad", 0x33), ("7.1", 0x63F)]
)
def test_a_layout_survives(extension, layout, mask):
    assert encoded(riff(sound(500, mask.bit_count()), mask=mask))[0].channel_mask == mask
    assert call("decode", "a.zdc", "--format", extension) == []
    with av.open(f"a.{extension}") as container:
        assert container.streams.audio[0].codec_context.layout.name == layout
    found, notes = encoded(Path(f"a.{extension}").read_bytes())
    assert (found.channel_mask, found.tags, notes) == (mask, {}, [])


def test_values_that_an_output_joins_are_named():
    zd.write("a.zdc", SAMPLES[:500], RATE, tags={"artist": "One\0Two"})
    assert call("decode", "a.zdc", "--format", "caf")[0].endswith("several values of artist (joining them)")


def test_rf64_is_written_however_short():
    zd.write("a.zdc", SAMPLES[:500], RATE)
    call("decode", "a.zdc", "--format", "rf64")
    assert (soundfile.info("a.rf64").format, soundfile.info("a.rf64").frames) == ("RF64", 500)


def test_flac_gives_no_layout_to_channels_that_have_none():
    zd.write("b.zdc", sound(500, 4), RATE)
    call("decode", "b.zdc", "--format", "flac")
    assert encoded(Path("b.flac").read_bytes())[0].channel_mask == 0
