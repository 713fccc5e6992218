"""The variable rate beside the fixed one and its peers, in one run. It prints Markdown tables.

    python tests/bench/variable.py FOLDER [--only PART]...

Recordings are grouped by the folder that holds them, and those under 8,000 Hz stand alone as signals.
It needs ffmpeg, flac, wavpack and GNU time. Every figure counts all bytes.
"""

import click
import live
import numpy as np
import peers
from compare import EFFORTS, table
from measures import best_time, has_pesq, load_classes, perceived, segmental_snr, snr

import zerodelay as zd

SPEED_SAMPLES = 6_000_000


def bitrate_of(clip, bits):
    return bits * clip.samplerate * clip.samples.shape[1]


def ours(bits=None, fixed=False, **options):
    def round_trip(clip):
        wanted = bits(clip) if callable(bits) else bits
        rate = {"bits": wanted} if fixed else {"bitrate": wanted and bitrate_of(clip, wanted)}
        data = zd.encode(clip.samples, clip.samplerate, **rate, **options)
        return zd.decode(data)[0], 8 * len(data) / clip.samples.size

    return round_trip


def figures(round_trip, clips, *measures):
    """For each measure, its value on each clip. The true bits a sample come last."""
    trips = [(clip, *round_trip(clip)) for clip in clips]
    return np.array([[*(each(clip, decoded) for each in measures), bits] for clip, decoded, bits in trips]).T


def quality(classes):
    rows = []
    for bits in (1, 2, 3, 4):
        cells = {name: [] for name in ("variable", "whole-clip", "fixed", "WavPack", "ours at its size")}
        for clips in classes.values():
            segmental, whole, true = figures(ours(bits, shaping=0), clips, segmental_snr, snr)
            cells["variable"].append(f"{segmental.mean():.2f} ({true.mean():.2f})")
            cells["whole-clip"].append(f"{whole.mean():.1f}")
            cells["fixed"].append(
                f"{figures(ours(bits, True, shaping=0), clips, segmental_snr)[0].mean():.2f}"
            )
            if bits > 1:
                theirs, sizes = figures(peers.WavPack(bits).round_trip, clips, segmental_snr)
                size_of = dict(zip((clip.name for clip in clips), sizes, strict=True))
                matched = figures(ours(lambda clip, s=size_of: s[clip.name], shaping=0), clips, segmental_snr)
                cells["WavPack"].append(f"{theirs.mean():.2f} ({sizes.mean():.2f})")
                cells["ours at its size"].append(f"{matched[0].mean():.2f} ({matched[1].mean():.2f})")
        rows += [(f"{bits} bits, {name}", row) for name, row in cells.items() if row]
    for effort in EFFORTS:
        for shaping in (1, 0):
            found = [
                figures(ours(4, effort=effort, shaping=shaping), c, segmental_snr) for c in classes.values()
            ]
            rows.append((f"4 bits, {effort}, shaping {shaping}", [f"{each[0].mean():.1f}" for each in found]))
    table("Segmental SNR in dB, with the true bits a sample", classes, rows)


def ear(classes):
    def cell(round_trip, clips):
        scores = figures(round_trip, clips, perceived)[0]
        return f"{scores.mean():.2f}" if has_pesq(clips[0]) else f"{1e5 * np.median(scores):.1f}"

    codecs = {f"zerodelay, {bits} bits": ours(bits) for bits in (4, 3, 2)}
    codecs |= {
        peer.name: peer.round_trip for peer in (peers.Opus(4), peers.Lc3plus(4), peers.WavPack(4), peers.APTX)
    }
    rows = ((name, [cell(codec, clips) for clips in classes.values()]) for name, codec in codecs.items())
    table("PESQ, or Zimtohrli distance x 1e5; the peers at 4 bits", classes, rows)


def bursts(classes):
    def worst(clip, bits):
        """The whole clip, its worst second and its worst 100 ms, over their shares."""
        share, length = bitrate_of(clip, bits) / 8 / clip.samplerate, clip.samplerate // 10
        whole = len(zd.encode(clip.samples, clip.samplerate, bitrate=bitrate_of(clip, bits)))
        found = [whole / share / len(clip.samples)]
        for window in (10 * length, length):
            sizes = []
            for phase in range(1, window, window // 5):
                encoder = zd.Encoder(
                    clip.samplerate,
                    clip.samples.shape[1],
                    bitrate=bitrate_of(clip, bits),
                    restart_interval=1e6,
                )
                parts = np.split(clip.samples, range(phase, len(clip.samples), window))
                sizes += [len(encoder.encode(part)) for part in parts][1:]
            found.append(max(sizes) / share / window)
        return found

    clips = [clip for clips in classes.values() for clip in clips]
    rows = (
        (f"{b} bits", map("{:.3f}".format, np.max([worst(c, b) for c in clips], axis=0)))
        for b in (1, 2, 4, 6)
    )
    table("The most that any stretch takes, over its share", ["clip", "second", "100 ms"], rows)


def lossless(classes, signals):
    def in_calls(clip):
        encoder = zd.Encoder(clip.samplerate, clip.samples.shape[1], lossless=True)
        parts = np.split(clip.samples, range(128, len(clip.samples), 128))
        return b"".join([*map(encoder.encode, parts), encoder.close()])

    def checked(error, **options):
        def encode(clip):
            data = zd.encode(clip.samples, clip.samplerate, max_error=error, **options)
            assert np.abs(zd.decode(data)[0] - clip.samples.astype(int)).max() <= error
            return data

        return encode

    codecs = {
        peer.name: lambda clip, peer=peer: peer.encode(clip.samples, clip.samplerate)[0]
        for peer in (peers.flac("-8"), peers.wavpack("-hh -x6"))
    }
    codecs |= {f"zerodelay {effort}": checked(0, effort=effort) for effort in EFFORTS}
    codecs |= {"normal, 128 frames a call": in_calls, "normal, max_error=2": checked(2)}
    groups = classes | {clip.name: [clip] for clip in signals}
    sizes = {
        name: np.array(
            [np.mean([8 * len(code(c)) / c.samples.size for c in clips]) for clips in groups.values()]
        )
        for name, code in codecs.items()
    }
    rows = [
        (name, [*map("{:.3f}".format, bits), f"{np.mean(1 - (bits / sizes['flac -8'])[: len(classes)]):.1%}"])
        for name, bits in sizes.items()
    ]
    table("Bits a sample", [*groups, "under FLAC, mean of the audio"], rows)


def packets(classes):
    stereo = [clip for clip in classes.get("music", []) if clip.samples.shape[1] == 2]
    for name, clips, length in ("speech16k", classes.get("speech16k"), 160), ("stereo music", stereo, 128):
        if not clips:
            continue

        def bits_of(clip, calls):
            return 8 * sum(len(datagram) for call in calls for datagram in call) / clip.samples.size

        fixed = [live.packetize(clip, length, bits=3) for clip in clips]
        rates = [bitrate_of(clip, bits_of(clip, calls)) for clip, calls in zip(clips, fixed, strict=True)]
        varied = [live.packetize(clip, length, bitrate=rate) for clip, rate in zip(clips, rates, strict=True)]
        rows = [
            ("bits a sample", [f"{np.mean([*map(bits_of, clips, sent)]):.3f}" for sent in (fixed, varied)])
        ]
        for rate, bursty in [(0, False), (0.01, False), (0.05, False), (0.01, True), (0.05, True)]:
            found = [
                [
                    segmental_snr(clip, live.receive(clip, length, calls, live.losses(rate, bursty, seed)))
                    for number, (clip, calls) in enumerate(zip(clips, sent, strict=True))
                    for seed in range(3 * number, 3 * number + (3 if rate else 1))
                ]
                for sent in (fixed, varied)
            ]
            rows.append(
                (f"{rate:.0%} {'bursty' if bursty else 'random'}", map("{:.2f}".format, np.mean(found, 1)))
            )
        table(
            f"Segmental SNR of {name} in {length}-frame packets", ["bits=3", "the same bytes, variable"], rows
        )


def speed(classes):
    clips = classes.get("music") or next(iter(classes.values()))
    stereo = [clip.samples for clip in clips if clip.samples.shape[1] == 2] or [clips[0].samples[:, [0, 0]]]
    pairs, rate = np.resize(np.concatenate(stereo), (SPEED_SAMPLES // 2, 2)), clips[0].samplerate
    sources = {"stereo": (pairs, rate), "mono": (pairs.T.reshape(-1, 1), rate)}
    if narrow := classes.get("speech16k"):
        sources["16 kHz"] = np.resize(np.concatenate([c.samples for c in narrow]), (pairs.size, 1)), 16_000

    def speeds(samples, samplerate, **options):
        data = zd.encode(samples, samplerate, **options)
        jobs = lambda: zd.encode(samples, samplerate, **options), lambda: zd.decode(data, workers=1)
        return np.array([samples.size / 1e6 / best_time(job, 3) for job in jobs])

    rows = []
    for peer in peers.flac("-5"), peers.flac("-8"), peers.wavpack("-h"), peers.wavpack("-hh -x6"):
        data, cost = peer.encode(pairs, rate)
        seconds = cost.seconds, max(peer.decode(data)[1].seconds, 0.01)
        rows.append(
            (f"{peer.name}, stereo", ["", "", *(f"{pairs.size / 1e6 / each:.1f}" for each in seconds)])
        )
    for effort in EFFORTS:
        for name, (samples, samplerate) in sources.items():
            samples = samples[: len(samples) // (4 if effort == "best" else 1)]
            fixed, cells = speeds(samples, samplerate, effort=effort), []
            for goal in {"bitrate": 4 * samplerate * samples.shape[1]}, {"lossless": True}:
                found = speeds(samples, samplerate, effort=effort, **goal)
                cells += [f"{own:.1f} ({own / other:.2f})" for own, other in zip(found, fixed, strict=True)]
            rows.append((f"zerodelay {effort}, {name}", cells))
    columns = ["4 bits, encode", "decode", "lossless, encode", "decode"]
    table("Millions of samples a second on one core, and over the fixed rate's", columns, rows)


PARTS = {part.__name__: part for part in (quality, ear, bursts, lossless, packets, speed)}


@click.command(help=__doc__)
@click.argument("folder")
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True)
def main(folder, only):
    found = load_classes(folder)
    classes = {kind: clips for kind, clips in found.items() if clips[0].samplerate >= 8000}
    signals = [clip for kind, clips in found.items() if kind not in classes for clip in clips]
    for name in only or PARTS:
        PARTS[name](*(classes, signals) if name == "lossless" else (classes,))


if __name__ == "__main__":
    main()
