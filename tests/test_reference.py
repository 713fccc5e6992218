"""The decoder written from docs/FORMAT.md agrees with the vectors and with the library."""

import struct
from zlib import crc32

import numpy as np
import pytest
import vectors
from reference import FormatError, decode_packets, decode_stream
from reference.audio.model import COUNTS, NUMBERS
from reference.packets import PARITY, RESTART
from signals import RATE, sound

import zerodelay as zd

EFFORTS = ["fast", "normal", "best"]


def assert_identical(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert actual.tobytes() == expected.tobytes()  # the signs of zeros too


def assert_agreement(data):
    samples, rate, _ = decode_stream(data)
    expected, expected_rate = zd.decode(data)
    assert_identical(samples, expected)
    assert rate == expected_rate


def kind_of(datagram):
    return datagram[0] % 8


def without_later_restarts(datagrams):
    return datagrams[:1] + [datagram for datagram in datagrams[1:] if kind_of(datagram) != RESTART]


@pytest.mark.parametrize("name", vectors.STREAMS)
def test_stream_vectors(name):
    assert_identical(decode_stream(vectors.data_of(name))[0], vectors.output_of(name))


def test_the_walk_through_has_its_rate_and_tag():
    assert decode_stream(vectors.data_of("walk-through.zdc"))[1:] == (8000, {"title": "A"})


@pytest.mark.parametrize("name", vectors.BROKEN)
def test_broken_vectors(name):
    with pytest.raises(FormatError):
        decode_stream(vectors.data_of(name))


@pytest.mark.parametrize("name", vectors.PACKETS)
@pytest.mark.parametrize("network", [list, without_later_restarts])
def test_packet_vectors(name, network):
    assert_identical(decode_packets(network(vectors.datagrams_of(name))), vectors.output_of(name))


@pytest.mark.parametrize("name", vectors.PACKETS)
@pytest.mark.parametrize("place", [0, 3])
def test_parity_rebuilds_one_packet_of_each_four(name, place):
    datagrams = without_later_restarts(vectors.datagrams_of(name))
    lost = [datagram for datagram in datagrams if kind_of(datagram) < PARITY][place::4]
    assert lost
    received = [datagram for datagram in datagrams if datagram not in lost]
    assert_identical(decode_packets(received), vectors.output_of(name))


@pytest.mark.parametrize("effort", EFFORTS)
def test_draws_at_block_boundaries(effort):
    samples = sound(2**14 + 500, dtype="float64", seed=1)  # no effort has a longer block
    assert_agreement(zd.encode(samples, RATE, effort=effort, seed=5, restart_interval=10))


def test_joined_streams_of_two_dtypes():
    assert_agreement(zd.encode(sound(200), RATE) + zd.encode(sound(200, dtype="float64"), RATE))


def test_a_new_session_and_a_damaged_datagram():
    name = "packets-tracking.packets"
    first = vectors.datagrams_of(name)
    first[2] = first[2][:9] + bytes([first[2][9] ^ 1]) + first[2][10:]
    samples = sound(300)
    second = zd.PacketEncoder(16000, 1, session=int.from_bytes(first[0][4:6], "little") ^ 1).encode(samples)
    receiver = zd.PacketDecoder(16000, 1)
    for datagram in second:
        receiver.push(datagram)
    expected = np.concatenate([vectors.output_of(name), receiver.pull(300)])
    assert_identical(decode_packets(first + second), expected)


def with_a_silence(samples):
    samples[700:1100, 0] = samples[900:1300, 1] = 0
    return samples


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("levels", [2, 7, 16, 200])
def test_muting_and_restarts_in_float64(effort, levels):
    samples = with_a_silence(sound(1800, 2, "float64", seed=levels))
    assert_agreement(zd.encode(samples, RATE, effort=effort, levels=levels, restart_interval=0.011))


@pytest.mark.parametrize("mode", ["universal", "tracking"])
@pytest.mark.parametrize("levels", [2, 3, 6, 16, 64])
def test_universal_modes_in_float64(mode, levels):
    samples = with_a_silence(sound(8000, 2, "float64", seed=levels))
    assert_agreement(zd.encode(samples, RATE, mode=mode, levels=levels, restart_interval=0.004))


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("levels", [2, 16])
def test_rounding_its_own_state_in_float64(effort, levels):
    sender = zd.PacketEncoder(RATE, 2, "float64", effort=effort, levels=levels, restart_interval=0.005)
    receiver = zd.PacketDecoder(RATE, 2, "float64")
    datagrams, expected = [], []
    for number, chunk in enumerate(np.split(with_a_silence(sound(1800, 2, "float64")), 18)):
        if number == 15:
            sender.reset()
        for datagram in sender.encode(chunk):
            datagrams.append(datagram)
            receiver.push(datagram)
        expected.append(receiver.pull(len(chunk)))
    assert_identical(decode_packets(without_later_restarts(datagrams)), np.concatenate(expected))


# Streams that no encoder of ours writes, but that the page allows or forbids.


def configuration(model, mode=0, channels=1, M=16):
    """Of float64 samples at 100 Hz, after its length."""
    kind = mode << 6 | 3 << 4 | 6 << 1
    return bytes([8 + len(model), 1, kind, 100, channels, M % 128 + 128, M // 128, 7, 0]) + model


def chunk(kind, body, link=0):
    fields = b"\0ZDC" + kind + len(body).to_bytes(3, "little") + struct.pack("<I", link) + body
    return fields + struct.pack("<I", crc32(fields))


def last_checksum(data):
    return int.from_bytes(data[-4:], "little")


def with_chunk(data, kind, body):
    return data + chunk(kind, body, last_checksum(data))


def with_block(data, frames, packed):
    block = bytes([frames % 128 + 128, frames // 128]) + packed
    return data + block + struct.pack("<I", crc32(block, last_checksum(data)))


def header(config):
    return chunk(b"H", config + bytes(2))


def closed(data, frames=0):
    return with_chunk(data, b"E", struct.pack("<QQ", frames, len(data) + 32))


def random_audio_model(rng):
    counts = {name: rng.integers(low, min(high, low + 4) + 1) for name, (low, high) in COUNTS.items()}
    values = np.array([(16 + b % 16) * 2.0 ** (b // 16 - 16) for b in range(256)])
    numbers = [
        rng.choice(np.flatnonzero((low <= values) & (values <= high))) for low, high in NUMBERS.values()
    ]
    return bytes([*(counts | {"block": 8}).values(), *numbers])


def random_stream(rng, model, mode, frames):
    bits, channels = int(rng.choice([1, 2, 3, 4, 8])), int(rng.integers(1, 4))
    config = configuration(model, mode, channels, 2**bits)
    return closed(with_block(header(config), frames, rng.bytes(frames * channels * bits // 8)), frames)


@pytest.mark.parametrize("seed", range(8))
def test_random_symbols_under_a_random_audio_model(seed):
    rng = np.random.default_rng(seed)
    assert_agreement(random_stream(rng, random_audio_model(rng), mode=0, frames=600))


@pytest.mark.parametrize("seed", range(12))
def test_random_symbols_in_the_default_code(seed):
    model = struct.pack("<Bdd", 1, -0.3, 1000.7)
    assert_agreement(random_stream(np.random.default_rng(seed), model, mode=1, frames=8000))


PLAIN = configuration(b"\0", mode=1)
TEXTBOOK = configuration(struct.pack("<BHI", 2, 3, 8), mode=1, M=2)
OPENED = header(PLAIN)
FORBIDDEN = {
    "no bytes": b"",
    "a second header": closed(OPENED + OPENED),
    "a restart at another position": closed(with_chunk(OPENED, b"R", PLAIN + b"\1")),
    "a restart with more channels": closed(with_chunk(OPENED, b"R", configuration(b"\0", 1, 2) + b"\0")),
    "a joined stream with more channels": closed(OPENED) + closed(header(configuration(b"\0", 1, 2))),
    "a reserved chunk after the closing": with_chunk(closed(OPENED), b"x", b""),
    "a reserved chunk with a wrong link": closed(OPENED + chunk(b"x", b"")),
    "a long closing chunk": with_chunk(OPENED, b"E", bytes(17)),
    "a block of no frames": closed(with_block(OPENED, 0, b"")),
    "a model that is too long": closed(header(configuration(b"\0\0", mode=1))),
    "an empty range": closed(header(configuration(struct.pack("<Bdd", 1, 1, 1), mode=1))),
    "a rank out of range": closed(with_block(header(TEXTBOOK), 8, b"\xff"), 8),
    "a tag that is not UTF-8": closed(chunk(b"H", PLAIN + b"\1\0" + b"\1\0\0\xff" * 2)),
}


def test_the_forbidden_streams_start_from_allowed_ones():
    assert_agreement(closed(with_chunk(OPENED, b"R", PLAIN + b"\0")) + closed(OPENED))
    assert_agreement(closed(with_block(header(TEXTBOOK), 8, b"\xf1"), 8))


def test_bytes_after_the_tags_are_ignored():
    assert_agreement(closed(with_block(chunk(b"H", PLAIN + bytes(5)), 2, b"\x9e"), 2))


@pytest.mark.parametrize("name", FORBIDDEN)
def test_both_decoders_refuse(name):
    with pytest.raises(FormatError):
        decode_stream(FORBIDDEN[name])
    with pytest.raises(zd.StreamError):
        zd.decode(FORBIDDEN[name])
