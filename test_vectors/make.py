"""Make the test vectors that are missing. Those that exist are never rewritten: they are the promise.

python test_vectors/make.py
"""

import json
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import numpy as np

import zerodelay as zd
from zerodelay.bitstream.container import StreamWriter
from zerodelay.bitstream.packing import pack
from zerodelay.bitstream.parser import Parser

FOLDER = Path(__file__).parent


def signal(frames, channels=1, dtype="int16", rate=48000):
    """A buzz with a rising pitch and a little noise, an attack in the middle, and channels that are alike."""
    random, time = np.random.default_rng(frames + channels), np.arange(frames) / rate
    buzz = sum(np.sin(2 * np.pi * n * (190 + 300 * time) * time) / n for n in range(1, 9))
    envelope = 0.02 + 0.4 * np.exp(-np.abs(np.arange(frames) - frames // 2) / 400) * (
        np.arange(frames) >= frames // 2
    )
    noise = random.normal(0, 0.01, (frames, channels))
    samples = (buzz[:, None] * np.cos(np.arange(channels)) + noise) * envelope[:, None]
    if dtype.startswith("float"):
        return samples.astype(dtype)
    return np.rint(samples * -float(np.iinfo(dtype).min)).astype(dtype)


def with_silences(samples):
    samples[:100] = samples[900:1700, 0] = samples[1300:1700] = 0
    return samples


def coded(samples, rate=48000, **options):
    return samples, zd.encode(samples, rate, **options)


def in_calls(samples, length, actions, **options):
    encoder, data = zd.Encoder(16000, samples.shape[1], **options), b""
    for number, start in enumerate(range(0, len(samples), length)):
        if number in actions:
            getattr(encoder, actions[number])()
        data += encoder.encode(samples[start : start + length])
    return samples, data + encoder.close()


def reserved_features():
    """A chunk to skip, and a change of M at a reset."""
    samples, writer = signal(400), StreamWriter()
    configs = [next(Parser().feed(zd.encode(samples, 48000, levels=levels))).config for levels in (16, 6)]
    symbols = [zd.SymbolEncoder.from_config(config.to_bytes()).encode(samples[:200]) for config in configs]
    pieces = [
        writer.header(configs[0], {}),
        writer.block(200, pack(symbols[0], 16)),
        writer.chunk(b"x", b"later"),
    ]
    pieces += [
        writer.restart(configs[1], 200, b""),
        writer.block(200, pack(symbols[1], 6)),
        writer.closing(400),
    ]
    return np.tile(samples[:200], (2, 1)), b"".join(pieces)


def streams():
    often = {"restart_interval": 0.02}
    walk = np.array([0, 1000, 1800, 2200, 2100], np.int16)
    yield (
        "walk-through",
        "the example in docs/FORMAT.md",
        coded(walk, 8000, effort="fast", tags={"title": "A"}),
    )
    yield "empty", "no samples at all", coded(signal(0, 2))
    for effort in ("fast", "normal", "best"):
        yield (
            f"{effort}-stereo",
            "the wide-band model, restarted",
            coded(signal(2500, 2), effort=effort, **often),
        )
        yield f"{effort}-mono", "the one-channel model", coded(signal(4500), effort=effort)
        yield (
            f"{effort}-narrow",
            "the narrow-band model",
            coded(signal(2500, 1, rate=8000), 8000, effort=effort),
        )
    for levels in (2, 3, 4, 5, 11, 100, 248, 256):
        samples = with_silences(signal(2600, 2, rate=8000))
        options = {"levels": levels, "seed": 2**63 + levels, "restart_interval": 0.1}
        yield f"levels-{levels}", "packing, sleep and waking", coded(samples, 8000, **options)
    yield "learning", "draws after many blocks", coded((signal(9000) > 0).astype(np.int16) * 900 - 450, 8000)
    yield "frozen", "a quantizer that is not learned", coded(signal(1200), learn=False, **often)
    yield "pcm-8", "rounding to 8 bits", coded(signal(1200) & -256, subtype="PCM_U8")
    yield (
        "pcm-24",
        "24 bits, six channels",
        coded(signal(600, 6, "int32") & -256, subtype="PCM_24", channel_mask=63),
    )
    yield "pcm-32-offset", "counts on a large offset", coded(signal(2000).astype(np.int32) + 2**30, **often)
    yield (
        "saturation",
        "a full-scale square wave",
        coded(np.where(signal(1200) > 0, 32767, -32768).astype(np.int16)),
    )
    yield "float32-loud", "peaks above full scale", coded(signal(1200, 2, "float32") * 9, **often)
    yield "float64-quiet", "a level of -200 dBFS", coded(signal(1200, 1, "float64") * 1e-9, bits=8, **often)
    yield "copies", "identical and inverted channels", coded(signal(2500) * np.array([1, 1, -1], np.int16))
    yield (
        "calls",
        "tiny blocks, a forced restart, a reset",
        in_calls(signal(300), 3, {40: "restart", 70: "reset"}, bits=3),
    )
    yield "reserved", "a chunk to skip, and a change of M", reserved_features()
    (first, one), (second, other) = coded(signal(300)), coded(signal(200), levels=7, mode="universal")
    yield "joined", "two streams, one after the other", (np.concatenate([first, second]), one + other)
    for mode in ("universal", "tracking"):
        for levels in (2, 4, 17):
            samples = signal(6000, 2 if levels == 4 else 1)
            yield (
                f"{mode}-{levels}",
                "the default code, restarted",
                coded(samples, mode=mode, levels=levels, **often),
            )
        options = {
            "mode": mode,
            "levels": 3,
            "grid": 12,
            "block": 50,
            "value_range": (-1, 0.5),
            "horizon": 1500,
        }
        yield (
            f"{mode}-textbook",
            "the textbook code",
            coded(signal(1500, 2, "float32"), **options, restart_interval=0.0021),
        )


def broken_streams():
    """Each with words that its error must contain."""
    encoder, samples = zd.Encoder(48000, 1, effort="fast"), signal(120)
    header, *blocks = [encoder.encode(part) for part in (samples[:0], *np.split(samples, 3))]
    closing, config = encoder.close(), next(Parser().feed(header)).config
    whole = header + b"".join(blocks) + closing

    def forged(config, *pieces):
        writer = StreamWriter()
        return writer.header(config, {}) + b"".join(getattr(writer, name)(*rest) for name, *rest in pieces)

    future = header[:13] + b"\x02" + header[14:-4]
    yield "not-a-stream", "not a zerodelay stream", b"RIFF" + whole
    yield "cut-in-a-block", "cut short", whole[: len(header) + 30]
    yield "no-closing", "cut short", whole[: -len(closing)]
    yield "flipped-bit", "damaged", whole[:70] + bytes([whole[70] ^ 4]) + whole[71:]
    yield "missing-block", "missing", header + blocks[0] + blocks[2] + closing
    yield "missing-last-block", "missing", header + blocks[0] + blocks[1] + closing
    yield "repeated-block", "repeated", header + blocks[0] + b"".join(blocks) + closing
    yield "trailing-bytes", "follows", whole + b"TAG" + bytes(20)
    yield "future-version", "format 2", future + crc32(future).to_bytes(4, "little") + closing
    yield "unknown-chunk", "unknown", forged(config, ("chunk", b"X", b""), ("closing", 0))
    yield "wrong-count", "missing", forged(config, ("closing", 1))
    yield "bad-model", "stages", forged(replace(config, model=b"\0\x09" + config.model[2:]), ("closing", 0))
    yield (
        "bad-group",
        "out of range",
        forged(replace(config, levels=5), ("frame", 3, b"\x7f"), ("closing", 3)),
    )
    yield "short-state", "wrong length", forged(config, ("restart", config, 0, b"\xff"), ("closing", 0))


def packet_streams():
    """Each datagram is stored after its u16 length."""
    for name, channels, options in (
        ("speech", 1, {"bits": 3}),
        ("parts", 24, {"levels": 6}),
        ("tracking", 1, {"mode": "tracking"}),
    ):
        samples = signal(4000 // channels + 200, channels, rate=16000)
        encoder = zd.PacketEncoder(
            16000, channels, session=0xBEEF, parity=4, restart_interval=0.05 / channels**0.5, **options
        )
        datagrams = [
            d for start in range(0, len(samples), 97) for d in encoder.encode(samples[start : start + 97])
        ]
        decoder = zd.PacketDecoder(16000, channels)
        for datagram in datagrams:
            decoder.push(datagram)
        data = b"".join(len(datagram).to_bytes(2, "little") + datagram for datagram in datagrams)
        yield f"packets-{name}", samples, data, decoder.pull(len(samples))


def main():
    listing = FOLDER / "index.json"
    index = json.loads(listing.read_text()) if listing.exists() else {}

    def add(file, data, entry, **arrays):
        if file not in index:
            index[file] = entry
            (FOLDER / file).parent.mkdir(exist_ok=True)
            (FOLDER / file).write_bytes(data)
            if arrays:
                np.savez_compressed((FOLDER / file).with_suffix(".npz"), **arrays)

    for name, purpose, (samples, data) in streams():
        add(f"{name}.zdc", data, {"purpose": purpose}, input=samples, output=zd.decode(data)[0])
    for name, samples, data, output in packet_streams():
        add(f"{name}.packets", data, {"purpose": "datagrams at 16,000 Hz"}, input=samples, output=output)
    for name, error, data in broken_streams():
        add(f"broken/{name}.zdc", data, {"error": error})
    listing.write_text(json.dumps(index, indent=1) + "\n")


if __name__ == "__main__":
    main()
