"""What a release wrote must decode the same for ever."""

from contextlib import nullcontext

import numpy as np
import pytest
from floating_point import needs_flushing, subnormals_flushed
from vectors import BROKEN, CHUNKS, FOLDER, INDEX, PACKETS, STREAMS, data_of, datagrams_of, output_of

import zerodelay as zd
from zerodelay.stream.arrays import ArrayCoder

either_way = pytest.mark.parametrize(
    "arithmetic", [nullcontext, pytest.param(subnormals_flushed, marks=needs_flushing)]
)


@either_way
@pytest.mark.parametrize("name", STREAMS)
def test_streams(name, arithmetic):
    with arithmetic():
        decoded, _ = zd.decode(data_of(name), workers=1)
    np.testing.assert_array_equal(decoded, output_of(name), strict=True)


@either_way
@pytest.mark.parametrize("name", PACKETS)
def test_packets(name, arithmetic):
    expected = output_of(name)
    with arithmetic():
        decoder = zd.PacketDecoder(16000, expected.shape[1])
        for datagram in datagrams_of(name):
            decoder.push(datagram)
        np.testing.assert_array_equal(decoder.pull(len(expected)), expected, strict=True)


@pytest.mark.parametrize("name", CHUNKS)
def test_chunks_of_arrays(name):
    expected, coder = output_of(name), ArrayCoder.of(INDEX[name]["options"])
    np.testing.assert_array_equal(
        coder.decode(data_of(name), expected.shape, expected.dtype), expected, strict=True
    )


@pytest.mark.parametrize("name", BROKEN)
def test_broken_streams(name):
    with pytest.raises(zd.StreamError, match=INDEX[name]["error"]):
        zd.decode(data_of(name))


def test_the_index_lists_every_vector_in_under_2_mb():
    files = [path for path in FOLDER.rglob("*") if path.suffix in (".zdc", ".packets", ".chunk", ".npz")]
    assert {path.relative_to(FOLDER).as_posix() for path in files if path.suffix != ".npz"} == set(INDEX)
    assert sum(path.stat().st_size for path in files) < 2e6
