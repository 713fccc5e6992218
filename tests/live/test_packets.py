"""Packets that come late, twice, out of order or never."""

import numpy as np
import pytest
from signals import as_dtype, snr, sound, tone

import zerodelay as zd
from zerodelay.bitstream import packets

RATE, CALL = 16000, 160
SPEECH = sound(200 * CALL)


def send(samples=SPEECH, length=CALL, rate=RATE, **options):
    encoder = zd.PacketEncoder(rate, samples.shape[1], samples.dtype, **options)
    return [encoder.encode(samples[start : start + length]) for start in range(0, len(samples), length)]


def receive(calls, length=CALL, decoder=None, **options):
    decoder, parts = decoder or zd.PacketDecoder(RATE, 1, **options), []
    for datagrams in calls:
        for datagram in datagrams:
            decoder.push(datagram)
        parts.append(decoder.pull(length))
    return np.concatenate(parts)


def kind(datagram):
    return datagram[0] & 7


def without_data(calls, *lost):
    return [
        [d for d in call if number not in lost or kind(d) >= packets.PARITY]
        for number, call in enumerate(calls)
    ]


def differing(one, other):
    """The calls in which two outputs differ."""
    return set(np.flatnonzero((one != other).any(axis=1)) // CALL)


@pytest.mark.parametrize("options", [{}, {"levels": 3}, {"effort": "best"}, {"mode": "tracking"}], ids=str)
def test_one_loss_heals_within_its_parity_group(options):
    calls = send(parity=4, restart_interval=0.3, **options)
    clean = receive(calls)
    for lost in range(24, 36):
        wrong = differing(receive(without_data(calls, lost)), clean)
        assert wrong == set() if lost % 4 == 3 else lost in wrong
        assert wrong <= set(range(lost, lost // 4 * 4 + 4))


def test_without_loss_packets_add_no_delay_and_are_the_encoders_own_result():
    encoder, decoder = zd.PacketEncoder(RATE, 1, measure=True), zd.PacketDecoder(RATE, 1)
    decoded = receive(map(encoder.encode, np.split(SPEECH, 200)), decoder=decoder)
    assert snr(SPEECH, decoded) == pytest.approx(encoder.snr)
    assert decoder.counters == zd.Counters(received=200)


def test_a_buffer_hides_a_repaired_loss_reordering_and_duplicates():
    calls, decoder = send(parity=4), zd.PacketDecoder(RATE, 1, buffer=0.04)
    damaged = without_data(calls, 40, 81)
    damaged[100], damaged[101], damaged[102] = [], damaged[101] * 2, damaged[102] + damaged[100]
    assert np.array_equal(receive(damaged, decoder=decoder)[4 * CALL :], receive(calls)[: -4 * CALL])
    assert decoder.counters == zd.Counters(
        received=198, lost=2, repaired=2, duplicates=1, buffered_frames=4 * CALL
    )


def test_late_packets_heal_the_state():
    calls, decoder = send(parity=0, restart_interval=0.5), zd.PacketDecoder(RATE, 1)
    late = [*calls[:10], [], [], calls[12], calls[13] + calls[11] + calls[10], *calls[14:]]
    assert differing(receive(late, decoder=decoder), receive(calls)) == {10, 11, 12, 13}
    assert (decoder.counters.late, decoder.counters.lost) == (2, 0)


def test_a_burst_and_a_late_join_end_at_the_next_restart_point():
    calls = send()
    restarts = [number for number, call in enumerate(calls) if kind(call[0]) == packets.RESTART]
    clean, next_one = receive(calls), min(number for number in restarts if number >= 60)
    healed = receive([*calls[:50], *[[]] * 10, *calls[60:]])
    assert np.array_equal(healed[next_one * CALL + RATE // 500 :], clean[next_one * CALL + RATE // 500 :])
    joined = receive([[]] * 60 + calls[60:])
    assert not joined[: next_one * CALL].any()
    assert np.array_equal(joined[(next_one + 1) * CALL :], clean[(next_one + 1) * CALL :])


def test_a_receiver_in_step_needs_no_restart_packets():
    encoder, calls = zd.PacketEncoder(RATE, 1), []
    for number, chunk in enumerate(np.split(SPEECH, 200)):
        if number == 77:
            encoder.reset()
        calls.append(encoder.encode(chunk))
    bare = calls[:1] + [[d for d in call if kind(d) != packets.RESTART] for call in calls[1:]]
    assert np.array_equal(receive(bare), receive(calls))


@pytest.mark.parametrize(("channels", "levels", "length"), [(64, 256, 50), (1, 2, 40_000), (2, 7, 1)])
def test_any_size_goes_in_small_datagrams_in_any_order_with_restarts_each_half_second(
    channels, levels, length
):
    samples = sound(length * 3 + 300, channels)
    datagrams = [datagram for call in send(samples, length, levels=levels) for datagram in call]
    assert max(map(len, datagrams)) <= 1200
    restarts = [int.from_bytes(d[:4], "little") >> 11 for d in datagrams if kind(d) == packets.RESTART]
    assert np.diff([*restarts, len(samples)]).max() <= RATE // 2
    decoded = [
        receive([order], len(samples), zd.PacketDecoder(RATE, channels))
        for order in (datagrams, datagrams[::-1])
    ]
    assert snr(samples, decoded[0]) > 5
    assert np.array_equal(*decoded)


def test_positions_wrap_and_a_long_outage_ends():
    samples = np.resize(SPEECH, (2 * packets.POSITIONS + 80_000, 1))
    calls = send(samples, 2000, effort="fast")
    clean = receive(calls, 2000)
    assert snr(samples, clean[: len(samples)]) > 25
    resumed = receive([*calls[:9], *[[]] * 1500, *calls[1509:]], 2000)
    assert np.array_equal(resumed[1520 * 2000 :], clean[1520 * 2000 :])


def test_a_sender_that_starts_again_is_followed_and_its_old_packets_ignored():
    old, new = send(session=1), send(SPEECH[::-1], bits=3, session=2)
    mixed = [*old[:100], new[0], new[1] + old[0] + old[101], *new[2:]]
    assert differing(receive(mixed)[100 * CALL :], receive(new)) <= {0}


@pytest.mark.parametrize("frequency", [60, 233])
def test_a_gap_is_extrapolated_then_faded_and_rejoined_without_a_click(frequency):
    samples = as_dtype(tone(200 * CALL, frequency, 0.5, RATE))[:, None]
    calls = send(samples)
    decoded = receive([*calls[:50], *[[]] * 30, *calls[80:120], [], [], *calls[122:]])
    assert snr(samples[50 * CALL : 51 * CALL], decoded[50 * CALL : 51 * CALL]) > 15
    assert not decoded[57 * CALL : 80 * CALL].any()
    steepest = np.abs(np.diff(samples[:, 0])).max()
    assert np.abs(np.diff(decoded[CALL:, 0].astype(int))).max() < steepest + 2000


@pytest.mark.parametrize("options", [{"bits": 3}, {"bits": 1}, {"mode": "universal"}], ids=str)
def test_no_loss_is_loud(options):
    samples = (
        SPEECH * np.repeat(np.random.default_rng(0).choice([1, 0.03, 0.3], 10), 20 * CALL)[:, None]
    ).astype("i2")
    calls = send(samples, **options)

    def powers(signal):
        return np.square(signal, dtype=float).reshape(-1, CALL).mean(axis=1)

    allowed = np.lib.stride_tricks.sliding_window_view(np.pad(powers(samples), (9, 0)), 10).max(axis=1)
    allowed = np.maximum(4 * allowed, powers(receive(calls)))
    for seed in range(10):
        random = np.random.default_rng(seed)
        assert (
            powers(receive([[d for d in call if random.random() > 0.3] for call in calls])) <= allowed
        ).all()


def test_damage_is_counted_and_a_wrong_format_is_named():
    calls, decoder = send(parity=0), zd.PacketDecoder(RATE, 1)
    noisy = [[b"", bytes([call[-1][0] ^ 64]) + call[-1][1:], *call] for call in calls]
    assert np.array_equal(receive(noisy, decoder=decoder), receive(calls))
    assert decoder.counters.rejected == 400
    with pytest.raises(zd.StreamError, match="16000 Hz"):
        zd.PacketDecoder(48000, 1).push(calls[0][0])
