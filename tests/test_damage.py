"""Damage never passes as whole, salvage keeps the timing, and seeking and joining give the same samples."""

import io
from pipes import Pipe

import numpy as np
import pytest
from signals import sound

import zerodelay as zd
from zerodelay.bitstream.container import StreamWriter
from zerodelay.bitstream.parser import Parser

RATE, CALL, INTERVAL = 8000, 100, 400


@pytest.fixture(scope="module", params=["audio", "tracking"])
def pieces(request):
    """The header, 20 calls of which every fourth begins with a restart point, and the closing chunk."""
    encoder = zd.Encoder(RATE, 2, mode=request.param, restart_interval=INTERVAL / RATE)
    return [encoder.encode(b""), *map(encoder.encode, np.split(sound(20 * CALL, 2), 20)), encoder.close()]


def salvage(data):
    with zd.Reader(io.BytesIO(data), salvage=True) as reader:
        return reader.read(), [gap[:2] for gap in reader.gaps]


def test_every_cut_and_every_flipped_byte_is_noticed():
    data = zd.encode(sound(60), RATE, effort="fast", restart_interval=0.004)
    for at in range(len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]:
            with pytest.raises(zd.StreamError):
                zd.decode(damaged)


def test_a_missing_repeated_or_swapped_call_is_noticed_and_placed(pieces):
    for at in range(1, 20):
        before, one, other, after = pieces[:at], pieces[at], pieces[at + 1], pieces[at + 2 :]
        for middle, calls in ([other], at - 1), ([one, one, other], at), ([other, one], at - 1):
            with pytest.raises(zd.StreamError, match=rf"at byte \d+ \(frame {calls * CALL},"):
                zd.decode(b"".join([*before, *middle, *after]))


def test_a_decoder_that_failed_stays_failed(pieces):
    decoder = zd.Decoder()
    for data in pieces[0] + pieces[2], b"".join(pieces[5:]):
        with pytest.raises(zd.StreamError, match="frame 0"):
            decoder.decode(data)


@pytest.mark.parametrize(
    "spoil", [lambda piece: b"", lambda piece: piece[:-9] + bytes(9), lambda _: b"\xff" * 50]
)
@pytest.mark.parametrize("call", [0, 4, 6, 7, 19])
def test_salvage_is_silent_up_to_the_next_restart_point_and_exact_elsewhere(pieces, spoil, call):
    expected = zd.decode(b"".join(pieces))[0]
    start, stop = call * CALL, (call * CALL // INTERVAL + 1) * INTERVAL
    expected[start:stop] = 0
    decoded, gaps = salvage(b"".join([*pieces[: call + 1], spoil(pieces[call + 1]), *pieces[call + 2 :]]))
    assert gaps == [(start, stop)]
    assert np.array_equal(decoded, expected)


def test_salvage_loses_nothing_to_a_repeat_or_a_cut_and_survives_a_lost_header(pieces):
    whole = zd.decode(b"".join(pieces))[0]
    for data, frames, gaps in (
        (b"".join([*pieces[:3], *pieces[2:]]), slice(None), [(200, 200)]),
        (b"".join(pieces[:8])[:-1], slice(600), [(600, 600)]),
        (b"".join(pieces[:8]), slice(700), [(700, 700)]),
    ):
        decoded, found = salvage(data)
        assert found == gaps
        assert np.array_equal(decoded, whole[frames])
    with pytest.warns(zd.GapWarning, match="frames 0 to 400"):
        assert np.array_equal(zd.decode(b"".join(pieces)[9:], salvage=True)[0][400:], whole[400:])


def test_forged_gaps_share_one_allowance_of_silence(pieces):
    writer, config = StreamWriter(), next(Parser().feed(pieces[0])).config
    data = writer.header(config, {})
    data += b"".join(writer.restart(config, number << 40, b"") for number in range(1, 50))
    data += writer.closing(2**59)
    decoded, gaps = salvage(data)
    assert len(gaps) == 50
    assert 2**23 <= decoded.size <= 2**23 + 8 * len(data)


def test_salvage_shortens_a_long_gap_and_keeps_all_that_is_intact():
    data = zd.encode(np.tile(sound(44100, 2), (300, 1)), 44100, effort="fast")
    whole, cut = zd.decode(data)[0], data[:100_000] + data[6_100_000:]
    before, after = zd.Decoder().decode(data[:100_000]), zd.decode(data[6_100_000:], join=True)[0]
    assert len(after) > 160 * 44100
    missing = len(whole) - len(before) - len(after)
    with pytest.warns(zd.GapWarning, match=f"gap of {missing} frames is shortened") as caught:
        decoded = zd.decode(cut, salvage=True)[0]
    (gap,) = (warning.message.args[0] for warning in caught)
    assert caught[0].filename == __file__
    assert np.array_equal(decoded[: gap.start], before)
    assert not decoded[gap.start : gap.stop].any()
    assert np.array_equal(decoded[gap.stop :], whole[-len(after) :])


def test_a_listener_joins_at_the_next_restart_point(pieces):
    data, whole = b"".join(pieces), zd.decode(b"".join(pieces))[0]
    restarts = {len(b"".join(pieces[: call + 1])): call * CALL for call in range(4, 20, 4)} | {0: 0}
    for cut in range(0, max(restarts), 53):
        decoder = zd.Decoder(join=True)
        decoded = np.concatenate([decoder.decode(data[cut:]), decoder.close()])
        assert np.array_equal(decoded, whole[restarts[min(at for at in restarts if at >= cut)] :])


@pytest.mark.parametrize("action", ["restart", "reset"])
def test_the_sender_can_force_a_place_to_join(action):
    encoder, samples = zd.Encoder(RATE, 1), sound(999)
    early = encoder.encode(samples[:333])
    getattr(encoder, action)()
    late = encoder.encode(samples[333:]) + encoder.close()
    assert np.array_equal(zd.decode(late, join=True)[0], zd.decode(early + late)[0][333:])


class Counting(io.BytesIO):
    bytes_read = 0

    def read(self, size):
        self.bytes_read += len(data := super().read(size))
        return data

    read1 = read


def test_seeking_in_joined_streams_gives_the_slice_and_reads_little():
    parts = [
        zd.encode(sound(n, 2, seed=n), RATE, effort="fast", restart_interval=0.5)
        for n in (3_000_000, 0, 9000)
    ]
    data = b"".join(parts)
    whole = np.concatenate([zd.decode(part, workers=1)[0] for part in parts])
    assert np.array_equal(zd.decode(data, workers=3)[0], whole)
    assert zd.info(io.BytesIO(data)).frames == zd.info(Pipe(data)).frames == len(whole)
    places = [
        (0, 1),
        (3999, 4001),
        (1_234_567, 1_240_000),
        (2_999_999, 3_000_002),
        (-5, None),
        (9, 3),
        (10**9, None),
    ]
    for start, stop in places:
        file = Counting(data)
        assert np.array_equal(zd.read(file, start=start, stop=stop)[0], whole[start:stop])
        assert file.bytes_read < len(data) / 3
        if start >= 0:
            assert np.array_equal(zd.read(Pipe(data), start=start, stop=stop)[0], whole[start:stop])


def test_threads_agree_on_a_stream_without_restart_points():
    data = zd.encode(sound(2_500_000), RATE, effort="fast", restart_interval=1e6)
    whole = zd.Decoder().decode(data)
    assert np.array_equal(zd.decode(data, workers=4)[0], whole)
    assert np.array_equal(zd.decode(data, start=2_200_000)[0], whole[2_200_000:])


def test_joined_streams_must_agree_but_may_differ_in_precision():
    coarse, fine = zd.encode(sound(99), RATE), zd.encode(sound(99, dtype="int32"), RATE)
    expected = np.concatenate([zd.decode(part, dtype="int32")[0] for part in (coarse, fine)])
    assert np.array_equal(zd.decode(coarse + fine)[0], expected)
    for other in zd.encode(sound(9), 16000), zd.encode(sound(9, 2), RATE):
        with pytest.raises(zd.StreamError, match="joined streams change"):
            zd.decode(coarse + other)
