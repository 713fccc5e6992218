"""Which sender is heard, and how one gives way to the next."""

import pickle
from functools import cache

import numpy as np
import pytest
from signals import as_dtype, snr, sound, tone
from simulator import encode, loudest, play

import zerodelay as zd
from zerodelay.bitstream import packets
from zerodelay.live.conference import Conference

RATE, CALL = 16000, 160
A, B = sound(600 * CALL), sound(600 * CALL, seed=1)
LONG = np.resize(A, (packets.POSITIONS + 400 * 2048, 1))


@cache
def long_calls():
    return encode(LONG, 2048, RATE, effort="fast")


def at(first, calls):
    """Arrivals in step with the pulls, from the one of this number."""
    return [((first + number) * CALL / RATE, each) for number, call in enumerate(calls) for each in call]


def hear(arrivals, calls, **options):
    return play(arrivals, CALL, calls * CALL / RATE, RATE, 1, **options)


def calls_of(samples, **options):
    return encode(samples, CALL, RATE, **options)


def follows(heard, first, calls):
    """The number of calls after which `heard` is, from its call `first` on, exactly these calls."""
    clean = hear(at(0, calls), len(calls)).samples
    wrong = np.flatnonzero((heard.samples[first * CALL :][: len(clean)] != clean).any(axis=1))
    return wrong[-1] // CALL + 1 if len(wrong) else 0


@pytest.mark.parametrize("ran", [3, 15, 100, 550])
@pytest.mark.parametrize("options", [{}, {"bits": 3}], ids=str)
@pytest.mark.parametrize("samples", [A, B], ids=["the same audio", "other audio"])
def test_a_new_sender_of_the_same_session_is_followed_by_its_next_restart_point(ran, options, samples):
    new = calls_of(samples[: 200 * CALL], session=7, **options)
    heard = hear(at(0, calls_of(A, session=7)[:ran]) + at(ran + 30, new), ran + 230)
    assert follows(heard, ran + 30, new) <= 1
    assert loudest(heard.samples, RATE) < 1.2 * max(loudest(A, RATE), loudest(B, RATE))


@pytest.mark.parametrize("age", [1, 2, 5, 12, 40, 150, 450])
@pytest.mark.parametrize("gap", [0, 50])
def test_a_sender_from_an_old_pickle_is_followed_and_never_loud(age, gap):
    encoder, old = zd.PacketEncoder(RATE, 1), []
    for number, chunk in enumerate(np.split(A[: 500 * CALL], 500)):
        if number == 500 - age:
            saved = pickle.dumps(encoder)
        old.append(encoder.encode(chunk))
    resumed = list(map(pickle.loads(saved).encode, np.split(B[: 100 * CALL], 100)))
    heard = hear(at(0, old) + at(500 + gap, resumed), 600 + gap).samples[(500 + gap) * CALL :]
    assert snr(B[30 * CALL : 100 * CALL], heard[30 * CALL :]) > 25
    assert loudest(heard, RATE) < 1.2 * max(loudest(A, RATE), loudest(B, RATE))


def test_a_sender_of_the_same_session_that_is_further_on_is_followed():
    heard = hear(at(0, calls_of(A, session=7)[:100]) + at(100, calls_of(B, session=7)[400:]), 300)
    assert snr(B[430 * CALL :], heard.samples[130 * CALL :]) > 25


@pytest.mark.parametrize("intruder", [{"session": 2}, {"session": 1}, {"session": 2, "rate": 8000}], ids=str)
@pytest.mark.parametrize("length", [1, 150])
def test_the_sender_that_plays_is_kept_while_it_is_alive(intruder, length):
    calls, other = calls_of(A, session=1)[:300], encode(B, CALL, **{"rate": RATE} | intruder)[:length]
    assert follows(hear(at(0, calls) + at(100, other), 300), 0, calls) == 0


def test_a_loss_does_not_hand_over_to_a_second_sender():
    calls = calls_of(A, session=1)[:300]
    lossy = [[] if 150 <= number < 160 else call for number, call in enumerate(calls)]
    assert np.array_equal(
        hear(at(0, lossy) + at(50, calls_of(B, session=2)), 300).samples, hear(at(0, lossy), 300).samples
    )


@pytest.mark.parametrize("between", [5, 100])
def test_a_then_b_then_a_again(between):
    first, second = calls_of(A, session=1), calls_of(B, session=2)[:between]
    heard = hear(at(0, first[:100]) + at(100, second) + at(100 + between, first[100:200]), 200 + between)
    assert follows(heard, 100, second) <= 1
    assert snr(A[101 * CALL : 200 * CALL], heard.samples[(101 + between) * CALL :]) > 25


def test_a_waiting_sender_is_heard_once_the_first_has_gone():
    second = calls_of(B, session=2)
    heard = hear(at(0, calls_of(A, session=1)[:500]) + at(20, second), 620)
    assert 480 < follows(heard, 20, second) <= 480 + 35


@pytest.mark.parametrize("lag", [0, 1, 3])
def test_parity_that_overtakes_data_counts_as_nothing(lag):
    arrivals = [
        (time + (lag + 0.1) * CALL / RATE * (each[0] & 7 < packets.PARITY), each)
        for time, each in at(0, calls_of(A))
    ]
    for counters in hear(arrivals, 660).counters[1:]:
        assert (counters.lost, counters.duplicates) == (0, 0)
    assert (counters.received, counters.repaired) == (600, 0)


@pytest.mark.parametrize("extra", [-40, -3, 0, 3, 300])
def test_an_outage_as_long_as_the_positions_ends_as_any_other(extra):
    length, calls = 2048, long_calls()
    back = 20 + packets.POSITIONS // length + extra
    arrivals = [
        (n * length / RATE, each) for n, call in enumerate(calls) for each in call if not 20 <= n < back
    ]
    heard = play(arrivals, length, (back + 12) * length / RATE, RATE, 1).samples[back * length :]
    assert snr(LONG[(back + 5) * length : (back + 12) * length], heard[5 * length :]) > 25
    assert loudest(heard, RATE) < 1.4 * loudest(A, RATE)


def test_a_pause_longer_than_half_the_positions_loses_nothing():
    calls = long_calls()
    arrivals = [((n + 700 * (n >= 20)) * 2048 / RATE, each) for n in range(30) for each in calls[n]]
    heard = play(arrivals, 2048, 730 * 2048 / RATE, RATE, 1).samples
    assert snr(LONG[20 * 2048 + 99 : 30 * 2048], heard[720 * 2048 + 99 :]) > 25


@pytest.mark.parametrize("key", [None, bytes(32)])
def test_a_conference_mixes_senders_of_any_rate_and_channels(key):
    conference = Conference(key, None, "float32")
    low, high = tone(48000, 300, 0.25, 48000), tone(16000, 1000, 0.125, 16000)
    stereo = encode(as_dtype(np.c_[low, 0 * low]), 480, 48000, key=key, session=1)
    mono, parts = encode(as_dtype(high)[:, None], 160, 16000, key=key, session=1), []
    for calls in zip(stereo, mono, strict=True):
        for address, call in enumerate(calls):
            assert all(conference.push(datagram, address) for datagram in call)
        parts.append(conference.pull(480, conference.config.samplerate, conference.config.channels))
    amplitudes = np.abs(np.fft.rfft(np.concatenate(parts)[-24000:], axis=0)) / 12000
    assert amplitudes[[150, 500]] == pytest.approx(np.array([[0.25, 0], [0.125, 0.125]]), abs=0.002)


@pytest.mark.parametrize("buffer", [0.03, 0.5])
def test_a_change_of_sender_keeps_a_fixed_buffer_and_loses_nothing(buffer):
    second = calls_of(B, session=2)
    heard = hear(at(0, calls_of(A, session=1)[:100]) + at(100, second), 760, buffer=buffer)
    assert follows(heard, 100 + round(100 * buffer), second) <= 1


def test_a_conference_takes_up_a_sender_after_a_long_pause():
    conference, calls, parts = Conference(None, None), calls_of(A), []
    for call in calls[:50] + [[]] * 400 + calls[50:100]:
        for datagram in call:
            conference.push(datagram, 0)
        parts.append(conference.pull(CALL, RATE, 1))
    assert snr(A[50 * CALL + 32 : 100 * CALL], np.concatenate(parts)[450 * CALL + 32 :]) > 25
