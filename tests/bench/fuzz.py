"""Coverage-guided fuzzing with atheris, with the compiled loops' bounds checked.

    python tests/bench/fuzz.py forged_stream -max_total_time=120

The targets are in tests/hostile.py. Other arguments go to libFuzzer.
"""

import os
import sys
from importlib import import_module
from pathlib import Path
from types import FunctionType

import atheris

os.environ["NUMBA_BOUNDSCHECK"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1]))

# Numba cannot compile instrumented functions, so only the modules without kernels guide the search.
GUIDES = ("bitstream.parser", "bitstream.config", "bitstream.packets", "bitstream.parity")
GUIDES += ("stream.timeline", "stream.seeking", "stream.reader")
GUIDES += ("live.inbox", "live.follower", "live.receiver", "live.playout", "cli.wav", "cli.sources")

if __name__ == "__main__":
    from hostile import TARGETS, Choices

    for module in GUIDES:
        for value in list(vars(import_module(f"zerodelay.{module}")).values()):
            for function in vars(value).values() if isinstance(value, type) else [value]:
                if isinstance(function, FunctionType) and function.__module__ == f"zerodelay.{module}":
                    atheris.instrument_func(function)
    target = TARGETS[sys.argv.pop(1)]
    atheris.Setup([*sys.argv, "-len_control=0", "-max_len=800"], lambda data: target(Choices(data)))
    atheris.Fuzz()
