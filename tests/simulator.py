"""A link in virtual time: a sender with a clock of its own, a network, and a receiver's sound card."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from signals import as_dtype

import zerodelay as zd

RATE = 48_000
TURN = 0.5  # seconds, of the clock signal


def encode(samples, packet, rate=RATE, **options):
    """The datagrams of each call."""
    encoder = zd.PacketEncoder(rate, samples.shape[1], samples.dtype, **options)
    return [encoder.encode(samples[start : start + packet]) for start in range(0, len(samples), packet)]


def clock_signal(seconds, rate=RATE):
    """Stereo that turns like a clock's hand, so that what is played shows when it was sent."""
    angles = 2 * np.pi * np.arange(int(seconds * rate)) / (TURN * rate)
    return as_dtype(0.9 * np.c_[np.cos(angles), np.sin(angles)])


@cache
def clock_calls(seconds, packet, rate=RATE):
    return encode(clock_signal(seconds, rate), packet, rate, effort="fast", bits=6)[:-1]


def transmit(calls, packet, rate=RATE, *, start=0, ppm=0, jitter=0, loss=0, seed=0):
    """(time, datagram) for those that arrive. A call is sent when its last frame has been captured.

    `jitter` is the mean of an exponential delay, in seconds: one number, or one for each call.
    """
    random, counts = np.random.default_rng(seed), list(map(len, calls))
    sent = start + np.arange(1, len(calls) + 1) * packet / (rate * (1 + ppm / 1e6))
    times = np.repeat(sent, counts) + random.exponential(
        np.repeat(np.broadcast_to(jitter, len(calls)), counts)
    )
    datagrams, kept = [each for call in calls for each in call], random.random(len(times)) >= loss
    return [(time, each) for time, each, keep in zip(times.tolist(), datagrams, kept, strict=True) if keep]


class Heard(NamedTuple):
    samples: np.ndarray
    counters: list  # after each half second
    rate: int

    def concealed(self, start, stop=None):
        """The share of frames, between two times in seconds."""
        first, last = int(2 * start), len(self.counters) - 1 if stop is None else int(2 * stop)
        frames = self.counters[last].concealed_frames - self.counters[first].concealed_frames
        return frames / ((last - first) * self.rate / 2)

    def delays(self, start=0, ppm=0):
        """From capture to playing, for each 10 ms of the clock signal. `start` is the sender's."""
        step = self.rate // 100
        times, hands = np.arange(0, len(self.samples), step) / self.rate, self.samples[::step]
        shown = np.arctan2(hands[:, 1], hands[:, 0], dtype=float) / (2 * np.pi) * TURN
        return median_filter(((times - start) * (1 + ppm / 1e6) - shown) % TURN, 15, mode="nearest")


def play(arrivals, pull, seconds, rate=RATE, channels=2, decoder=None, **options):
    """Pulls fall at multiples of their length, and are played from that moment."""
    decoder = decoder or zd.PacketDecoder(rate, channels, **options)
    waiting, parts, counters = sorted(arrivals, key=lambda each: each[0])[::-1], [], []
    for now in range(0, int(seconds * rate) + pull, pull):
        while waiting and waiting[-1][0] <= (now + 1e-6) / rate:
            decoder.push(waiting.pop()[1])
        if 2 * (now + pull) > len(counters) * rate:
            counters.append(decoder.counters)
        parts.append(decoder.pull(pull))
    return Heard(np.concatenate(parts)[: int(seconds * rate)], counters, rate)


def largest_step(samples):
    return np.abs(np.diff(samples.astype(float), axis=0)).max()


def loudest(samples, rate=RATE):
    """The greatest root mean square of any 10 ms."""
    sums = np.cumsum(np.square(samples, dtype=float).mean(axis=1))
    return np.sqrt((sums[rate // 100 :] - sums[: -(rate // 100)]).max() / (rate // 100))
