"""The receiver keeps time: it finds its delay, follows the sender's clock, and waits out pauses."""

import pickle

import numpy as np
import pytest
from scipy.optimize import linprog
from signals import as_dtype, snr, sound, tone
from simulator import RATE, clock_calls, clock_signal, encode, largest_step, play, transmit

import zerodelay as zd
from zerodelay.live import period, skew

PERCENTILE_999 = np.log(1000)  # of an exponential delay, in means


@pytest.mark.parametrize(
    ("packet", "pull"),
    [(240, 480), (256, 480), (480, 1024), (128, 256), (32, 1024), (1024, 32), (441, 480), (128, 128)],
)
def test_a_perfect_link_is_clean_and_prompt_in_every_phase(packet, pull):
    for phase in (np.arange(6) / 6 * pull + 0.5) / RATE:
        heard = play(transmit(clock_calls(2, packet), packet, start=phase), pull, 1.5)
        assert heard.concealed(0.5) == 0
        assert heard.delays(phase)[50:].max() <= (packet + pull) / RATE + 0.001


@pytest.mark.parametrize(("packet", "pull"), [(128, 128), (240, 480), (256, 480), (1000, 1024)])
def test_one_clock_without_jitter_stays_bit_exact(packet, pull):
    samples = sound(5 * RATE // packet * packet, 2)
    calls = encode(samples, packet)
    exact = play([(0, each) for call in calls for each in call], len(samples), len(samples) / RATE).samples
    heard = play(transmit(calls, packet, start=0.5 / RATE), pull, 4.5).samples[RATE:]
    lags = [lag for lag in range(packet + 2 * pull) if np.array_equal(heard[:99], exact[RATE - lag :][:99])]
    assert np.array_equal(heard, exact[RATE - lags[0] :][: len(heard)])


def test_calls_of_any_size_pulled_at_once_have_no_delay():
    sizes = np.random.default_rng(0).integers(1, 3000, 150)
    encoder, decoder = zd.PacketEncoder(RATE, 2, bits=8, measure=True), zd.PacketDecoder(RATE, 2)
    samples, parts = sound(sizes.sum(), 2), []
    for chunk in np.split(samples, np.cumsum(sizes)[:-1]):
        for datagram in encoder.encode(chunk):
            decoder.push(datagram)
        parts.append(decoder.pull(len(chunk)))
    assert snr(samples, np.concatenate(parts)) == pytest.approx(encoder.snr)


@pytest.mark.parametrize(
    ("ppm", "jitter"), [(0, 0.005), (100, 0.0002), (-100, 0.001), (500, 0.005), (-500, 0.0002)]
)
def test_drift_and_jitter(ppm, jitter):
    arrivals = transmit(clock_calls(72, 128), 128, start=0.001, ppm=ppm, jitter=jitter)
    heard = play(arrivals, 128, 70)
    assert heard.concealed(5) < 0.002
    delays, allowed = heard.delays(0.001, ppm)[500:], 256 / RATE + PERCENTILE_999 * jitter + 0.002
    assert np.median(delays) <= allowed
    assert delays.max() <= allowed + jitter / 2  # A quantile of 15 s wanders by about a third of the mean.
    assert heard.counters[-1].drift == pytest.approx(ppm, abs=10)
    waited = heard.delays(0.001, ppm)[-1] - 128 / RATE
    assert heard.counters[-1].delay == pytest.approx(waited, abs=0.003 if ppm == 0 else 0.0005)


@pytest.mark.parametrize("buffer", [None, 0.05])
@pytest.mark.parametrize("ppm", [-10_000, 10_000])
def test_a_clock_that_is_a_percent_off_is_followed(ppm, buffer):
    heard = play(transmit(clock_calls(72, 128)[:8000], 128, ppm=ppm), 128, 20, buffer=buffer)
    assert heard.concealed(10) == 0
    assert heard.delays(0, ppm)[-1] < 0.008 + (buffer or 0)


def test_a_fixed_buffer_does_not_drain():
    heard = play(transmit(clock_calls(72, 128), 128, ppm=-200, jitter=0.001), 128, 70, buffer=0.008)
    assert heard.concealed(0) < 0.0003
    assert np.ptp(heard.delays(0, -200)[100:]) < 0.005


def test_a_fixed_buffer_does_not_grow_with_jitter():
    heard = play(transmit(clock_calls(72, 128)[:4000], 128, jitter=0.003), 128, 10, buffer=0.008)
    assert heard.concealed(0) > 0.005
    assert np.median(heard.delays()) < 256 / RATE + 0.009


@pytest.mark.parametrize("spell", [0.005, 0.02])
def test_the_delay_rises_at_once_and_is_back_within_30_s(spell):
    calls = clock_calls(72, 128)[: 45 * 375]
    jitter = np.where(abs(np.arange(len(calls)) / 375 - 9) < 5, spell, 0.0002)
    heard = play(transmit(calls, 128, jitter=jitter), 128, 44)
    assert heard.concealed(4.5, 14) < 0.01
    assert heard.delays()[1300] > 4 * spell
    assert heard.delays()[-1] <= 256 / RATE + PERCENTILE_999 * 0.0002 + 0.002


@pytest.mark.parametrize("backlog_takes", [0, 0.05])
def test_a_stall_leaves_no_delay(backlog_takes):
    arrivals = [
        (3 + (time - 2) * backlog_takes if 2 < time < 3 else time, each)
        for time, each in transmit(clock_calls(72, 128)[:3000], 128)
    ]
    arrivals = [
        (max(time, 3 + backlog_takes) if time >= 3 + backlog_takes else time, each) for time, each in arrivals
    ]
    assert play(arrivals, 128, 7).delays()[500:].max() < 0.007


def test_a_backlog_from_before_the_first_pull_is_shed():
    assert (
        play(transmit(clock_calls(72, 128)[:3000], 128, start=-0.5), 128, 4).delays(-0.5)[250:].max() < 0.007
    )


@pytest.mark.parametrize("buffer", [None, 0, 0.03])
@pytest.mark.parametrize("speed", [1, 3, np.inf], ids=["in real time", "faster", "all at once"])
@pytest.mark.parametrize("pause", [0.06, 1])
def test_nothing_is_lost_after_a_pause(pause, speed, buffer):
    burst, samples = 16000, sound(4 * 16000)
    calls = encode(samples, 160, 16000)
    exact = play([(0, each) for call in calls for each in call], len(samples), 4, 16000, 1).samples
    arrivals = [
        (number // 100 * (1 + pause) + number % 100 / 100 / speed, each)
        for number, call in enumerate(calls)
        for each in call
    ]
    heard = play(arrivals, 160, 4 * (1 + pause) + 1, 16000, 1, buffer=buffer).samples.tobytes()
    for start in range(0, len(samples), burst):
        assert exact[start + 32 : start + burst].tobytes() in heard  # but for the fade in


@pytest.mark.parametrize("buffer", [None, 0, 0.01])
def test_nothing_is_lost_after_a_short_pause(buffer):
    calls = encode(sound(4 * 16000), 160, 16000)
    exact = play([(0, each) for call in calls for each in call], 16000, 4, 16000, 1).samples
    arrivals = [(n / 100 + 0.03 * (n >= 300), each) for n, call in enumerate(calls) for each in call]
    heard = play(arrivals, 160, 4.1, 16000, 1, buffer=buffer).samples
    assert exact[300 * 160 + 32 : 330 * 160].tobytes() in heard.tobytes()


def test_two_late_packets_make_no_click():
    samples = as_dtype(tone(RATE, 220, 8000 / 32768, RATE))[:, None]
    calls = encode(samples, 64)
    for first in range(300, 340):
        arrivals = [
            ((number + 3 * (number - first in (0, 1))) * 64 / RATE, each)
            for number, call in enumerate(calls[:400])
            for each in call
        ]
        assert largest_step(play(arrivals, 64, 0.5, channels=1).samples[1000:]) < 1.5 * largest_step(samples)


def test_resampling_keeps_a_tone_pure_and_survives_pickling():
    samples = as_dtype(tone(12 * RATE, 3000, 0.5, RATE), "float32")[:, None]
    arrivals = transmit(encode(samples, 128, bits=8), 128, ppm=2000)
    decoder = zd.PacketDecoder(RATE, 1, "float32")
    play([each for each in arrivals if each[0] <= 11], 128, 11 - 128 / RATE, decoder=decoder)
    rest = [(time - 11, each) for time, each in arrivals if time > 11]
    heard = play(rest, 128, 0.5, decoder=pickle.loads(pickle.dumps(decoder))).samples[128:, 0]
    power = np.abs(np.fft.rfft(heard * np.kaiser(len(heard), 14))) ** 2
    near = abs(np.fft.rfftfreq(len(heard), 1 / RATE) - 3006) < 20
    assert power[~near].sum() < 1e-6 * power.sum()


@pytest.mark.parametrize("seed", range(5))
def test_the_skew_line_is_the_linear_programs(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(1, 2, 40))
    transits = 0.3 * times + random.exponential(3, 40)
    middle = (times[0] + times[-1]) / 2
    best = linprog([-middle, -1], np.c_[times, np.ones(40)], transits, bounds=(None, None))
    assert skew.lower_hull_slope(times, transits) == pytest.approx(best.x[0])


def test_a_late_joiner_has_no_more_delay_than_any_other():
    arrivals = transmit(encode(clock_signal(4), 128, restart_interval=0.5), 128, start=-0.55)
    assert play([each for each in arrivals if each[0] > 0], 128, 3).delays(-0.55)[60:].max() < 0.006


@pytest.mark.parametrize("seed", range(5))
def test_a_period_is_summed_up_as_plain_numpy_would(seed):
    random, pull, slope = np.random.default_rng(seed), 96, 1e-3
    positions = 64 * np.arange(200)
    times = np.sort(np.ceil((positions + random.exponential(seed * 50, 200)) / pull) * pull)
    transits = times - positions
    levels, phases = transits - slope * times, np.unique(transits % pull)
    found = period.summarize(np.c_[times, transits].ravel(), slope, pull)
    assert found.low(slope) == levels.min()
    assert [transit - slope * time for time, transit in found.latest] == sorted(levels)[:-17:-1]
    assert found.rise == (levels - np.minimum.accumulate(levels)).max()
    assert found.resolution == np.diff(phases, append=phases[0] + pull).max()
    assert found[2:5] == (200, transits.min(), transits.max())
    assert (found.pulls, found.packet) == (len(set(times)), 64)


def test_calls_of_varying_size_show_no_drift():
    ends = np.cumsum(np.random.default_rng(0).integers(32, 400, 4000))
    encoder, samples = zd.PacketEncoder(16000, 1, effort="fast"), sound(ends[-1])
    calls = map(encoder.encode, np.split(samples, ends[:-1]))
    arrivals = [(end / 16000, each) for end, call in zip(ends, calls, strict=True) for each in call]
    heard = play(arrivals, 160, 50, 16000, 1)
    assert {each.drift for each in heard.counters} == {0}
    assert heard.concealed(5) < 0.001


def test_jitter_that_keeps_the_order_does_not_pass_for_a_pause():
    times, datagrams = zip(*transmit(clock_calls(72, 128), 128, jitter=0.005), strict=True)
    times = np.array(times)
    times[20_000] += 0.045
    heard = play(zip(np.maximum.accumulate(times), datagrams, strict=True), 128, 70)
    assert heard.delays()[500:].max() < 0.065
