"""Audio files of every kind, made without the product, and the two ways of handing one to it."""

import io
import os
import struct
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import av
import numpy as np
import soundfile
from signals import RATE, sound

from zerodelay.cli.sources import open_source

SAMPLES = sound(9001, 2)
WAYS = ["file", "pipe"] if os.name == "posix" else ["file"]


def _pour(pipe, data):
    with suppress(BrokenPipeError):  # A reader that refuses the header reads no further.
        pipe.write_bytes(data)


@contextmanager
def opened(data, way, folder):
    """A source that reads `data` from a file or from a pipe."""
    path = folder / "input"
    path.unlink(missing_ok=True)
    if way == "pipe":
        os.mkfifo(path)
        threading.Thread(target=_pour, args=[path, data], daemon=True).start()
    else:
        path.write_bytes(data)
    with open_source(str(path)) as source:
        yield source


def saved(samples=SAMPLES, rate=RATE, **arguments):
    """As libsndfile writes them."""
    soundfile.write(file := io.BytesIO(), samples, rate, **{"format": "WAV"} | arguments)
    return file.getvalue()


def by_ffmpeg(form, codec, samples=SAMPLES, rate=RATE, layout="stereo", tags=(), pipe=False, **options):
    """As FFmpeg writes 16-bit samples."""
    file = io.BytesIO()
    with av.open(SimpleNamespace(write=file.write) if pipe else file, "w", form) as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec, rate, options, layout=layout)
        if codec == "wavpack":
            stream.codec_context.format = "s16p"
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def patched(data, at, form, *values):
    return data[:at] + struct.pack(form, *values) + data[at + struct.calcsize(form) :]


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def riff(samples=SAMPLES, rate=RATE, bits=16, before=b"", after=b"", extension=b"", mask=None):
    """A WAV file of the top `bits` of integer samples, with any chunks around them."""
    channels, width = samples.shape[1], (bits + 7) // 8
    data = samples.reshape(-1, 1).view(np.uint8)[:, -width:].tobytes()
    if mask is not None:
        extension = struct.pack("<HHII", 22, bits, mask, 1) + bytes.fromhex("00001000800000aa00389b71")
    numbers = 1 if mask is None else 0xFFFE, channels, rate, rate * channels * width, channels * width, bits
    form = chunk(b"fmt ", struct.pack("<HHIIHH", *numbers) + extension)
    return chunk(b"RIFF", b"WAVE" + form + before + chunk(b"data", data) + after)


def _crc(data, polynomial, bits):
    value = 0
    for byte in data:
        value ^= byte << bits - 8
        for _ in range(8):
            value = value << 1 ^ (polynomial | 1 << bits) * (value >> bits - 1)
    return value.to_bytes(bits // 8)


def flac(samples, bits=16, rate=RATE, comments=(), blocks=()):
    """A FLAC file of one verbatim frame (RFC 9639). `blocks` are further metadata, as (type, body)."""
    frames, channels = samples.shape
    facts = (rate << 44 | channels - 1 << 41 | bits - 1 << 36 | frames).to_bytes(8)
    texts = b"".join(struct.pack("<I", len(text.encode())) + text.encode() for text in comments)
    blocks = [
        (0, struct.pack(">HH", frames, frames) + bytes(6) + facts + bytes(16)),
        *blocks,
        (0x84, struct.pack("<II", 0, len(comments)) + texts),
    ]
    head = b"\xff\xf8" + bytes([0x70, channels - 1 << 4, 0]) + (frames - 1).to_bytes(2)
    values = samples.T.astype(np.int64) >> 8 * samples.itemsize - bits & (1 << bits) - 1
    body = "".join("00000010" + "".join(f"{value:0{bits}b}" for value in channel) for channel in values)
    body += "0" * (-len(body) % 8)
    frame = head + _crc(head, 0x07, 8) + int(body, 2).to_bytes(len(body) // 8)
    metadata = b"".join(bytes([kind]) + len(data).to_bytes(3) + data for kind, data in blocks)
    return b"fLaC" + metadata + frame + _crc(frame, 0x8005, 16)
