"""What `encode` and `decode` do with one input."""

import math
from typing import Any

import zerodelay as zd
from zerodelay.cli import reports
from zerodelay.cli.flags import Place
from zerodelay.cli.jobs import Job
from zerodelay.cli.sinks import Sink, Sound, open_output
from zerodelay.cli.sources import open_input, open_source


def encode(
    job: Job,
    raw: str | None = None,
    rate: int | None = None,
    channels: int | None = None,
    tags: tuple[tuple[str, str], ...] = (),
    **options: Any,
) -> None:
    with open_output(job.output) as output, open_source(job.input, raw, rate, channels) as source:
        options = {"subtype": source.subtype, "channel_mask": source.channel_mask, **options}
        encoder = zd.Encoder(
            source.samplerate,
            source.channels,
            source.dtype,
            tags=source.tags | dict(tags),
            measure=not job.quiet,
            **options,
        )
        size = output.write(encoder.encode(b""))
        output.flush()  # With the header, a decoder down the pipe can get ready before the first sample.
        for block in job.watch(source.blocks, source.frames, source.samplerate):
            size += output.write(encoder.encode(block))
            output.flush()
        size += output.write(encoder.close())
        output.flush()
    if encoder.clipped:
        reports.say(
            f"zerodelay: {job.name}: {encoder.clipped} samples were outside the value range and were clipped"
        )
    quality = "no error" if encoder.snr in (None, math.inf) else f"SNR {encoder.snr:.1f} dB"
    job.report(f"{reports.rate(size, job.frames, source.samplerate, source.channels)}, {quality}")


def decode(
    job: Job,
    raw: str | None = None,
    subtype: str | None = None,
    start: Place | None = None,
    stop: Place | None = None,
    **options: Any,
) -> None:
    with open_input(job.input) as file, zd.Reader(file, **options) as reader:
        config, sink = reader.config, Sink(job.output, subtype or reader.subtype, raw)
        reader.dtype = sink.dtype
        reader.select(*(None if place is None else place.frame(config.samplerate) for place in (start, stop)))
        sound = Sound(config.samplerate, config.channels, config.channel_mask, reader.tags, reader.frames)
        sink.write(sound, job.watch(reader, reader.frames, config.samplerate))
    for gap in reader.gaps:
        reports.say(f"zerodelay: {job.name}: gap: {gap}")
    job.report(f"{job.frames / config.samplerate:.2f} s, {job.frames} frames at {config.samplerate} Hz")
