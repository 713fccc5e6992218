"""The `zerodelay` command."""

import os
import signal
import sys
from typing import NoReturn

import click

from zerodelay.cli.commands import zerodelay
from zerodelay.cli.recording import trap
from zerodelay.cli.reports import FAILURES, complain

INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports the signals


def _leave(number: int, _: object) -> NoReturn:
    """By an exception, which clears partial files away."""
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def main() -> NoReturn:
    """Run the command. Whatever goes wrong ends in one line and the usual exit status."""
    trap(_leave)
    try:
        with zerodelay.make_context("zerodelay", sys.argv[1:]) as context:
            zerodelay.invoke(context)
        sys.stdout.flush()
        status = 0
    except click.exceptions.Exit as finished:
        status = finished.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.ClickException as error:
        complain(error)
        status = error.exit_code
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = PIPE_CLOSED
    except FAILURES as error:
        complain(error)
        status = 1
    if status:  # Python would try again to flush what could not be written, and print that failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)
