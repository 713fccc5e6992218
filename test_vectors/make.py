"""Make the test vectors that are missing. Those that exist are never rewritten: they are the promise.

python test_vectors/make.py
"""

import json
from dataclasses import replace
from itertools import chain
from pathlib import Path
from zlib import crc32

import numpy as np

import zerodelay as zd
from zerodelay.bitstream.container import StreamWriter
from zerodelay.bitstream.packing import pack
from zerodelay.bitstream.parser import Parser
from zerodelay.stream.arrays import ArrayCoder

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


def act(encoder, action):
    """An action is a method's name, or a rate to change to."""
    if isinstance(action, str):
        getattr(encoder, action)()
    else:
        encoder.change(**action)


def in_calls(samples, length, actions, **options):
    encoder, data = zd.Encoder(16000, samples.shape[1], **options), b""
    for number, start in enumerate(range(0, len(samples), length)):
        if number in actions:
            act(encoder, actions[number])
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


def variable_streams():
    often, exact = {"restart_interval": 0.02}, {"lossless": True}
    random = np.random.default_rng(2)
    for effort, stereo, mono, narrow in (
        ("fast", exact, {"max_error": 3}, {"bitrate": 32000}),
        ("normal", {"bitrate": 400000}, exact, {"max_error": 40}),
        ("best", {"max_error": 1}, {"bitrate": 160000}, exact),
    ):
        yield (
            f"variable-{effort}-stereo",
            "the wide-band model, restarted",
            coded(signal(2200, 2), effort=effort, **stereo, **often),
        )
        yield f"variable-{effort}-mono", "the one-channel model", coded(signal(2500), effort=effort, **mono)
        yield (
            f"variable-{effort}-narrow",
            "the narrow-band model",
            coded(signal(1500, rate=8000), 8000, effort=effort, **narrow),
        )

    gaps = signal(4200, 2, rate=8000)
    gaps[:100] = gaps[500:3500, 0] = gaps[900:3900, 1] = 0
    square = np.where(signal(1200) > 0, 32767, -32768).astype(np.int16)
    attacks = random.integers(-1, 2, (1500, 2)).astype(np.int16)
    attacks[300::301] = [32767, -700]
    attacks[1000:1100] = random.integers(-32768, 32768, (100, 2))
    for name, rate in ("lossless", exact), ("bitrate", {"bitrate": 64000}):
        yield (
            f"{name}-muting",
            "muting, a restart while muted, unmuting",
            coded(gaps, 8000, effort="fast", restart_interval=0.21, **rate),
        )
        yield f"{name}-square", "a full-scale square wave", coded(square, 16000, **rate)
        yield f"{name}-attacks", "statements and large indices", coded(attacks, 8000, **rate)
    yield (
        "bitrate-1-bit",
        "one bit a sample, and changes of the step",
        coded(signal(6000), bitrate=48000, seed=2**63),
    )
    yield (
        "bitrate-frozen",
        "tables that are not learned",
        coded(signal(1200), bitrate=96000, learn=False, **often),
    )
    yield (
        "lossless-learning",
        "counts that grow until they fade",
        coded(np.tile(random.choice([-9, 9], 500), 36).astype(np.int16), effort="fast", **exact),
    )
    yield (
        "lossless-wasted-bits",
        "16-bit audio in int32",
        coded(signal(1200).astype(np.int32) << 16, **exact, **often),
    )
    yield (
        "lossless-float-grid",
        "floats on a 16-bit grid",
        coded(signal(1200, 2).astype(np.float32) / 32768, subtype="PCM_16", **exact, **often),
    )
    yield (
        "lossless-pcm-32",
        "full-scale noise",
        coded(random.integers(-(2**31), 2**31, (1100, 1), np.int32), subtype="PCM_32", **exact, **often),
    )
    yield (
        "max-error-offset",
        "float32 at a large offset, with verbatim samples",
        coded(signal(1200, 1, "float32") + 1000, max_error=5e-5, **often),
    )
    yield (
        "max-error-faint",
        "float64 at -400 dBFS, which needs a gain",
        coded(signal(1200, 1, "float64") * 1e-20, max_error=1e-24, **often),
    )
    yield (
        "lossless-calls",
        "tiny blocks, a forced restart, a reset",
        in_calls(signal(300), 3, {40: "restart", 70: "reset"}, **exact),
    )
    changes = {2: {"bitrate": 96000}, 4: exact, 6: {"levels": 5}, 8: exact, 10: {"max_error": 9}}
    yield "changes", "from one format and goal to another", in_calls(signal(1200), 100, changes, bits=3)


def forged(config, *pieces):
    writer = StreamWriter()
    return writer.header(config, {}) + b"".join(getattr(writer, name)(*rest) for name, *rest in pieces)


def broken_streams():
    """Each with words that its error must contain."""
    encoder, samples = zd.Encoder(48000, 1, effort="fast"), signal(120)
    header, *blocks = [encoder.encode(part) for part in (samples[:0], *np.split(samples, 3))]
    closing, config = encoder.close(), next(Parser().feed(header)).config
    whole = header + b"".join(blocks) + closing

    future = header[:13] + b"\x02" + header[14:-4]  # format 1's fields under format 2's number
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
        forged(replace(config, levels=5), ("block", 3, b"\x7f"), ("closing", 3)),
    )
    yield "short-state", "wrong length", forged(config, ("restart", config, 0, b"\xff"), ("closing", 0))


def broken_variable_streams():
    start, block, checksum, _ = Parser().feed(zd.encode(signal(120), 48000, lossless=True))
    config, writer = start.config, StreamWriter()
    goal = bytearray(config.to_bytes())
    goal[6] = 3
    model = config.model[:21] + b"\x0d" + config.model[22:]
    yield (
        "wrong-samples-checksum",
        "checksum",
        forged(config, ("block", *block), ("sample_checksum", checksum.value ^ 1), ("closing", 120)),
    )
    yield "small-block", "out of range", forged(config, ("block", 1025, b"\0"), ("closing", 1025))
    yield "bad-goal", "goal", writer.chunk(b"H", bytes([len(goal), *goal, 0, 0])) + writer.closing(0)
    yield "bad-variable-model", "step_interval", forged(replace(config, model=model), ("closing", 0))
    yield (
        "short-variable-state",
        "wrong length",
        forged(config, ("restart", config, 0, b"\x7f"), ("closing", 0)),
    )


def received(samples, datagrams):
    """The input, each datagram after its u16 length, and the output."""
    decoder = zd.PacketDecoder(16000, samples.shape[1])
    for datagram in datagrams:
        decoder.push(datagram)
    data = b"".join(len(datagram).to_bytes(2, "little") + datagram for datagram in datagrams)
    return samples, data, decoder.pull(len(samples))


def variable_packet_streams():
    lengths = [64, 128, 160, 240, 256, 320, 480, 97, 1, 200, 33, 160]  # each `spare`, then varints
    changes = {4: {"bitrate": 96000}, 8: {"lossless": True}}
    for name, channels, options, actions in (
        ("bitrate", 1, {"bitrate": 96000}, {}),
        ("lossless", 2, {"lossless": True}, {10: "reset"}),
        ("changes", 1, {"bits": 3}, changes),
    ):
        samples, datagrams = signal(sum(lengths), channels, rate=16000), []
        encoder = zd.PacketEncoder(
            16000, channels, session=0xBEEF, parity=4, restart_interval=0.05, **options
        )
        for number, chunk in enumerate(np.split(samples, np.cumsum(lengths)[:-1])):
            if number in actions:
                act(encoder, actions[number])
            datagrams += encoder.encode(chunk)
        yield f"packets-{name}", *received(samples, datagrams)


def packet_streams():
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
        yield f"packets-{name}", *received(samples, datagrams)


def arrays():
    """Chunks of the Zarr codec, with their options."""
    probe = signal(100, 66, "float32").reshape(100, 2, 33)
    probe[7:9, 1] = np.nan
    yield "array-floats", probe, {"max_error": 0.01}
    yield "array-uint32", (signal(200, 2).astype(np.int64) + 2**31).astype(np.uint32), {}
    yield "array-short-int64", signal(40, 9).astype(np.int64) * 3 + 2**40, {"max_error": 2}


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

    for name, purpose, (samples, data) in chain(streams(), variable_streams()):
        add(f"{name}.zdc", data, {"purpose": purpose}, input=samples, output=zd.decode(data)[0])
    for name, samples, data, output in chain(packet_streams(), variable_packet_streams()):
        add(f"{name}.packets", data, {"purpose": "datagrams at 16,000 Hz"}, input=samples, output=output)
    for name, values, options in arrays():
        coder = ArrayCoder.of(options)
        output = coder.decode(data := coder.encode(values), values.shape, values.dtype)
        add(
            f"{name}.chunk",
            data,
            {"purpose": "a Zarr chunk", "options": options},
            input=values,
            output=output,
        )
    for name, error, data in chain(broken_streams(), broken_variable_streams()):
        add(f"broken/{name}.zdc", data, {"error": error})
    listing.write_text(json.dumps(index, indent=1) + "\n")


if __name__ == "__main__":
    main()
