"""Changing the rate in mid-stream."""

import io

import numpy as np
import pytest
from reference import decode_packets, decode_stream
from signals import as_dtype, snr, sound, tone
from simulator import largest_step, play, transmit

import zerodelay as zd

RATE, CALL = 16000, 160
CHANGES = {30: {"bits": 2}, 60: {"bits": 8}, 61: {"levels": 5}, 90: {"bits": 6}}


def changing(encoder, samples, changes=CHANGES):
    for number, chunk in enumerate(np.split(samples, len(samples) // CALL)):
        if number in changes:
            encoder.change(**changes[number])
        yield encoder.encode(chunk)


@pytest.mark.parametrize("mode", ["audio", "universal", "tracking"])
def test_a_byte_stream_changes_with_the_next_samples(mode):
    samples, encoder = sound(120 * CALL, 2), zd.Encoder(RATE, 2, mode=mode, measure=True)
    pieces, decoder = list(changing(encoder, samples)), zd.Decoder()
    decoded = [decoder.decode(piece) for piece in pieces]
    assert {len(part) for part in decoded} == {CALL}
    assert [len(pieces[number]) - 6 for number in (29, 31, 91)] == [160, 80, 240]
    assert snr(samples, np.concatenate(decoded)) == pytest.approx(encoder.snr)
    assert encoder.levels == 64
    data = b"".join([*pieces, encoder.close()])
    assert np.array_equal(zd.decode(data, start=9700)[0], np.concatenate(decoded)[9700:])
    assert zd.info(io.BytesIO(data), verify=True).frames == len(samples)
    assert np.array_equal(decode_stream(data)[0], np.concatenate(decoded))


def test_the_new_rate_is_as_good_at_once_as_it_would_have_been():
    samples = sound(120 * CALL)
    changed = b"".join(changing(zd.Encoder(RATE, 1), samples, {90: {"bits": 6}}))
    after = slice(90 * CALL, 93 * CALL)
    usual = snr(samples[after], zd.decode(zd.encode(samples, RATE, bits=6))[0][after])
    assert snr(samples[after], zd.Decoder().decode(changed)[after]) > usual - 1.5


@pytest.mark.parametrize("key", [None, bytes(32)])
@pytest.mark.parametrize("buffer", [None, 0.05])
def test_packets_change_with_no_gap_no_click_and_nothing_dropped(key, buffer):
    samples = as_dtype(tone(120 * CALL, 220, 0.25, RATE))[:, None]
    encoder = zd.PacketEncoder(RATE, 1, key=key, measure=True)
    calls = list(changing(encoder, samples))
    heard = play(
        transmit(calls, CALL, RATE, start=-0.01), CALL, 1.2 + (buffer or 0), RATE, 1, buffer=buffer, key=key
    )
    assert snr(samples, heard.samples[-len(samples) :]) == pytest.approx(encoder.snr)
    assert largest_step(heard.samples[10 * CALL :]) < 1.1 * largest_step(samples)
    if not key:
        datagrams = [each for call in calls for each in call]
        assert np.array_equal(decode_packets(datagrams), heard.samples[-len(samples) :])


@pytest.mark.parametrize("lost", [[30], [29, 30], [30, 31], [59, 60, 61, 62]])
def test_a_lost_change_is_concealed_and_ends_by_the_next_restart_point(lost):
    samples = sound(120 * CALL)
    calls = list(changing(zd.PacketEncoder(RATE, 1), samples))
    clean, heard = (
        play(transmit(each, CALL, RATE, start=-0.01), CALL, 1.2, RATE, 1).samples
        for each in (calls, [[] if number in lost else call for number, call in enumerate(calls)])
    )
    assert np.array_equal(heard[(lost[-1] + 20) * CALL :], clean[(lost[-1] + 20) * CALL :])
    assert np.abs(heard).max() <= np.abs(clean).max()


@pytest.mark.parametrize("kind", [zd.Encoder, zd.PacketEncoder])
@pytest.mark.parametrize(
    "options", [{}, {"bits": 9}, {"levels": 1}, {"bits": 3, "levels": 8}, {"seed": 1}], ids=str
)
def test_a_bad_change_leaves_the_encoder_as_it_was(kind, options):
    encoder = kind(RATE, 1)
    with pytest.raises(zd.InputError):
        encoder.change(**options)
    assert encoder.levels == 16
