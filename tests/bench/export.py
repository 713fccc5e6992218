"""The exports at full size: their bytes, speed, size and safety, and other processors. It prints Markdown.

    python tests/bench/export.py FOLDER [--only PART]...

It needs cc and Node. `emulated` needs Debian's qemu-user, qemu-system-arm, gcc-aarch64-linux-gnu,
libc6-dev-arm64-cross, gcc-arm-none-eabi and libnewlib-arm-none-eabi, and `browser` needs chromium.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import click
import numpy as np
from compare import table
from export_browser import round_trip
from measures import best_time, load_classes

import zerodelay as zd
from zerodelay.export.folder import export
from zerodelay.export.targets import PROCESSORS
from zerodelay.stream.modes import configure, mode_of

sys.path.append(str(Path(__file__).parent.parent))
from exported import HOST, Export
from hostile import Choices, forged_bytes, spoiled_bytes
from vectors import AUDIO_STREAMS, BROKEN, data_of, output_of

HERE, SCRATCH = Path(__file__).parent, tempfile.TemporaryDirectory()
GOALS = {"4 bits": {}, "bitrate": {"bitrate": 4}, "lossless": {"lossless": True}}
SPEED_FRAMES = 1_000_000


def options_of(goal, rate, channels):
    return {"bitrate": 4 * rate * channels} if goal == "bitrate" else GOALS[goal]


@cache
def built(target, goal="4 bits", rate=48_000, channels=2, cpu=None):
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    return folder, export(folder, target, rate, channels, cpu=cpu, **options_of(goal, rate, channels))


def stereo(clips):
    return np.concatenate([clip.samples for clip in clips if clip.samples.shape[1] == 2])


def same_bytes(clips):
    forms, rows = defaultdict(list), []
    for clip in clips:
        forms[clip.samplerate, clip.samples.shape[1]].append(clip.samples)
    for target in HOST, "wasm32":
        same = Counter()
        for goal in GOALS:
            for form, recordings in forms.items():
                library = Export(built(target, goal, *form)[0])
                for samples in recordings:
                    data = zd.encode(samples, form[0], **options_of(goal, *form))
                    heard = library.decode(data, "int16")
                    same[goal] += b"".join(library.encode([samples])) == data and np.array_equal(
                        heard, zd.decode(data)[0]
                    )
        rows.append((target, [f"{same[goal]} of {len(clips)}" for goal in GOALS]))
    table("Clips with Python's bytes and samples", GOALS, rows)


def sizes(_):
    def row(target):
        found = [built(target, goal)[1] for goal in ("4 bits", "bitrate")]
        folder = built(target)[0]
        if target == "wasm32":
            code = [" / ".join(f"{facts['code_size'] / 1e3:.0f}" for facts in found), ""]
        else:
            lines = subprocess.check_output(["size", folder / "libzerodelay.a"], text=True).splitlines()[1:]
            code = [f"{int(line.split()[0]) / 1e3:.0f}" for line in lines]
        memory = [[f["encoder_size"], f["decoder_size"] + 128 * f["decoder_frame_size"]] for f in found]
        return target, [*code, *(f"{a / 1e3:.0f} / {b / 1e3:.0f}" for a, b in zip(*memory, strict=True))]

    columns = ["encoder's code", "decoder's", "encoder's memory", "decoder's, for 128-frame calls"]
    table("kB for 48 kHz stereo, at a fixed / a variable rate", columns, map(row, PROCESSORS))


NODE = """
import { readFileSync } from "node:fs";
import { Decoder, Encoder, load } from "./zerodelay.mjs";
const codec = await load(), pcm = new Int16Array(new Uint8Array(readFileSync(0)).buffer), found = [];
function seconds(job) {
  const began = performance.now();
  job();
  return (performance.now() - began) / 1000;
}
for (const length of [pcm.length, 256]) {
  const calls = Array.from({ length: pcm.length / length }, (_, n) => pcm.slice(n * length, ++n * length));
  let parts;
  const encode = (encoder = new Encoder(codec)) => (parts = calls.map((call) => encoder.encode(call)));
  const decode = (decoder = new Decoder(codec)) => parts.forEach((part) => decoder.decode(part));
  for (const job of [encode, decode]) found.push(Math.min(...Array.from({ length: 5 }, () => seconds(job))));
}
console.log(JSON.stringify(found));
"""


def speed(clips):
    pairs = np.resize(stereo(clips), (SPEED_FRAMES, 2))

    def in_c(goal, cpu):
        library, data = (
            Export(built(HOST, goal, cpu=cpu)[0]),
            zd.encode(pairs, 48_000, **options_of(goal, 48_000, 2)),
        )
        state, pcm = library.area(library("zd_decoder_size", 2)), library.copy(pairs)
        room, stream = (
            library.area(library("zd_encode_bound", len(pairs))),
            library.copy(np.frombuffer(data, "u1")),
        )

        def encode():
            library("zd_encoder_init", state, len(state))
            library("zd_encode", state, pcm, len(pairs), room, len(room))

        def decode():
            library("zd_decoder_init", state, len(state), 0)
            at = 0
            while at < len(stream):
                at += library("zd_decoder_push", state, stream[at:], len(stream) - at)
                library("zd_decoder_pull", state, room[7:], 0, 32768)

        return encode, decode

    def in_python(goal):
        data = zd.encode(pairs, 48_000, **(options := options_of(goal, 48_000, 2)))
        return lambda: zd.encode(pairs, 48_000, **options), lambda: zd.decode(data, workers=1)

    def in_kernel(goal):
        """On blocks that stay in the cache, with no conversion, framing or restart points."""
        config, options = configure(48_000, 2, "int16", options_of(goal, 48_000, 2))
        blocks, payloads = np.array_split(pairs.astype(float), 64), []

        def encode():
            coder = mode_of(config).encoder(config, options, False, 0)
            payloads[:] = [coder.encode(block.copy())[1] for block in blocks]

        def decode():
            coder = mode_of(config).decoder(config)
            for block, payload in zip(blocks, payloads, strict=True):
                coder.decode(payload, np.empty_like(block))

        return encode, decode

    def cell(seconds):
        return " / ".join(f"{len(pairs) / 48_000 / each:.0f}" for each in seconds)

    rows = defaultdict(list)
    for goal in GOALS:
        jobs = {"Python": in_python(goal), "its kernel alone": in_kernel(goal)}
        jobs |= {f"C, {cpu}": in_c(goal, cpu) for cpu in ("native", PROCESSORS[HOST][0])}
        rounds = [[[best_time(job, 1) for job in both] for both in jobs.values()] for _ in range(9)]
        for name, seconds in zip(jobs, np.min(rounds, axis=0), strict=True):
            rows[name].append(cell(seconds))
        (script := built("wasm32", goal)[0] / "speed.mjs").write_text(NODE)
        seconds = json.loads(subprocess.check_output(["node", script], input=pairs.tobytes()))
        rows["Node"].append(cell(seconds[:2]))
        rows["Node, 128 frames a call"].append(cell(seconds[2:]))
    table("Times real time for 48 kHz stereo, encoding / decoding", GOALS, rows.items())


def mutated(_):
    rows = []
    for target, count in (HOST, 100_000), ("wasm32", 10_000):
        library, generator, results = Export(built(target)[0]), random.Random(1), Counter()
        for number in range(count):
            data = (forged_bytes if number % 4 else spoiled_bytes)(Choices(generator.randbytes(600)))
            found = library.survives(data, Choices(generator.randbytes(30)))
            results[found if isinstance(found, int) else 0] += 1
        rows.append((target, [str(results[code]) for code in (0, -3, -4, -5, -6)]))
    table("Mutated streams", ["decoded", "too small", "damaged", "cut short", "unsupported"], rows)


def emulated(clips):
    boards = {
        "thumbv7em-none-eabihf": ("cortex-m4", "mps2-an386", 0),
        "thumbv8m.main-none-eabihf": ("cortex-m33", "mps2-an505", 0x10000000),
    }
    samples, rows = stereo(clips)[:40_000], []
    for target in "aarch64-linux-gnu", *boards:
        folder = built(target)[0]
        sources = ["-O2", "-I.", HERE / "export_emulated.c", "libzerodelay.a", "-lm", "-o", "program"]
        compiler, runner = ["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64", "program"]
        if target in boards:
            cpu, board, origin = boards[target]
            compiler = ["arm-none-eabi-gcc", f"-mcpu={cpu}", "-mfloat-abi=hard", "--specs=rdimon.specs"]
            compiler += [f"-Wl,--section-start=.vectors={origin:#x},-Ttext-segment={origin + 0x10000:#x}"]
            runner = ["qemu-system-arm", "-M", board, "-nographic", "-semihosting", "-kernel", "program"]
        subprocess.run([*compiler, *sources], cwd=folder, check=True)

        def run(job, data, folder=folder, runner=runner):
            """The result's code and the output."""
            (folder / "input").write_bytes(bytes([job]) + data)
            subprocess.run(runner, cwd=folder, stdin=subprocess.DEVNULL, check=True, timeout=300)
            return int((folder / "result").read_text()), (folder / "output").read_bytes()

        formats = {"int16": 0, "int32": 1, "float32": 2, "float64": 3}
        outputs = {name: output_of(name) for name in AUDIO_STREAMS}
        right = sum(
            run(formats[x.dtype.name], data_of(name)) == (0, x.tobytes()) for name, x in outputs.items()
        )
        refused = sum(run(0, data_of(name))[0] < 0 for name in BROKEN)
        encoder = zd.Encoder(48_000, 2)
        data = b"".join([*map(encoder.encode, np.split(samples, len(samples) // 100)), encoder.close()])
        same = run(9, samples.tobytes()) == (0, data)
        rows.append((target, [f"{right} of {len(outputs)}", f"{refused} of {len(BROKEN)}", str(same)]))
    table("Under qemu", ["vectors decoded", "broken ones refused", "encodes as Python does"], rows)


def browser(clips):
    rows = (
        (
            goal,
            round_trip(
                built("wasm32", goal, 44_100)[0],
                stereo(clips),
                options_of(goal, 44_100, 2),
                shutil.which("chromium"),
            ),
        )
        for goal in GOALS
    )
    table(
        "The example page in Chromium", ["seconds played", "gaps", "SNR, dB", "coded twice in Python"], rows
    )


PARTS = {part.__name__: part for part in (same_bytes, sizes, speed, mutated, emulated, browser)}


@click.command(help=__doc__)
@click.argument("folder")
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True)
def main(folder, only):
    clips = [clip for clips in load_classes(folder).values() for clip in clips]
    for name in only or PARTS:
        PARTS[name](clips)


if __name__ == "__main__":
    main()
