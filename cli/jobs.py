"""Runs one job for each input, side by side, and sees that none overwrites what it should not."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISREG
from threading import Event

import click

import zerodelay as zd
from zerodelay.cli import reports
from zerodelay.cli.pcm import Array


@dataclass
class Job:
    input: str
    output: str
    quiet: bool
    stopping: Event = field(default_factory=Event)
    frames: int = 0

    @property
    def name(self) -> str:
        return "stdin" if self.input == "-" else self.input

    def watch(self, blocks: Iterable[Array], frames: int | None, samplerate: int) -> Iterator[Array]:
        """Pass blocks on, counting them and showing progress."""
        with reports.progress(self.name, frames, samplerate, quiet=self.quiet) as bar:
            for block in blocks:
                if self.stopping.is_set():
                    raise CancelledError
                yield block
                self.frames += len(block)
                bar.update(len(block))

    def report(self, outcome: str) -> None:
        if not self.quiet:
            reports.say(f"{self.name} -> {'stdout' if self.output == '-' else self.output}: {outcome}")


def _output_for(name: str, output: str | None, suffix: str) -> str:
    if output is not None and (output == "-" or not Path(output).is_dir()):
        if not output or output.endswith(os.sep):
            raise click.UsageError(f"there is no folder {output!r}")
        return output
    if name == "-":
        if output:
            raise click.UsageError("stdin has no name to give a file in a folder; give -o a file")
        return "-"
    return str(Path(output or Path(name).parent, Path(name).stem + suffix))


def _identity(name: str, stream: int) -> tuple[int, int] | None:
    """What tells one regular file from another, through any link or redirection."""
    with suppress(OSError):
        status = os.fstat(stream) if name == "-" else Path(name).stat()
        return (status.st_dev, status.st_ino) if S_ISREG(status.st_mode) else None
    return None


def run(
    work: Callable[[Job], None],
    suffix: str,
    inputs: tuple[str, ...],
    output: str | None,
    force: bool,
    quiet: bool,
    workers: int | None,
) -> None:
    """One failure does not stop the other jobs, but it is the exit status."""
    jobs = [Job(name, _output_for(name, output, suffix), quiet) for name in inputs or ("-",)]
    target, count = Counter(os.path.realpath(job.output) for job in jobs).most_common(1)[0]
    if count > 1:
        raise click.UsageError(
            f"{count} inputs would be written to {Path(target).name}; each needs its own output"
        )
    read = {_identity(job.input, 0) for job in jobs}

    def attempt(job: Job) -> bool:
        try:
            if written := _identity(job.output, 1):
                if written in read:
                    raise zd.InputError(f"the output {job.output} is also an input")
                if job.output != "-" and not force:
                    raise zd.InputError(f"{job.output} exists; use -f to overwrite it")
            work(job)
        except BrokenPipeError:
            raise
        except reports.FAILURES as error:
            reports.complain(error, job.name)
            return False
        return True

    reports.announce_compiling()
    with ThreadPoolExecutor(workers or os.cpu_count()) as pool:
        try:
            # A lone job stays on this thread, where Ctrl-C can break into a read from a pipe.
            succeeded = list(pool.map(attempt, jobs) if len(jobs) > 1 else map(attempt, jobs))
        finally:
            for job in jobs:
                job.stopping.set()
    if not all(succeeded):
        raise click.exceptions.Exit(1)
