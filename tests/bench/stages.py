"""What each stage of the audio mode gains: the segmental SNR that is lost without it, at 4 bits.

python tests/bench/stages.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from measures import load_classes, segmental_snr

sys.path.append(str(Path(__file__).parent.parent))
from ablation import REMOVALS, decoded_without

if __name__ == "__main__":
    classes = {
        kind: clips for kind, clips in load_classes(sys.argv[1]).items() if clips[0].samplerate >= 8000
    }

    def figures(effort, stage):
        def of(clip):
            return segmental_snr(clip, np.rint(decoded_without(stage, clip.samples, clip.samplerate, effort)))

        return np.array([np.mean([of(clip) for clip in clips]) for clips in classes.values()])

    print(f"| stage | effort | {' | '.join(classes)} |")
    whole = {effort: figures(effort, None) for effort in ("fast", "normal", "best")}
    for stage, (effort, _) in REMOVALS.items():
        gains = whole[effort] - figures(effort, stage)
        print(f"| {stage} | {effort} | {' | '.join(f'{gain:.1f}' for gain in gains)} |", flush=True)
