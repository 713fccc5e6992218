"""Runs one job for each input, side by side, and sees that none overwrites what it should not."""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISREG

import click

import zerodelay as zd
from zerodelay.cli import folders, reports
from zerodelay.cli.pcm import Array
from zerodelay.cli.recording import POLL, Recording
from zerodelay.cli.sinks import is_stream


@dataclass
class Job:
    input: str
    output: str
    quiet: bool
    recording: Recording = field(default_factory=Recording)
    frames: int = 0
    in_tree: bool = False  # found by -r

    @property
    def name(self) -> str:
        return "stdin" if self.input == "-" else self.input

    def watch(self, blocks: Iterable[Array], frames: int | None, samplerate: int) -> Iterator[Array]:
        """Pass blocks on, counting them and showing progress."""
        with reports.progress(self.name, frames, samplerate, quiet=self.quiet) as bar:
            for block in blocks:
                if self.recording.stopped and not self.recording.started:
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


def _end_wait(name: str) -> None:
    """Opening a named pipe waits for a writer, so be one for a moment."""
    with suppress(OSError):
        if Path(name).is_fifo():
            os.close(os.open(name, os.O_WRONLY | os.O_NONBLOCK))


def _side_by_side(attempt: Callable[[Job], bool], jobs: list[Job], workers: int) -> list[bool]:
    """Each pipe gets a thread at once, since its writer may be unable to wait."""
    named = [job for job in jobs if job.input == "-" or os.path.exists(job.input)]  # noqa: PTH110 (pathlib's can raise)
    pipes = [job for job in named if not _identity(job.input, 0)]
    with ThreadPoolExecutor(max(workers, len(pipes))) as pool:
        futures = []
        try:
            for job in sorted(jobs, key=lambda job: job not in pipes):
                futures.append(pool.submit(attempt, job))
            return [future.result() for future in futures]
        finally:
            with Recording() as closing:  # A second signal must not cut the takes' endings short.
                closing.output_can_stall = any(job.recording.output_can_stall for job in jobs)
                closing.start()
                pool.shutdown(wait=False, cancel_futures=True)
                for job in jobs:
                    job.recording.stop()
                while not all(future.done() for future in futures):
                    for job in pipes:
                        _end_wait(job.input)
                    time.sleep(POLL)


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
    threads = workers or os.cpu_count() or 1
    succeeded = _side_by_side(attempt, jobs, threads) if len(jobs) > 1 else list(map(attempt, jobs))
    if not listed or not all(succeeded):
        raise click.exceptions.Exit(1)
