"""Sound cards, through PortAudio."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import zerodelay as zd
from zerodelay.cli.pcm import Array

DTYPE = "float32"


def _library() -> Any:
    try:
        import sounddevice
    except OSError:
        advice = "install it, as with apt install libportaudio2"
        raise zd.InputError(f"sound cards need the PortAudio library; {advice}") from None
    return sounddevice


def describe_all() -> Iterator[str]:
    library = _library()
    if not (found := library.query_devices()):
        raise zd.InputError("there is no sound card; connect one, or start the sound server")
    yield "number  in out    rate  name"
    for number, device in enumerate(found):
        defaults = [kind for kind in ("input", "output") if library.default.device[kind] == number]
        system = library.query_hostapis(device["hostapi"])["name"]
        yield (
            f"{number:6} {device['max_input_channels']:3} {device['max_output_channels']:3}"
            f" {device['default_samplerate']:7.0f}  {device['name']} ({system})"
            + (f", the default {' and '.join(defaults)}" if defaults else "")
        )


class Device:
    """Found by its number or by words of its name. It is not opened until it runs."""

    def __init__(self, name: str | None, kind: Literal["input", "output"]) -> None:
        self._library, self._kind = _library(), kind
        self._failure: BaseException | None = None
        self._stream: Any = None
        self.dropouts = 0
        try:
            found = self._library.query_devices(
                int(name) if name and name.strip().isdecimal() else name, kind
            )
        except (ValueError, OverflowError, self._library.PortAudioError):
            missing = (
                f"no default {kind} device" if name is None else f"not exactly one {kind} device {name!r}"
            )
            raise zd.InputError(f"there is {missing}; choose --device from zerodelay devices") from None
        self._number, self.name = found["index"], found["name"]
        self.samplerate, self.channels = int(found["default_samplerate"]), found[f"max_{kind}_channels"]

    @property
    def latency(self) -> float:
        return float(self._stream.latency)

    def output_format(self, samplerate: int, channels: int) -> tuple[int, int]:
        """The nearest that it can play. Mono goes to two channels, as some cards would play only the left."""
        channels = min(max(channels, 2), self.channels)
        try:
            self._library.check_output_settings(self._number, channels, DTYPE, samplerate=samplerate)
        except self._library.PortAudioError:
            return self.samplerate, channels
        return samplerate, channels

    @contextmanager
    def running(
        self, samplerate: int, channels: int, frames: int, work: Callable[[Array], None] | None = None
    ) -> Iterator[Any]:
        """`work` gets each block that was captured, or that it must fill. Without it, write to the stream."""

        def callback(block: Array, _frames: int, _time: object, trouble: object) -> None:
            self.dropouts += bool(trouble)
            try:
                work(block)  # type: ignore[misc]
            except BaseException as failure:
                self._failure = failure
                raise self._library.CallbackAbort from None

        kind = self._library.InputStream if self._kind == "input" else self._library.OutputStream
        timing = {"latency": "low", "callback": callback} if work else {"latency": "high"}
        gc.freeze()  # A full collection would take longer than many blocks.
        sys.setswitchinterval(0.0005)
        try:
            with kind(samplerate, frames, self._number, channels, DTYPE, **timing) as self._stream:
                yield self._stream
        except self._library.PortAudioError as error:
            cause = f"{self.name} fails with {channels} channels at {samplerate} Hz: {error.args[0]}"
            raise zd.InputError(f"{cause}; see zerodelay devices, and close what else uses it") from None

    def check(self) -> None:
        """Raises what stopped the running device, if anything has."""
        if self._failure:
            raise self._failure
        if not self._stream.active:
            raise zd.InputError(f"{self.name} has stopped; check that it is still connected")
