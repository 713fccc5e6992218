"""The variable rate in datagrams."""

import pickle
from itertools import permutations

import numpy as np
import pytest
from scipy.signal import welch
from signals import as_dtype, hostile, snr, sound, worst_burst

import zerodelay as zd
from zerodelay.bitstream import packets

RATE, CALL, KEY = 16000, 160, bytes(32)
SPEECH = sound(200 * CALL)
GOALS = [{"bitrate": 80_000}, {"lossless": True}, {"max_error": 3}]
every_goal = pytest.mark.parametrize("goal", GOALS, ids=str)


def send(samples=SPEECH, length=CALL, rate=RATE, **options):
    encoder = zd.PacketEncoder(rate, samples.shape[1], samples.dtype, **options)
    return [encoder.encode(samples[start : start + length]) for start in range(0, len(samples), length)]


def receive(calls, length=CALL, decoder=None):
    decoder, parts = decoder or zd.PacketDecoder(RATE, 1), []
    for datagrams in calls:
        for datagram in datagrams:
            decoder.push(datagram)
        parts.append(decoder.pull(length))
    return np.concatenate(parts)


def sizes(calls):
    return np.array([sum(map(len, call)) for call in calls])


def without_data(calls, *lost):
    return [
        [d for d in call if at not in lost or d[0] & 7 >= packets.PARITY] for at, call in enumerate(calls)
    ]


def bands(samples):
    """Levels in dB, which is closer than SNR to what is heard."""
    return 10 * np.log10(welch(samples[:, 0].astype(float), nperseg=32)[1][1:-1] + 1e-9)


def call(number, count=1):
    return slice(number * CALL, (number + count) * CALL)


@every_goal
@pytest.mark.parametrize("key", [None, KEY], ids=["plain", "sealed"])
def test_calls_of_any_length_are_heard_at_once(goal, key):
    encoder = zd.PacketEncoder(RATE, 1, key=key, measure=True, **goal)
    decoder, lengths = zd.PacketDecoder(RATE, 1, key=key), [*packets.USUAL_FRAMES[1:], 1, 127, 129, 3000] * 4
    chunks = np.split(SPEECH, np.cumsum(lengths))[:-1]
    heard = np.concatenate([receive([encoder.encode(chunk)], len(chunk), decoder) for chunk in chunks])
    assert min(snr(SPEECH[: len(heard)], heard), 200) == pytest.approx(min(encoder.snr, 200))
    assert decoder.counters.concealed_frames == 0
    if "bitrate" not in goal:
        assert np.abs(heard - SPEECH[: len(heard)]).max() <= goal.get("max_error", 0)


@every_goal
def test_later_input_never_changes_earlier_output(goal):
    other = SPEECH.copy()
    other[5003:] = 30_000
    assert np.array_equal(receive(send(other, **goal))[:5003], receive(send(**goal))[:5003])


@pytest.mark.parametrize(
    "options",
    [{}, {"parity": 0}, {"parity": 2}, {"key": KEY}, {"restart_interval": 0.25}, {"effort": "best"}],
    ids=lambda options: ",".join(options),
)
@pytest.mark.parametrize(
    ("rate", "channels", "length", "bits"),
    [(8000, 1, 160, 4), (8000, 1, 480, 2), (48_000, 2, 128, 3), (16_000, 6, 77, 4), (16_000, 2, 4000, 5)],
)
def test_the_bitrate_counts_every_byte_of_every_datagram(rate, channels, length, bits, options):
    samples = sound(3 * rate, channels)
    calls = send(samples, length, rate, bitrate=bits * rate * channels, **options)
    assert 0.93 < 8 * sizes(calls).sum() / (bits * samples.size) <= 1.02


@pytest.mark.parametrize(("rate", "length", "bits"), [(8000, 160, 2), (8000, 160, 8), (48_000, 480, 3)])
@pytest.mark.parametrize("kind", hostile(1, 1))
def test_no_input_bursts_or_passes_the_bitrate(kind, rate, length, bits):
    calls = send(as_dtype(hostile(3, rate)[kind])[:, None], length, rate, bitrate=bits * rate)
    assert 8 * sizes(calls).sum() <= 1.02 * 3 * bits * rate
    shares = sizes([[d for d in each if d[0] & 7 != packets.RESTART] for each in calls]) / (bits * length / 8)
    assert worst_burst(shares, rate // 10 // length) <= 2
    assert worst_burst(shares, rate // length) <= 1.15


@pytest.mark.parametrize("key", [None, KEY], ids=["plain", "sealed"])
@pytest.mark.parametrize(
    "goal", [{"max_error": 1e-30}, {"bitrate": 1e9}, {"lossless": True, "subtype": "PCM_32"}], ids=str
)
def test_64_channels_of_float64_noise_fit_in_datagrams(goal, key):
    random = np.random.default_rng(0)
    samples = np.rint(random.uniform(-1, 1, (40, 64)) * 2.0 ** random.integers(0, 71, (40, 64))) / 2**31
    calls = send(samples, 20, key=key, **goal)
    assert max(len(datagram) for each in calls for datagram in each) <= 1200
    heard = receive(calls, 20, zd.PacketDecoder(RATE, 64, "float64", key=key))
    assert snr(samples, heard) > 100 if "bitrate" in goal else np.array_equal(heard, samples)


@every_goal
def test_a_long_call_of_silence_and_noise_is_cut_to_fit(goal):
    samples = as_dtype(hostile(2, RATE)["silence, then noise"])[:, None]
    encoder = zd.PacketEncoder(RATE, 1, measure=True, **goal)
    datagrams = encoder.encode(samples)
    assert max(map(len, datagrams)) <= 1200
    heard = receive([datagrams], len(samples), zd.PacketDecoder(RATE, 1, buffer=0))
    assert min(snr(samples, heard), 200) == pytest.approx(min(encoder.snr, 200))


@pytest.mark.parametrize(("length", "options"), [(1, {}), (16, {}), (64, {"key": KEY})])
def test_packets_too_short_for_the_bitrate_are_soon_an_error(length, options):
    with pytest.raises(zd.InputError, match=f"{length}-frame packets.*more frames"):
        send(SPEECH[: RATE // 2], length, bitrate=2 * RATE, **options)


@pytest.mark.parametrize("length", [24, 32, 40, 48, 56, 64, 80])
def test_short_packets_keep_to_the_bitrate_or_say_that_they_cannot(length):
    samples = sound(3 * RATE)
    try:
        calls = send(samples, length, bitrate=2 * RATE)
    except zd.InputError:
        assert length < 80
    else:
        assert 8 * sizes(calls).sum() <= 1.02 * 2 * samples.size
        assert snr(samples, receive(calls, length)[: len(samples)]) > 3


def test_longer_packets_go_on_after_that_error():
    encoder, decoder = zd.PacketEncoder(RATE, 1, bitrate=3 * RATE), zd.PacketDecoder(RATE, 1)
    with pytest.raises(zd.InputError):
        for chunk in np.split(SPEECH, 4000):
            receive([encoder.encode(chunk)], 8, decoder)
    heard = receive(map(encoder.encode, np.split(SPEECH, 200)), CALL, decoder)
    assert snr(SPEECH[RATE:], heard[RATE:]) > 15


@every_goal
def test_silence_takes_little_more_than_the_headers(goal):
    calls = send(np.zeros_like(SPEECH), parity=0, restart_interval=0.5, **goal)
    assert sizes(calls).mean() < 10
    assert not receive(calls).any()


def test_a_source_that_needs_less_is_exact_and_takes_less():
    calls = send(bitrate=20 * RATE)
    assert np.array_equal(receive(calls), SPEECH)
    assert sizes(calls).sum() < 1.03 * sizes(send(lossless=True)).sum()


@every_goal
@pytest.mark.parametrize("key", [None, KEY], ids=["plain", "sealed"])
def test_parity_repairs_any_one_packet_of_a_group_exactly(goal, key):
    samples = SPEECH.copy()
    samples[call(60, 12)] = 0  # Payloads of very different sizes share a group.
    calls = send(samples, parity=4, key=key, session=1, **goal)
    clean, lost = receive(calls, decoder=zd.PacketDecoder(RATE, 1, key=key)), range(40, 110, 5)
    damaged = [list(each) for each in calls]
    for number in lost:
        del damaged[number][-2 if number % 4 == 3 else -1]
    decoder = zd.PacketDecoder(RATE, 1, buffer=0.04, key=key)
    assert np.array_equal(receive(damaged, decoder=decoder)[4 * CALL :], clean[: -4 * CALL])
    assert decoder.counters.concealed_frames == 0


def spectral_error_after_losses(count, **rate):
    """In dB, over the 100 ms that follow."""
    calls = send(parity=0, restart_interval=0.25, **rate)
    clean, errors = receive(calls), []
    for lost in range(28, 180, 25):
        heard, after = receive(without_data(calls, *range(lost, lost + count))), call(lost + count + 1, 10)
        errors.append(np.abs(bands(heard[after]) - bands(clean[after])).mean())
        assert heard[after].std() < 1.3 * clean[after].std()
        assert np.array_equal(heard[(lost + 23) * CALL :], clean[(lost + 23) * CALL :])
    return np.median(errors)


@every_goal
def test_packets_after_a_loss_sound_about_right_and_are_exact_from_a_restart_point(goal):
    assert spectral_error_after_losses(1, **goal) < min(4, spectral_error_after_losses(1, bits=4))


@every_goal
def test_packets_after_a_burst_sound_no_worse_than_at_a_fixed_rate(goal):
    assert spectral_error_after_losses(3, **goal) < spectral_error_after_losses(3, bits=4)


@pytest.mark.parametrize("loss", [0, 0.01, 0.05])
def test_it_is_no_worse_than_the_fixed_rate_in_the_same_bytes(loss):
    samples = sound(600 * CALL)
    fixed = send(samples, bits=3)
    variable = send(samples, bitrate=8 * sizes(fixed).sum() / 6)
    lost = np.flatnonzero(np.random.default_rng(0).random(600) < loss)

    def segmental(calls):
        heard = receive(without_data(calls, *lost))
        return np.mean([snr(samples[call(at)], heard[call(at)]) for at in range(600)])

    assert segmental(variable) > segmental(fixed)


@every_goal
def test_a_late_listener_and_reordered_packets_come_out_exact(goal):
    calls = send(restart_interval=0.25, **goal)
    clean, joined = receive(calls), receive([[]] * 60 + calls[60:])
    assert not joined[call(0, 75)].any()
    assert np.array_equal(joined[76 * CALL :], clean[76 * CALL :])
    calls[90], calls[91] = calls[91] * 2, calls[90]
    heard = receive(calls, decoder=zd.PacketDecoder(RATE, 1, buffer=0.04))
    assert np.array_equal(heard[4 * CALL :], clean[: -4 * CALL])


@pytest.mark.parametrize(
    ("before", "after"), list(permutations([*GOALS, {"bits": 3}, {"bitrate": 48_000}], 2)), ids=str
)
def test_a_change_holds_from_the_next_packet(before, after):
    samples, encoder = sound(350 * CALL), zd.PacketEncoder(RATE, 1, measure=True, **before)
    calls = list(map(encoder.encode, np.split(samples[call(0, 50)], 50)))
    encoder.change(**after)
    calls += map(encoder.encode, np.split(rest := samples[call(50, 300)], 300))
    heard = receive(calls)
    assert snr(samples, heard) == pytest.approx(encoder.snr)
    if "bitrate" in after:
        assert 0.95 < 8 * sizes(calls[50:]).sum() / (3 * after["bitrate"]) <= 1.02
    elif "bits" not in after:
        assert np.abs(heard[call(50, 300)] - rest).max() <= after.get("max_error", 0)


def test_a_sender_that_adapts_its_bitrate_often_keeps_to_it():
    encoder, calls = zd.PacketEncoder(RATE, 1, bitrate=64_000), []
    for number, chunk in enumerate(np.split(sound(400 * CALL), 400)):
        encoder.change(bitrate=(60_000, 68_000)[number // 25 % 2])
        calls.append(encoder.encode(chunk))
    assert 8 * sizes(calls).sum() <= 1.02 * 4 * 64_000


@every_goal
def test_both_ends_can_be_pickled_and_the_sender_reset(goal):
    ends, heard = (zd.PacketEncoder(RATE, 1, measure=True, **goal), zd.PacketDecoder(RATE, 1)), []
    for number, chunk in enumerate(np.split(SPEECH, 200)):
        if number % 37 == 5:
            ends = pickle.loads(pickle.dumps(ends))
        if number == 100:
            ends[0].reset()
        heard.append(receive([ends[0].encode(chunk)], CALL, ends[1]))
    assert min(snr(SPEECH, np.concatenate(heard)), 200) == pytest.approx(min(ends[0].snr, 200))
    assert np.array_equal(np.concatenate(heard[:100]), receive(send(**goal))[call(0, 100)])
