"""Opening what callers name as files."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

File = str | os.PathLike[str] | BinaryIO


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


@contextmanager
def replacing(file: File) -> Iterator[BinaryIO]:
    """A file to write, which takes its name only once it is whole."""
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    if Path(file).exists() and not Path(file).is_file():  # a device or a pipe
        with Path(file).open("wb") as output:
            yield output
        return
    path = Path(file).resolve()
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
        raise
    finally:
        partial.unlink(missing_ok=True)
