"""The decoder written from docs/FORMAT.md agrees with the vectors and with the library."""

import struct
from contextlib import suppress
from zlib import crc32

import numpy as np
import pytest
import vectors
from reference import FormatError, decode_packets, decode_stream
from reference.audio.model import COUNTS, NUMBERS
from reference.audio.state import StateReader
from reference.configuration import Configuration
from reference.packets import PARITY, RESTART
from reference.variable import VariableDecoder
from reference.variable import model as variable_model
from signals import RATE, sound

import zerodelay as zd

EFFORTS = ["fast", "normal", "best"]
GOALS = [{"bitrate": 500000}, {"lossless": True, "subtype": "PCM_24"}, {"max_error": 1e-4}]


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
    """Keeps the first of each session."""
    firsts = {datagram[4:6]: datagram for datagram in reversed(datagrams) if kind_of(datagram) == RESTART}
    return [datagram for datagram in datagrams if kind_of(datagram) != RESTART or datagram in firsts.values()]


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


def on_a_grid(samples):
    """Lossless floats must be those of a PCM subtype."""
    return np.rint(samples * 2**23) / 2**23


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("goal", GOALS, ids=str)
def test_a_variable_rate_in_float64(effort, goal):
    samples = on_a_grid(with_a_silence(sound(1500, 2, "float64")))
    assert_agreement(zd.encode(samples, RATE, effort=effort, restart_interval=0.011, **goal))


def assert_agreement_without_restart_points(samples, **options):
    sender = zd.PacketEncoder(RATE, 2, "float64", **options)
    receiver = zd.PacketDecoder(RATE, 2, "float64")
    datagrams, expected = [], []
    for number, chunk in enumerate(np.split(samples, 18)):
        if number == 15:
            sender.reset()
        for datagram in sender.encode(chunk):
            datagrams.append(datagram)
            receiver.push(datagram)
        expected.append(receiver.pull(len(chunk)))
    assert_identical(decode_packets(without_later_restarts(datagrams)), np.concatenate(expected))


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("rate", [{"levels": 2}, {"levels": 16}, *GOALS], ids=str)
def test_rounding_its_own_state_in_float64(effort, rate):
    samples = on_a_grid(with_a_silence(sound(1800, 2, "float64")))
    assert_agreement_without_restart_points(samples, effort=effort, restart_interval=0.005, **rate)


def test_rounding_its_own_state_forgets_a_muted_channel():
    samples = sound(5400, 2, "float64")
    samples[400:3700, 1] = 0  # long enough to mute at a variable rate
    assert_agreement_without_restart_points(samples, restart_interval=0.02, max_error=1e-9)


# Streams that no encoder of ours writes, but that the page allows or forbids.


def configuration(model, mode=0, channels=1, M=16):
    """Of float64 samples at 100 Hz, after its length."""
    kind = mode << 6 | 3 << 4 | 6 << 1
    return bytes([8 + len(model), 1, kind, 100, channels, *varint(M), 7, 0]) + model


def chunk(kind, body, link=0):
    fields = b"\0ZDC" + kind + len(body).to_bytes(3, "little") + struct.pack("<I", link) + body
    return fields + struct.pack("<I", crc32(fields))


def last_checksum(data):
    return int.from_bytes(data[-4:], "little")


def with_chunk(data, kind, body):
    return data + chunk(kind, body, last_checksum(data))


def varint(number):
    """In two bytes, even if one would do."""
    return bytes([number % 128 + 128, number // 128])


def with_block(data, frames, packed):
    block = varint(frames) + packed
    return data + block + struct.pack("<I", crc32(block, last_checksum(data)))


def with_payload(data, frames, payload):
    return with_block(data, frames, varint(len(payload)) + payload)


def header(config):
    return chunk(b"H", config + bytes(2))


def closed(data, frames=0):
    return with_chunk(data, b"E", struct.pack("<QQ", frames, len(data) + 32))


def random_model(rng, ranges):
    values = np.array([(16 + b % 16) * 2.0 ** (b // 16 - 16) for b in range(256)])
    return bytes(
        rng.integers(low, min(high, low + 4) + 1)
        if name in variable_model.COUNTS
        else rng.choice(np.flatnonzero((low <= values) & (values <= high)))
        for name, (low, high) in ranges.items()
    )


def random_stream(rng, model, mode, frames):
    bits, channels = int(rng.choice([1, 2, 3, 4, 8])), int(rng.integers(1, 4))
    config = configuration(model, mode, channels, 2**bits)
    return closed(with_block(header(config), frames, rng.bytes(frames * channels * bits // 8)), frames)


@pytest.mark.parametrize("seed", range(8))
def test_random_symbols_under_a_random_audio_model(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, COUNTS | {"block": (8, 8)} | NUMBERS)
    assert_agreement(random_stream(rng, model, mode=0, frames=600))


def variable_configuration(model, goal=b"\1", kind=2 << 1, channels=1):
    """By default, of lossless int16 samples."""
    fields = bytes([2, kind, 100, channels]) + goal + b"\7\0" + model
    return bytes([len(fields)]) + fields


def random_variable_configuration(rng):
    error = 2 ** rng.uniform(*[(-100, 41), (-30, 8)][rng.integers(2)])
    goal = [struct.pack("<Bf", 0, 1000), b"\1", struct.pack("<Bd", 2, error)][rng.integers(3)]
    kind = rng.integers(4) << 4 | rng.integers(7) << 1
    return variable_configuration(random_model(rng, variable_model.RANGES), goal, kind, rng.integers(1, 4))


def random_state(rng, config):
    """As many random bytes as a state takes."""
    reader = StateReader(noise := rng.bytes(3000))
    VariableDecoder(Configuration(config[1:]), 0, b"").restart(reader)
    return noise[: len(noise) - len(reader.bits) // 8]


def random_payload(rng):
    """Bytes of 255 at the front make statements, and zeros among the raw bits make large numbers."""
    noise = np.frombuffer(rng.bytes(rng.choice([1, 5, 40, 32])), np.uint8).copy()
    noise[: rng.choice([0, 2, 2, 7])] = 255
    noise[rng.random(len(noise)) < rng.choice([0, 0, 0.3])] = 0
    return noise.tobytes()


def random_variable_stream(rng):
    config, position = random_variable_configuration(rng), 0
    data = header(config)
    for number in range(6):
        if number == 3:
            data = with_chunk(data, b"R", config + varint(position) + random_state(rng, config))
        frames = int(rng.integers(2, 70))
        data, position = with_payload(data, frames, random_payload(rng)), position + frames
    return closed(data, position)


@pytest.mark.parametrize("seed", range(8))
def test_random_payloads_and_states_under_random_variable_models(seed):
    rng, compared = np.random.default_rng(seed), 0
    while compared < 8:
        # After an overflow any finite samples will do, so there is nothing to compare.
        with np.errstate(over="raise", invalid="raise", divide="raise"), suppress(FloatingPointError):
            assert_agreement(random_variable_stream(rng))
            compared += 1


@pytest.mark.parametrize("seed", range(12))
def test_random_symbols_in_the_default_code(seed):
    model = struct.pack("<Bdd", 1, -0.3, 1000.7)
    assert_agreement(random_stream(np.random.default_rng(seed), model, mode=1, frames=8000))


PLAIN = configuration(b"\0", mode=1)
TEXTBOOK = configuration(struct.pack("<BHI", 2, 3, 8), mode=1, M=2)
OPENED = header(PLAIN)
MODEL = random_model(np.random.default_rng(0), variable_model.RANGES)
LOSSLESS = header(variable_configuration(MODEL))
BOUNDED = header(variable_configuration(MODEL, struct.pack("<Bd", 2, 2**41)))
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
    "format 3": closed(header(PLAIN[:1] + b"\3" + PLAIN[2:])),
    "a universal mode in format 2": closed(header(variable_configuration(MODEL, kind=1 << 6))),
    "a bitrate under 1": closed(header(variable_configuration(MODEL, struct.pack("<Bf", 0, 0.5)))),
    "an error that is no number": closed(
        header(variable_configuration(MODEL, struct.pack("<Bd", 2, np.nan)))
    ),
    "a variable model that is too long": closed(header(variable_configuration(MODEL + b"\0"))),
    "an empty payload": closed(with_payload(LOSSLESS, 1, b""), 1),
    "a payload that is too long": closed(with_payload(LOSSLESS, 1, bytes(33)), 1),
    "a variable state with a byte left over": closed(
        with_chunk(LOSSLESS, b"R", variable_configuration(MODEL) + b"\0\x80\0")
    ),
    "a long samples' checksum": closed(with_chunk(LOSSLESS, b"C", bytes(5))),
    "a samples' checksum of 1 in format 1": closed(with_chunk(OPENED, b"C", b"\1\0\0\0")),
}


def test_the_forbidden_streams_start_from_allowed_ones():
    assert_agreement(closed(with_chunk(OPENED, b"R", PLAIN + b"\0")) + closed(OPENED))
    assert_agreement(closed(with_block(header(TEXTBOOK), 8, b"\xf1"), 8))
    assert_agreement(closed(with_payload(with_payload(LOSSLESS, 1, bytes(32)), 1024, b"\0"), 1025))
    assert_agreement(closed(with_chunk(LOSSLESS, b"R", variable_configuration(MODEL) + b"\0\x80")))


def test_a_floor_above_the_ceiling():
    rng, config = (
        np.random.default_rng(1),
        variable_configuration(MODEL, struct.pack("<Bd", 2, 2**30), channels=3),
    )
    data = with_chunk(header(config), b"R", config + b"\0" + random_state(rng, config))
    assert_agreement(closed(with_payload(data, 60, rng.bytes(40)), 60))


def test_only_lossless_frames_count_toward_the_samples_checksum():
    for data in with_block(OPENED, 2, b"\x9e"), with_payload(BOUNDED, 2, b"\0"):
        assert_agreement(closed(with_chunk(data, b"C", bytes(4)), 2))


def test_bytes_after_the_tags_are_ignored():
    assert_agreement(closed(with_block(chunk(b"H", PLAIN + bytes(5)), 2, b"\x9e"), 2))


@pytest.mark.parametrize("name", FORBIDDEN)
def test_both_decoders_refuse(name):
    with pytest.raises(FormatError):
        decode_stream(FORBIDDEN[name])
    with pytest.raises(zd.StreamError):
        zd.decode(FORBIDDEN[name])
