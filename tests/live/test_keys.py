"""Sealed datagrams."""

import copy
import os
import pickle

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from signals import snr, sound
from simulator import encode, play, transmit

import zerodelay as zd
from zerodelay.bitstream import sealing

RATE, KEY = 16000, bytes(range(32))
SPEECH = sound(2 * RATE)


def hear(calls, seconds=2, **options):
    return play(transmit(calls, 160, RATE, start=-0.01), 160, seconds, RATE, 1, **options)


def test_a_sealed_datagram_is_the_plain_one_as_the_format_says():
    plain, sealed = (encode(SPEECH, 160, RATE, session=5, key=key) for key in (None, KEY))
    opened = [[ChaCha20Poly1305(KEY).decrypt(each[:12], each[12:], None) for each in call] for call in sealed]
    assert opened == plain
    assert np.array_equal(hear(sealed, key=KEY).samples, hear(plain).samples)


def test_sealed_datagrams_keep_to_1200_bytes():
    samples = sound(2000, 64)
    datagrams = [each for call in encode(samples, 1000, key=KEY, bits=8) for each in call]
    assert 1150 < max(map(len, datagrams)) <= 1200
    assert (
        snr(samples, play([(0, each) for each in datagrams], 2000, 1 / 24, channels=64, key=KEY).samples) > 25
    )


@pytest.mark.parametrize(("sent", "expected"), [(KEY, bytes(32)), (None, KEY), (KEY, None)])
def test_another_key_or_none_plays_nothing(sent, expected):
    calls = encode(SPEECH, 160, RATE, key=sent)
    heard = hear(calls, 2.5, key=expected)
    assert not heard.samples.any()
    assert heard.counters[-1].rejected == sum(map(len, calls))


def test_forgeries_and_replays_are_counted_and_never_played():
    calls, random = encode(SPEECH, 160, RATE, key=KEY), np.random.default_rng(0)

    def forged(datagram):
        flipped = bytearray(datagram)
        flipped[random.integers(len(flipped))] ^= 1 << random.integers(8)
        return [bytes(flipped), datagram[: random.integers(len(datagram))]]

    attacked = [[copy for each in call for copy in (*forged(each), each, each)] for call in calls]
    heard = hear(attacked + calls, 4.5, key=KEY)
    assert np.array_equal(heard.samples, hear(calls, 4.5, key=KEY).samples)
    assert heard.counters[-1].rejected == 4 * sum(map(len, calls))


def test_a_late_joiner_joins_and_does_not_play_what_came_before():
    calls = encode(SPEECH, 160, RATE, key=KEY)
    heard = hear([[]] * 100 + calls[100:] + calls[:100], 3, key=KEY).samples
    assert snr(SPEECH[130 * 160 :], heard[130 * 160 : 2 * RATE]) > 25
    assert not heard[210 * 160 :].any()


def test_the_replay_window_is_that_of_a_set():
    sealer, opener, random = sealing.Sealer(KEY), sealing.Opener(KEY), np.random.default_rng(0)
    sealed, seen = [sealer.seal(b"a") for _ in range(30_000)], {0}
    assert opener.open(sealed[0])
    for step in range(3000):
        number = int(np.clip(step * 8 + random.choice([20, 5000]) * random.normal() // 10 * 3, 0, 29_999))
        fresh = number not in seen and max(seen) - number < sealing.REPLAY_WINDOW
        assert bool(opener.open(sealed[number])) == fresh
        seen |= {number} if fresh else set()
        opener = pickle.loads(pickle.dumps(opener)) if step == 1500 else opener


def nonces(encoder):
    return [each[:12] for each in encoder.encode(SPEECH[:4000])]


def test_no_nonce_repeats_after_a_restart_a_copy_or_a_pickle():
    encoder = zd.PacketEncoder(RATE, 1, key=KEY, session=1)
    used, saved = nonces(encoder), pickle.dumps(encoder)
    others = [copy.copy(encoder), copy.deepcopy(encoder), pickle.loads(saved), pickle.loads(saved)]
    encoder.reset()
    for each in encoder, *others, zd.PacketEncoder(RATE, 1, key=KEY, session=1):
        used += nonces(each)
    assert len(set(used)) == len(used)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_no_nonce_repeats_after_a_fork():
    encoder, (outlet, inlet) = zd.PacketEncoder(RATE, 1, key=KEY), os.pipe()
    nonces(encoder)
    if not (child := os.fork()):
        os.write(inlet, nonces(encoder)[0])
        os._exit(0)
    os.waitpid(child, 0)
    assert os.read(outlet, 12)[:8] != nonces(encoder)[0][:8]


def test_no_nonce_repeats_when_the_counter_runs_out(monkeypatch):
    monkeypatch.setattr(sealing, "COUNTERS", 3)
    used = nonces(zd.PacketEncoder(RATE, 1, key=KEY, restart_interval=0.01))
    assert len(set(used)) == len(used) > 3
    assert max(nonce[8] for nonce in used) == 2


@pytest.mark.parametrize("key", [b"", bytes(31), "x" * 32, 32])
@pytest.mark.parametrize("kind", [zd.PacketEncoder, zd.PacketDecoder])
def test_a_key_has_32_bytes(kind, key):
    with pytest.raises(zd.InputError, match="bytes"):
        kind(RATE, 1, key=key)
