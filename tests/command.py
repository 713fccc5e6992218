"""Runs the command as a user would."""

import subprocess
import sys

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


def start(*arguments, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], bufsize=0, **pipes | options)
