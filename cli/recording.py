"""Ends a recording at a signal without losing it. What came from a pipe or a device cannot be read again."""

import io
import os
import select
import signal
import sys
import threading
import time
from typing import Any, BinaryIO, Self, cast

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
POLL = 0.1  # seconds between looks at whether a signal has come
GRACE = 0.3  # seconds for a pipe's writer, which may have had the same signal, to hand over the rest


def trap(handler: Any) -> dict[int, Any]:
    """Handle the signals that end a process, but not those that nohup ignores. Returns the old handlers."""
    wanted = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    return {number: signal.signal(number, handler) for number in wanted}


class Recording:
    """Once started, Ctrl-C, SIGTERM and SIGHUP only set `stopped`. They take effect on leaving the context.

    with Recording() as recording:
        recording.start()
        sink.write(sound, takewhile(lambda _: not recording.stopped, blocks))
    """

    def __init__(self) -> None:
        self.started = False
        self.input_ended = False
        self.output_can_stall = False
        """If so, a second signal ends the process at once, or a full pipe could hold it for ever."""
        self._signal = 0
        self._handlers: dict[int, Any] = {}

    @property
    def stopped(self) -> bool:
        return bool(self._signal)

    def is_live(self) -> bool:
        """Whether input is still arriving."""
        return self.started and not self.input_ended

    def start(self) -> None:
        self.started = True
        if threading.current_thread() is threading.main_thread():
            self._handlers = trap(self._stop)

    def read(self, pipe: BinaryIO) -> BinaryIO:
        """Start, and give an unread pipe that ends soon after a signal."""
        self.start()
        return cast(BinaryIO, io.BufferedReader(_Pipe(pipe.fileno(), self)))

    def stop(self) -> None:
        """As Ctrl-C would. Signals reach only the main thread, which tells the others by this."""
        self._signal = self._signal or signal.SIGINT

    def exit_if_stopped(self) -> None:
        if self._signal:
            sys.exit(128 + self._signal)

    def _stop(self, number: int, _: object) -> None:
        if self.output_can_stall:
            self.exit_if_stopped()
        self._signal = self._signal or number

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if not failure:
            self.exit_if_stopped()


class _Pipe(io.RawIOBase):
    def __init__(self, descriptor: int, recording: Recording) -> None:
        self._descriptor, self._recording = descriptor, recording
        self._deadline: float | None = None
        self._empty, self._last = True, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = os.read(self._descriptor, len(buffer)) if self._wait() else b""
        if not data:
            self._recording.input_ended = True
            if self._empty:
                self._recording.exit_if_stopped()
        self._empty = self._empty and not data
        buffer[: len(data)] = data
        return len(data)

    def _wait(self) -> bool:
        """Whether to read. Past the deadline, one more read takes what is already in the pipe."""
        while not self._last:
            if self._recording.stopped:
                self._deadline = self._deadline or time.monotonic() + GRACE
                self._last = time.monotonic() >= self._deadline
            # Windows cannot wait on a pipe, but there Ctrl-C ends the writer too.
            if sys.platform == "win32" or select.select([self._descriptor], [], [], POLL)[0]:
                return True
        return False
