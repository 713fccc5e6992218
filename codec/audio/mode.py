"""The audio mode's own options, and how they and a rate's presets make its coders."""

from collections.abc import Callable, Mapping
from typing import Generic, Protocol, TypeVar

from zerodelay.audio.parameters import Shape
from zerodelay.bitstream.audio_model import EFFORTS, AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.checks import number, one_of
from zerodelay.core.mode import ModeOptions

Encoder = TypeVar("Encoder")
Decoder = TypeVar("Decoder")


class Presets(Protocol):
    def model_for(self, config: Config, effort: str, learn: bool, packets: bool) -> AudioModel: ...
    def shape_for(self, config: Config, packets: bool) -> Shape: ...


class AudioMode(Generic[Encoder, Decoder]):
    """See `zerodelay.core.mode.Mode`."""

    def __init__(
        self,
        presets: Presets,
        encoder: Callable[[Config, int, bytes, Shape], Encoder],
        decoder: Callable[[Config, int, bytes], Decoder],
    ) -> None:
        self.OPTIONS: Mapping[str, set[str]] = {"audio": {"effort", "learn", "shaping"}}
        self._presets, self._encoder, self._decoder = presets, encoder, decoder

    def plan(self, config: Config, options: ModeOptions, packets: bool) -> bytes:
        effort, learn = one_of("effort", options.get("effort", "normal"), EFFORTS), options.get("learn", True)
        return self._presets.model_for(config, effort, bool(learn), packets).to_bytes(config.version)

    def shape(self, config: Config, options: ModeOptions, packets: bool) -> Shape:
        amount = number("shaping", options.get("shaping", 1), 0, 2)
        return self._presets.shape_for(config, packets)._replace(amount=amount)

    def encoder(self, config: Config, options: ModeOptions, packets: bool, position: int) -> Encoder:
        return self._encoder(config, position, b"", self.shape(config, options, packets))

    def decoder(self, config: Config, position: int = 0, state: bytes = b"") -> Decoder:
        return self._decoder(config, position, state)
