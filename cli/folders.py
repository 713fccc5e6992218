"""The files in a tree of folders."""

import os
from collections.abc import Collection
from pathlib import Path

from zerodelay.cli import reports

AUDIO_EXTENSIONS = frozenset(
    {
        "wav", "wave", "bwf", "rf64", "w64", "aif", "aiff", "aifc", "caf", "au", "snd",
        "flac", "wv", "ape", "tta", "tak", "ogg", "oga", "opus", "spx", "mp3", "mp2", "mpc", "wma",
        "m4a", "m4b", "mp4", "aac", "mka", "webm", "weba", "ac3", "eac3", "dts", "amr", "3gp",
        "sph", "nist", "voc", "8svx", "avr", "paf", "pvf", "ircam", "sf", "htk", "wve",
    }
)  # fmt: skip


def _is_special(path: Path) -> bool:
    """Opening a named pipe would wait for ever. A broken link is left for its job to report."""
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 (pathlib's can raise)


def walk(folder: str, extensions: Collection[str]) -> tuple[list[Path], bool]:
    """The files with these extensions, relative to the folder, and whether all of it could be listed.

    Hidden names are passed over: macOS keeps `._a.wav`, which is no audio, beside `a.wav`.
    """
    found: list[Path] = []
    skipped: list[Path] = []
    errors: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        paths = [Path(parent, name) for name in sorted(folders + files) if name != ".DS_Store"]
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in paths:
            if path.name.startswith("."):
                skipped.append(path)
            elif path.name in folders:
                skipped += [path] if path.is_symlink() else []
            elif path.suffix[1:].lower() in extensions and not _is_special(path):
                found.append(path.relative_to(folder))
            else:
                skipped.append(path)
    for error in errors:
        reports.complain(error)
    if skipped:
        kinds = sorted({path.suffix.lower() or path.name for path in skipped})
        reports.note(
            folder, f"skipped {len(skipped)} hidden, linked or other files ({', '.join(kinds[:10])})"
        )
    return found, not errors
