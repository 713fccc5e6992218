"""Runs one job for each input, side by side, and sees that none overwrites what it should not."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISREG
from threading import Event

import click

import zerodelay as zd
from zerodelay.cli import folders, reports
from zerodelay.cli.pcm import Array
from zerodelay.cli.sinks import is_stream


@dataclass
class Job:
    input: str
    output: str
    quiet: bool
    stopping: Event = field(default_factory=Event)
    frames: int = 0
    in_tree: bool = False  # found by -r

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


def _plan(
    inputs: tuple[str, ...], output: str | None, suffix: str, quiet: bool, extensions: Collection[str]
) -> tuple[list[Job], bool]:
    """A job for each file, in folders too if there are `extensions`, and whether all could be listed."""
    jobs, listed = [], True
    trees = [name for name in inputs if extensions and name != "-" and Path(name).is_dir()]
    if trees and output is not None:
        if output in ("", "-") or (Path(output).exists() and not Path(output).is_dir()):
            raise click.UsageError(f"-r needs a folder for -o, not {output!r}")
        Path(output).mkdir(parents=True, exist_ok=True)
    for name in inputs or ("-",):
        if name not in trees:
            jobs.append(Job(name, _output_for(name, output, suffix), quiet))
            continue
        paths, whole = folders.walk(name, extensions)
        if whole and not paths:
            reports.note(name, "there is no file to code in this folder")
        listed = listed and whole and bool(paths)
        for path in paths:
            target = Path(output or name, path).with_suffix(suffix)
            jobs.append(Job(str(Path(name, path)), str(target), quiet, in_tree=True))
    return jobs, listed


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
    extensions: Collection[str] = (),
) -> None:
    """One failure does not stop the other jobs, but it is the exit status.

    With `extensions`, the files that have one are taken from each folder among the inputs.
    """
    jobs, listed = _plan(inputs, output, suffix, quiet, extensions)
    writers = Counter(os.path.realpath(job.output) for job in jobs)
    read = {_identity(job.input, 0) for job in jobs}

    def clash(job: Job) -> str | None:
        count = writers[os.path.realpath(job.output)]
        name = Path(job.output).name
        return f"{count} inputs would be written to {name}; each needs its own output" if count > 1 else None

    for job in jobs:
        if not job.in_tree and (cause := clash(job)):
            raise click.UsageError(cause)

    def attempt(job: Job) -> bool:
        try:
            if cause := clash(job):
                raise zd.InputError(cause)
            if job.input != "-" and Path(job.input).is_dir():
                raise zd.InputError("this is a directory; encode and decode walk one with -r")
            if written := _identity(job.output, 1):
                if written in read:
                    raise zd.InputError(f"the output {job.output} is also an input")
                if not is_stream(job.output) and not force:
                    raise zd.InputError(f"{job.output} exists; use -f to overwrite it")
            if job.in_tree:
                Path(job.output).parent.mkdir(parents=True, exist_ok=True)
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
            # A lone job stays on this thread, which alone can handle signals.
            succeeded = list(pool.map(attempt, jobs) if len(jobs) > 1 else map(attempt, jobs))
        finally:
            for job in jobs:
                job.stopping.set()
    if not listed or not all(succeeded):
        raise click.exceptions.Exit(1)
