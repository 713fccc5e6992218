"""What `encode` and `decode` do with one input."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import zerodelay as zd
from zerodelay.cli import reports
from zerodelay.cli.flags import Place, selection
from zerodelay.cli.jobs import Job
from zerodelay.cli.pcm import Array
from zerodelay.cli.sinks import Sink, Sound, is_stream, open_output
from zerodelay.cli.sources import open_input, open_source
from zerodelay.cli.tags import Metadata, joined, within_limits
from zerodelay.core.intake import FAINTEST_PEAK, faint_channels
from zerodelay.stream.files import seekable


class _Ending:
    """A pipe cannot be read again, so its output is finished before a failure is raised."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._failure: zd.Error | None = None

    @contextmanager
    def deferring(self, live: bool = True) -> Iterator[None]:
        job, recording = self._job, self._job.recording
        try:
            yield
        except zd.Error as error:
            if not (live and recording.started and (job.frames or recording.stopped)):
                raise
            if not (recording.stopped and recording.input_ended):  # The signal cut it short.
                self._failure = error
        if not job.frames and not is_stream(job.output):
            self.raise_failure()
            recording.exit_if_stopped()  # An empty take does not replace an old file.

    def raise_failure(self) -> None:
        if self._failure:
            raise zd.InputError(f"{self._failure}; the output has the first {self._job.frames} frames")


def encode(
    job: Job,
    raw: str | None = None,
    rate: int | None = None,
    channels: int | None = None,
    tags: tuple[tuple[str, str], ...] = (),
    **options: Any,
) -> None:
    given = joined(tags)
    with job.recording as recording:
        ending = _Ending(job)
        with (
            open_output(job.output, recording) as output,
            open_source(job.input, raw, rate, channels, recording=recording, wait_for_tags=True) as source,
        ):
            recording.output_can_stall = not seekable(output)
            options = {"subtype": source.subtype, "channel_mask": source.channel_mask, **options}
            kept = within_limits(source.tags | given)
            encoder = zd.Encoder(
                source.samplerate,
                source.channels,
                source.dtype,
                tags=kept | given,
                measure=not job.quiet,
                **options,
            )
            size, peaks = output.write(encoder.encode(b"")), np.zeros(source.channels)
            output.flush()  # With the header, a decoder down the pipe can get ready before the first sample.
            # A compressed format on a pipe has been read to its end by now, and is treated as a file.
            with ending.deferring(recording.stopped or recording.is_live()):
                for block in job.watch(source.blocks, source.frames, source.samplerate):
                    size += output.write(encoder.encode(block))
                    output.flush()
                    if block.dtype.kind == "f" and peaks.min() < FAINTEST_PEAK:
                        peaks = np.maximum(peaks, np.abs(block).max(axis=0))
            size += output.write(encoder.close())
            output.flush()
        _note_metadata(job.name, source.metadata, kept, given)
        if encoder.clipped:
            reports.note(job.name, f"{encoder.clipped} samples were outside --value-range and were clipped")
        if not options.keys() & {"value_range", "max_error"} and (faint := faint_channels(peaks[None])):
            loss = f"channel {', '.join(map(str, faint))} stays under {FAINTEST_PEAK:g}"
            reports.note(job.name, f"{loss}, too faint to code well: scale it up")
        ending.raise_failure()
        quality = "no error" if encoder.snr in (None, math.inf) else f"SNR {encoder.snr:.1f} dB"
        job.report(f"{reports.rate(size, job.frames, source.samplerate, source.channels)}, {quality}")


def _note_metadata(name: str, metadata: Metadata, kept: dict[str, str], given: dict[str, str]) -> None:
    too_long = [f"the tag {key}" for key in metadata.tags if key not in kept]
    if dropped := dict.fromkeys(metadata.dropped + too_long):
        reports.note(name, f"the stream does not keep {', '.join(dropped)}")
    if doubtful := dict.fromkeys(key for key in metadata.doubtful if key not in given):
        reports.note(name, f"these tags are not UTF-8, so check them with info: {', '.join(doubtful)}")


def decode(
    job: Job,
    raw: str | None = None,
    extension: str | None = None,
    subtype: str | None = None,
    start: Place | None = None,
    stop: Place | None = None,
    **options: Any,
) -> None:
    def blocks() -> Iterator[Array]:
        with ending.deferring():
            try:
                yield from job.watch(reader, reader.frames, config.samplerate)
            except zd.PrecisionError as error:
                raise zd.InputError(f"{error}; give --subtype {error.subtype}") from None

    with job.recording as recording:
        ending, recording.output_can_stall = _Ending(job), is_stream(job.output)
        with open_input(job.input, recording) as file, zd.Reader(file, **options) as reader:
            config, sink = reader.config, Sink(job.output, subtype or reader.subtype, raw, extension)
            reader.dtype = sink.dtype
            if not subtype and not raw:
                reader.refuse_finer_streams()
            reader.select(*selection(start, stop, config.samplerate))
            sink.write(
                Sound(config.samplerate, config.channels, config.channel_mask, reader.tags, reader.frames),
                blocks(),
                recording,
            )
        for gap in reader.gaps:
            reports.note(job.name, f"gap: {gap}")
        ending.raise_failure()
        job.report(f"{job.frames / config.samplerate:.2f} s, {job.frames} frames at {config.samplerate} Hz")
