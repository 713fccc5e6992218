"""The test vectors, as cases."""

import json
from pathlib import Path

import numpy as np

from zerodelay.bitstream.parser import Parser, Start

FOLDER = Path(__file__).parent.parent / "test_vectors"
INDEX = json.loads((FOLDER / "index.json").read_text())

STREAMS = [name for name, entry in INDEX.items() if name.endswith(".zdc") and "error" not in entry]
PACKETS = [name for name in INDEX if name.endswith(".packets")]
CHUNKS = [name for name in INDEX if name.endswith(".chunk")]
BROKEN = [name for name, entry in INDEX.items() if "error" in entry]


def data_of(name):
    return (FOLDER / name).read_bytes()


def output_of(name):
    with np.load((FOLDER / name).with_suffix(".npz")) as arrays:
        return arrays["output"]


def datagrams_of(name):
    data, datagrams = data_of(name), []
    while data:
        end = 2 + int.from_bytes(data[:2], "little")
        datagrams.append(data[2:end])
        data = data[end:]
    return datagrams


def _modes_of(name):
    return {piece.config.mode for piece in Parser().feed(data_of(name)) if isinstance(piece, Start)}


AUDIO_STREAMS = [name for name in STREAMS if _modes_of(name) == {"audio"}]
