"""Whatever befalls a link, a tone comes out without a click and no louder than it went in."""

import numpy as np
import pytest
from signals import as_dtype, tone
from simulator import largest_step, loudest, play

import zerodelay as zd

SECONDS = 4


def mishaps(seed):
    """A tone through loss, lateness, reordering, pauses, drift, and changes of rate and of sender."""
    random = np.random.default_rng(seed)
    rate, (packet, pull) = random.choice([16000, 48000]), random.choice([32, 64, 128, 240, 480], 2)
    samples = as_dtype(tone(SECONDS * rate, random.choice([100, 220, 440, 1000, 2500]), 0.25, rate))[:, None]
    loss, jitter = random.choice([0, 0.01, 0.05, 0.2]), random.choice([0, 0.0005, 0.004])
    period, now, arrivals = packet / rate * (1 + random.choice([0, -3e-3, 3e-3])), 0, []

    def once_a_second():
        return random.random() < packet / rate

    encoder, outage_ends = zd.PacketEncoder(rate, 1, session=0), 0
    for chunk in np.split(samples[: len(samples) // packet * packet], len(samples) // packet):
        if once_a_second():
            encoder.change(bits=random.integers(2, 9))
        if once_a_second():
            encoder = zd.PacketEncoder(rate, 1, bits=random.integers(3, 9), session=random.integers(3))
        if once_a_second():
            outage_ends = now + random.exponential(0.05)
        now += period + once_a_second() * random.exponential(0.1)
        for datagram in encoder.encode(chunk):
            copies = (now > outage_ends and random.random() >= loss) * (1 + (random.random() < 0.01))
            late = random.exponential(jitter, copies) + once_a_second() * random.exponential(0.02)
            arrivals += [(now + each, datagram) for each in late]
    buffer = random.choice([None, None, 0, 0.01])
    return samples, play(arrivals, int(pull), now, int(rate), 1, buffer=buffer).samples, rate


@pytest.mark.parametrize("seed", range(40))
def test_a_tone_through_every_mishap(seed):
    samples, heard, rate = mishaps(seed)
    onset = np.flatnonzero(heard)[0] + rate // 10  # A coder's first samples are coarse, on any link.
    assert largest_step(heard[onset:]) < 2 * largest_step(samples)
    assert loudest(heard, rate) < np.sqrt(2) * loudest(samples, rate)
    assert np.mean(np.square(heard, dtype=float)) > 0.25 * np.mean(np.square(samples, dtype=float))
