"""Opening what callers name as files."""

import os
import re
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

File = str | os.PathLike[str] | BinaryIO

MAX_LINKS = 40  # as on Linux


def opened(file: File) -> AbstractContextManager[BinaryIO]:
    """A file to read. One that came open is left open."""
    return Path(file).open("rb") if isinstance(file, str | os.PathLike) else nullcontext(file)


def seekable(file: BinaryIO) -> bool:
    """Whether seeking really works. On Windows, pipes and consoles claim that it does."""
    if not hasattr(file, "seekable") or not file.seekable():
        return False
    try:
        mode = os.fstat(file.fileno()).st_mode
    except (AttributeError, OSError):  # It has no descriptor, so its own word is all there is.
        return True
    return stat.S_ISREG(mode) or stat.S_ISBLK(mode)


def descriptor_path(name: str | os.PathLike[str]) -> Path | None:
    """The /dev/fd/N or /proc/PID/fd/N that a name such as /dev/stdout leads to, if it does."""
    path = Path(name)
    for _ in range(MAX_LINKS):
        path = Path(os.path.realpath(path.parent), path.name)
        if re.fullmatch(r"/(dev|proc/\d+(/task/\d+)?)/fd/\d{1,9}", path.as_posix()):
            return path
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _open_descriptor(path: Path) -> BinaryIO:
    """Linux opens the file behind it anew, and so would lose its position and empty it."""
    if path.parts[1] == "proc" and path.parts[2] != Path("/proc/self").resolve().name:
        return path.open("ab")
    return os.fdopen(os.dup(int(path.name)), "wb")


@contextmanager
def replacing(file: File, keep_part: Callable[[], bool] = lambda: False) -> Iterator[BinaryIO]:
    """A file to write, which takes its name only once it is whole. A descriptor is written in place.

    After an `OSError`, such as a full disk, what was written takes the name too if `keep_part()` is true.
    """
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    descriptor = descriptor_path(file)
    if descriptor or (Path(file).exists() and not Path(file).is_file()):  # a device or a pipe
        with _open_descriptor(descriptor) if descriptor else Path(file).open("wb") as output:
            yield output
        return
    path = Path(os.path.realpath(file))
    partial = path.with_name(f".zerodelay-{secrets.token_hex(6)}.part")
    try:
        with partial.open("x+b") as output:
            if path.exists():
                shutil.copymode(path, partial)
            yield output
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = os.fspath(file)
        elif keep_part() and partial.stat().st_size:
            partial.replace(path)
            error.strerror = f"{error.strerror or error}; {os.fspath(file)} has what was written"
        raise
    finally:
        partial.unlink(missing_ok=True)
