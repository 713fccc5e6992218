"""What `play` does: a stream to a sound card."""

from typing import Any

import numpy as np
import samplerate as libsamplerate

import zerodelay as zd
from zerodelay.cli import devices, reports
from zerodelay.cli.flags import Place, selection
from zerodelay.cli.sources import open_input
from zerodelay.live.conference import remix
from zerodelay.stream.warmup import ready_to_decode

WRITE_FRAMES = 2048  # so that Ctrl-C need not wait for more
MAX_RATIO = 256  # libsamplerate's


def play(
    name: str,
    card: devices.Device,
    quiet: bool,
    start: Place | None = None,
    stop: Place | None = None,
    **options: Any,
) -> None:
    with open_input(name) as file, zd.Reader(file, dtype=devices.DTYPE, **options) as reader:
        config = reader.config
        reader.select(*selection(start, stop, config.samplerate))
        ready_to_decode(config)
        samplerate, channels = card.output_format(config.samplerate, config.channels)
        if channels < config.channels:
            reports.note(name, f"{card.name} lacks {config.channels} channels; playing them as mono")
        ratio, converter = samplerate / config.samplerate, libsamplerate.Resampler("sinc_medium", channels)
        if not 1 / MAX_RATIO <= ratio <= MAX_RATIO:
            raise zd.InputError(f"{card.name} cannot play {config.samplerate} Hz; decode the stream instead")
        with (
            card.running(samplerate, channels, 0) as stream,
            reports.progress(name, reader.frames, config.samplerate, quiet=quiet) as bar,
        ):
            for block in reader:
                for at in range(0, len(block), WRITE_FRAMES):
                    piece = np.ascontiguousarray(remix(block[at : at + WRITE_FRAMES], channels))
                    stream.write(piece if ratio == 1 else converter.process(piece, ratio))
                    bar.update(len(piece))
        for gap in reader.gaps:
            reports.note(name, f"gap: {gap}")
