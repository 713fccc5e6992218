"""Runs the command as a user would."""

import io
import subprocess
import sys
from contextlib import redirect_stderr

from zerodelay.cli.commands import zerodelay

COMMAND = [sys.executable, "-m", "zerodelay"]


def run(*arguments, stdin=b"", **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], input=stdin, check=False, timeout=200, **options)


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(*arguments, **options):
    """The one line of a failure."""
    result = run(*arguments, **options)
    lines = [line for line in result.stderr.decode().splitlines() if "compiling" not in line]
    assert result.returncode in (1, 2)
    assert len(lines) == 1, lines
    return lines[0]


def call(*arguments, status=0):
    """In this process, which is far quicker. Gives the notes and errors."""
    with redirect_stderr(io.StringIO()) as said:
        result = zerodelay.main([*map(str, arguments), "-q"], standalone_mode=False)
    assert (result or 0) == status, said.getvalue()
    return [line for line in said.getvalue().splitlines() if "compiling" not in line]


def start(*arguments, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], bufsize=0, **pipes | options)
