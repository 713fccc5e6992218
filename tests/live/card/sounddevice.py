"""A stand-in with one card of 48 kHz. It captures the file `microphone` and plays to the file `speakers`."""

import os
import threading
import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np

if os.environ.get("NO_PORTAUDIO"):
    raise OSError("PortAudio library not found")

CARD = {"name": "Studio", "index": 0, "hostapi": 0, "default_samplerate": 48000.0}
CARD |= {"max_input_channels": 2, "max_output_channels": 2}
default = SimpleNamespace(device={"input": 0, "output": 0})


class PortAudioError(Exception):
    pass


def query_devices(device=None, kind=None):
    if device not in (None, 0, "Studio"):
        raise ValueError(f"No {kind} device matching {device!r}")
    return CARD if kind else [CARD]


def query_hostapis(_):
    return {"name": "Test"}


def check_output_settings(device, channels, dtype, samplerate):
    if samplerate != 48000:
        raise PortAudioError("Invalid sample rate")


class OutputStream:
    latency, active = 0.005, True

    def __init__(self, samplerate, blocksize, device, channels, dtype, latency, callback=None):
        check_output_settings(device, channels, dtype, samplerate)
        self._callback, self._block = callback, np.empty((blocksize, channels), dtype)
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.active = False
        self._thread.join()

    def write(self, block):
        with Path("speakers").open("ab") as speakers:
            speakers.write(block.tobytes())

    def _run(self):
        began = time.monotonic()
        for position in count(0, len(self._block)):
            if not (self.active and self._callback):
                return
            time.sleep(max(began + position / 48000 - time.monotonic(), 0))
            self._exchange(position)

    def _exchange(self, _):
        self._callback(self._block, len(self._block), None, None)
        self.write(self._block)


class InputStream(OutputStream):
    def _exchange(self, position):
        offset = position * self._block[0].nbytes % Path("microphone").stat().st_size
        block = np.fromfile("microphone", "f4", self._block.size, offset=offset)
        self._callback(block.reshape(-1, self._block.shape[1]), len(self._block), None, None)
