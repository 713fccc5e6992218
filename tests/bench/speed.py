"""The fixed rate's speed beside G.726's and another release's, natively and compiled for AVX2 alone.

    python tests/bench/speed.py FOLDER [--beside OTHER/bin/python]

It takes the folder's stereo recordings, and needs ffmpeg and GNU time. The runs take turns, so that a busy
spell of the machine falls on all of them.
"""

import json
import os
import subprocess
import sys

import click
import numpy as np
import peers
from measures import best_time, load_classes

import zerodelay as zd

SAMPLES, ROUNDS = 8_000_000, 3
CASES = [(effort, form) for effort in ("fast", "normal", "best") for form in ("stereo", "mono")]
AVX2 = {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt,+movbe"}


def ours(pairs):
    """Millions of samples a second, encoding and decoding, for each case."""

    def speeds(effort, form):
        samples = pairs[: len(pairs) // (10 if effort == "best" else 1)]
        samples = samples if form == "stereo" else samples.T.reshape(-1, 1)
        data = zd.encode(samples, 44_100, effort=effort)
        jobs = lambda: zd.encode(samples, 44_100, effort=effort), lambda: zd.decode(data, workers=1)
        return [samples.size / 1e6 / best_time(job, 1) for job in jobs]

    zd.decode(zd.encode(pairs[:1], 44_100))
    return [speeds(*case) for case in CASES]


def peer_seconds(peer, pairs):
    data, cost = peer.encode(np.tile(pairs if peer.width == 2 else pairs.T.reshape(-1, 1), (3, 1)))
    return cost.seconds / 3, peer.decode(data)[1].seconds / 3


@click.command(help=__doc__)
@click.argument("folder")
@click.option("--beside", help="The Python of an environment with another release.")
@click.option("--once", is_flag=True, hidden=True)
def main(folder, beside, once):
    stereo = [c.samples for clips in load_classes(folder).values() for c in clips if c.samples.shape[1] == 2]
    pairs = np.resize(np.concatenate(stereo), (SAMPLES // 2, 2))
    if once:
        return print(json.dumps(ours(pairs)))

    def run(python, environment):
        command = [python, __file__, folder, "--once"]
        return json.loads(
            subprocess.run(command, env=os.environ | environment, capture_output=True, check=True).stdout
        )

    others = peers.COPY, peers.g726(4), peers.G722, peers.APTX
    rounds, seconds = [], []
    for _ in range(ROUNDS):
        rounds.append(
            [[run(python, cpu) for python in (sys.executable, beside) if python] for cpu in ({}, AVX2)]
        )
        seconds.append([peer_seconds(peer, pairs) for peer in others])
    copying, *seconds = np.min(seconds, axis=0)
    theirs = SAMPLES / 1e6 / (np.array(seconds) - copying)
    print("| encode / decode | millions a second | x G.726 | x the other release |\n|---|---|---|---|")
    for peer, speeds in zip(others[1:], theirs, strict=True):
        print("| {} | {:.1f} / {:.1f} | {:.2f} / {:.2f} | |".format(peer.name, *speeds, *speeds / theirs[0]))
    for cpu, found in zip(("native", "AVX2"), np.max(rounds, axis=0), strict=True):
        for case, new, old in zip(CASES, found[0], found[-1], strict=True):
            cells = *new, *new / theirs[0], *new / old
            print(
                "| {}, {}, {} | {:.1f} / {:.1f} | {:.2f} / {:.2f} | {:.2f} / {:.2f} |".format(
                    *case, cpu, *cells
                )
            )
    return None


if __name__ == "__main__":
    main()
