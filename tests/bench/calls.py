"""What small calls cost, and the worst of them, in processor time. It prints Markdown tables.

    python tests/bench/calls.py STEREO_FILE SPEECH_FILE

It uses only what every release has, so that another can be timed beside this one.
"""

import gc
import sys
import time

import numpy as np
import soundfile

import zerodelay as zd

RATE, CALL = 48_000, 64


def times(work, chunks):
    """In microseconds. Each is the least of three passes, which leaves out what the machine did."""
    passes = []
    for _ in range(3):
        call, found = work(), []
        gc.freeze()
        for chunk in chunks:
            began = time.thread_time()
            call(chunk)
            found.append(time.thread_time() - began)
        passes.append(found)
    return 1e6 * np.min(passes, axis=0)


def in_packets(rate, channels, decoding=True, **options):
    def work():
        encoder, decoder = zd.PacketEncoder(rate, channels, **options), zd.PacketDecoder(rate, channels)

        def both(chunk):
            for datagram in encoder.encode(chunk):
                decoder.push(datagram)
            decoder.pull(len(chunk))

        return both if decoding else encoder.encode

    return work


def in_stream(rate, channels, decoding=True, **options):
    def work():
        encoder, decoder = zd.Encoder(rate, channels, **options), zd.Decoder()
        decoder.decode(encoder.encode(b""))
        return (lambda chunk: decoder.decode(encoder.encode(chunk))) if decoding else encoder.encode

    return work


def cut(samples, frames, channels, length):
    """Further channels are the same recording, later on."""
    samples = np.resize(samples, (max(frames, len(samples)), samples.shape[1]))
    wide = np.hstack(
        [np.roll(samples, 9973 * shift, axis=0) for shift in range(-(-channels // samples.shape[1]))]
    )
    return np.split(wide[: frames // length * length, :channels].copy(), frames // length)


def main(music, speech):
    idle = np.median(times(lambda: lambda chunk: None, range(1000)))
    print("\n| encoding and decoding | median, µs |\n|---|---|")
    for name, work, chunks in (
        ("64 stereo frames in packets", in_packets(RATE, 2), cut(music, 5 * RATE, 2, CALL)),
        ("20 ms at 8 kHz in a stream", in_stream(8000, 1), cut(speech, 400_000, 1, 160)),
        ("20 ms at 16 kHz in a stream", in_stream(16_000, 1), cut(speech, 400_000, 1, 320)),
    ):
        print(f"| {name} | {np.median(times(work, chunks)) - idle:.1f} |", flush=True)

    print("\n| 64 frames at 48 kHz, µs | median | 99.9th percentile | longest | over 1,333 |")
    print("|---" * 5 + "|")
    for channels, bits in (16, 4), (2, 1), (2, 4), (2, 6), (2, 8), (64, 4):
        chunks = cut(music, (8 if channels < 64 else 3) * RATE, channels, CALL)
        for kind, work in ("stream", in_stream), ("packets", in_packets):
            for way, decoding in ("encode", False), ("and decode", True):
                found = times(work(RATE, channels, decoding, bits=bits), chunks)
                cells = [*map("{:.0f}".format, np.percentile(found, [50, 99.9, 100]))]
                over = np.mean(found > 1e6 * CALL / RATE)
                print(
                    f"| {channels} channels, {bits} bits, {kind}, {way} | {' | '.join(cells)} | {over:.1%} |",
                    flush=True,
                )


if __name__ == "__main__":
    main(*(soundfile.read(name, dtype="int16", always_2d=True)[0] for name in sys.argv[1:]))
