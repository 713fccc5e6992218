"""A Reader has one position, and goes on from it as a file does."""

import copy
import io
from pipes import Pipe, WindowsPipe

import numpy as np
import pytest
from signals import sound

import zerodelay as zd
from zerodelay.stream import cursor

RATE, FRAMES = 8000, 40_000
SOURCES = {
    "one worker": lambda data: zd.Reader(io.BytesIO(data), workers=1),
    "three workers": lambda data: zd.Reader(io.BytesIO(data), workers=3),
    "unlisted": lambda data: zd.Reader(io.BytesIO(data + b"junk"), salvage=True, workers=2),
    "pipe": lambda data: zd.Reader(Pipe(data, 3000)),
}
each_source = pytest.mark.parametrize("source", SOURCES)


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(cursor, "BATCH_SAMPLES", 3000)
    monkeypatch.setattr(cursor, "READ_SIZE", 5000)


@pytest.fixture(scope="module", params=[0.5, 1000], ids=["restarts", "no restarts"])
def data(request):
    encoder = zd.Encoder(RATE, 2, effort="fast", restart_interval=request.param)
    return b"".join(map(encoder.encode, np.split(sound(FRAMES, 2), 50))) + encoder.close()


@pytest.fixture(scope="module")
def whole(data):
    return zd.Decoder().decode(data)


@each_source
def test_iterations_and_reads_share_one_position(data, whole, source):
    with SOURCES[source](data) as reader:
        one, other = iter(reader), iter(reader)
        parts = [next(iter(reader)), next(one), next(other), next(one), reader.read()]
        assert all(map(len, parts))
        assert np.array_equal(np.concatenate(parts), whole)
        assert (list(one), list(reader), reader.read().shape) == ([], [], (0, 2))


@each_source
def test_select_after_a_read_gives_the_slice(data, whole, source):
    edges = np.random.default_rng(0).integers(0, FRAMES + 999, 40)
    with SOURCES[source](data) as reader:
        for start, stop in (np.sort(edges) if source == "pipe" else edges).reshape(-1, 2):
            reader.select(start, stop)
            assert np.array_equal(reader.read(), whole[start:stop])


def test_a_gap_that_is_read_twice_is_listed_once(data):
    with SOURCES["unlisted"](data) as reader:
        for stop in None, None, 9:
            reader.select(0, stop)
            reader.read()
            assert [gap[:2] for gap in reader.gaps] == [(FRAMES, FRAMES)]


@each_source
def test_select_without_a_start_goes_on(data, whole, source):
    with SOURCES[source](data) as reader:
        for start, stop in (0, 7), (7, 8), (8, 4000), (4000, 9999), (9999, None):
            reader.select(None, stop)
            assert np.array_equal(reader.read(), whole[start:stop])


def test_what_cannot_be_done_after_a_read_is_refused_and_changes_nothing(data, whole):
    reader = SOURCES["pipe"](data)
    first = next(iter(reader))
    with pytest.raises(zd.InputError, match="cannot go back"):
        reader.select(0, None)
    with pytest.raises(zd.InputError, match="dtype"):
        reader.dtype = "float32"
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(reader)
    assert np.array_equal(reader.read(), whole[len(first) :])


@each_source
def test_a_closed_reader_says_so(data, source):
    with SOURCES[source](data) as reader:
        next(blocks := iter(reader))
    reader.close()
    for action in reader.read, blocks.__next__, lambda: reader.select(0, 9):
        with pytest.raises(zd.InputError, match="closed"):
            action()


@pytest.mark.parametrize("source", ["one worker", "three workers", "pipe"])
def test_damage_is_raised_after_all_that_precedes_it_and_never_becomes_an_end(data, whole, source):
    reader, blocks = SOURCES[source](data[: len(data) // 2] + data[len(data) // 2 + 1 :]), []
    for action in reader.read, lambda: blocks.extend(reader), reader.read:
        with pytest.raises(zd.StreamError, match="damaged") as caught:
            action()
    intact = np.concatenate(blocks)
    assert f"(frame {len(intact)}," in str(caught.value)
    assert np.array_equal(intact, whole[: len(intact)])


@pytest.mark.parametrize("workers", [1, 3])
def test_an_interrupted_read_leaves_no_hole(data, whole, workers):
    class Interrupted(io.BytesIO):
        reads = 0

        def read1(self, size):
            self.reads += 1
            if self.reads == 5:
                raise KeyboardInterrupt
            return self.read(size)

    with zd.Reader(Interrupted(data), workers=workers) as reader:
        with pytest.raises(KeyboardInterrupt):
            reader.read()
        with pytest.raises(zd.StreamError, match="interrupted"):
            reader.read()
        reader.select(None, None)
        assert np.array_equal(reader.read(), whole)


def test_a_pipe_that_claims_to_seek_is_read_as_a_pipe():
    data = zd.encode(sound(999), RATE)
    with WindowsPipe(data) as pipe:
        assert np.array_equal(zd.read(pipe, start=9)[0], zd.decode(data)[0][9:])
    for verify in False, True:
        with WindowsPipe(data) as pipe:
            assert zd.info(pipe, verify=verify) == zd.info(io.BytesIO(data))
