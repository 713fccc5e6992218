"""The receiver's delay and concealment on simulated links.

python tests/bench/playout.py [PACKET/PULL]...     (at 48 kHz; by default 128/128 and 240/480)
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from simulator import RATE, clock_calls, play, transmit

SIZES = 32, 64, 100, 128, 160, 240, 256, 441, 480, 512, 960, 1000, 1024
PHASES, SECONDS, START = 8, 600, 0.0011


def perfect_links():
    concealing, slow = set(), {}
    for packet, pull in product(SIZES, SIZES):
        for phase in (np.arange(PHASES) / PHASES * pull + 0.5) / RATE:
            heard = play(transmit(clock_calls(2.2, packet), packet, start=phase), pull, 2)
            concealing |= {(packet, pull)} if heard.concealed(0.5) else set()
            if (excess := 1e3 * (heard.delays(phase)[50:].max() - (packet + pull) / RATE)) > 1:
                slow[packet, pull] = max(slow.get((packet, pull), 0), round(float(excess), 1))
    print(f"{len(SIZES) ** 2} pairs in {PHASES} phases: concealed after 0.5 s in {concealing or 'none'}")
    print(f"more than a packet, a pull and 1 ms, with the ms beyond the first two: {slow}")


def jittery_links(packet, pull):
    print(f"\n{packet}/{pull}: concealed after 5 s; delay in ms (median, longest); drift found")
    for jitter in (0.2, 1, 5):
        print(
            f"jitter {jitter} ms, allowing {1e3 * (packet + pull) / RATE + np.log(1000) * jitter + 2:.1f} ms"
        )
        for seed, ppm in enumerate((0, 100, -100, 500, -500)):
            calls = clock_calls(SECONDS + 1, packet)
            arrivals = transmit(calls, packet, start=START, ppm=ppm, jitter=jitter / 1e3, seed=seed)
            heard = play(arrivals, pull, SECONDS)
            delays = 1e3 * heard.delays(START, ppm)[500:]
            figures = f"{heard.concealed(5):.3%} {np.median(delays):5.1f} {delays.max():5.1f}"
            print(f"  {ppm:+4} ppm {figures} {heard.counters[-1].drift:+6.1f}", flush=True)


if __name__ == "__main__":
    if not sys.argv[1:]:
        perfect_links()
    for pair in sys.argv[1:] or ["128/128", "240/480"]:
        jittery_links(*map(int, pair.split("/")))
