"""Packets under seeded loss, beside G.722, and the time that a packet takes.

python tests/bench/live.py FOLDER     (with folders speech16k and music in it)
"""

import sys
import time

import numpy as np
from measures import load_classes, segment_powers, segmental_snr, snr
from peers import G722

import zerodelay as zd

G722_QUIETEST = 0xFF  # the smallest step in both bands
BURST = 3  # packets, on average


def losses(rate, bursty, seed):
    """An endless run of verdicts: independent ones, or Gilbert's two-state chain."""
    random, lost = np.random.default_rng(seed), False
    again, first = (1 - 1 / BURST, rate / BURST / (1 - rate)) if bursty else (rate, rate)
    while True:
        yield (lost := random.random() < (again if lost else first))


def packetize(clip, length, **options):
    encoder = zd.PacketEncoder(clip.samplerate, clip.samples.shape[1], **options)
    return [
        encoder.encode(clip.samples[start : start + length]) for start in range(0, len(clip.samples), length)
    ]


def receive(clip, length, calls, lost):
    """Every datagram can be lost, restart points and parity too."""
    decoder, parts = zd.PacketDecoder(clip.samplerate, clip.samples.shape[1]), []
    for datagrams in calls:
        for datagram in datagrams:
            if not next(lost):
                decoder.push(datagram)
        parts.append(decoder.pull(length))
    return np.concatenate(parts)[: len(clip.samples)]


def g722(clip, length, rate, bursty, seed):
    def damage(data):
        codes, lost = np.frombuffer(data, np.uint8).copy(), losses(rate, bursty, seed)
        for start in range(0, len(codes), length // 2):
            if next(lost):
                codes[start : start + length // 2] = G722_QUIETEST
        return codes.tobytes()

    return G722.round_trip(clip, damage)[0]


def excess_loudness(clip, decoded):
    """The most dB by which 10 ms of output passes the input's loudest 10 ms of the last 100, or -70 dBFS."""
    heard, sent = (segment_powers(x, clip.samplerate // 100) for x in (decoded, clip.samples))
    recent = np.lib.stride_tricks.sliding_window_view(np.pad(sent, (9, 0)), 10).max(axis=1)
    return 10 * np.log10(np.max(heard / np.maximum(recent, 32768**2 * 1e-7)))


def under_loss(name, clips, length, **options):
    sent = [packetize(clip, length, bits=3, **options) for clip in clips]
    bits = [
        8 * sum(len(d) for call in calls for d in call) / c.samples.size
        for c, calls in zip(clips, sent, strict=True)
    ]
    print(f"\n{name}, {length}-frame packets: {np.mean(bits):.2f} bits a sample, at most {max(bits):.2f}")
    print("loss        ours  G.722  excess loudness")
    for rate, bursty in [(0, False)] + [
        (rate, bursty) for bursty in (False, True) for rate in (0.01, 0.05, 0.3)
    ]:
        rows = []
        for number, (clip, calls) in enumerate(zip(clips, sent, strict=True)):
            for seed in range(3 * number, 3 * number + 3):
                ours, theirs = (
                    receive(clip, length, calls, losses(rate, bursty, seed)),
                    g722(clip, length, rate, bursty, seed),
                )
                rows.append(
                    (segmental_snr(clip, ours), segmental_snr(clip, theirs), excess_loudness(clip, ours))
                )
        ours, theirs, excess = np.transpose(rows)
        loss = f"{rate:3.0%} {'bursty' if bursty else 'random'}"
        print(f"{loss} {ours.mean():5.2f}  {theirs.mean():5.2f}  {excess.max():5.1f}")


def restart_cost(classes):
    print("\nwhole-clip SNR that restart points cost in files, mean and worst clip")
    for name, clips in classes.items():
        costs = [
            np.subtract(
                *(
                    snr(c, zd.decode(zd.encode(c.samples, c.samplerate, restart_interval=i))[0])
                    for i in (1e6, None)
                )
            )
            for c in clips
        ]
        print(f"{name:12} {np.mean(costs):5.2f} {max(costs):5.2f}")


def packet_time(clip, rate):
    encoder, decoder = zd.PacketEncoder(clip.samplerate, 2), zd.PacketDecoder(clip.samplerate, 2)
    samples, lost, times = np.tile(clip.samples, (8, 1)), losses(rate, False, 0), []
    for start in range(0, len(samples) - 64, 64):
        chunk, verdicts = samples[start : start + 64], [next(lost) for _ in range(3)]
        began = time.perf_counter()
        for datagram, gone in zip(encoder.encode(chunk), verdicts, strict=False):
            if not gone:
                decoder.push(datagram)
        decoder.pull(64)
        times.append(time.perf_counter() - began)
    median, tail = 1e6 * np.percentile(times, [50, 99.9])
    print(f"64 stereo frames at {rate:.0%} loss: median {median:.1f} us, 99.9th percentile {tail:.0f} us")


def seek_time(clip):
    hour = np.resize(clip.samples, (3600 * clip.samplerate, 2))
    data = zd.encode(hour, clip.samplerate)
    whole, times = zd.decode(data)[0], []
    for start in np.random.default_rng(0).integers(3600, size=300) * clip.samplerate:
        began = time.perf_counter()
        second = zd.decode(data, start=start, stop=start + clip.samplerate)[0]
        times.append(time.perf_counter() - began)
        assert np.array_equal(second, whole[start : start + clip.samplerate])
    print(f"a second of an hour: median {1e3 * np.median(times):.1f} ms, longest {1e3 * max(times):.0f} ms")


if __name__ == "__main__":
    classes = load_classes(sys.argv[1])
    stereo = [clip for clip in classes["music"] if clip.samples.shape[1] == 2]
    under_loss("speech16k", classes["speech16k"], 160)
    under_loss("stereo music", stereo, 128)
    restart_cost(classes)
    print()
    for rate in (0, 0.01, 0.05):
        packet_time(stereo[0], rate)
    seek_time(stereo[0])
