"""Loads or compiles every kernel that a stream object can reach, so that no audio callback has to."""

from copy import deepcopy
from dataclasses import replace
from functools import cache, lru_cache
from itertools import product
from typing import Any, Self

import numpy as np

from zerodelay.bitstream.audio_model import EFFORTS
from zerodelay.bitstream.config import Config
from zerodelay.core.output import finish
from zerodelay.stream.modes import configure, mode_of

REHEARSAL = 1024
KINDS_OF_SOURCE = (8000, 1), (16_000, 1), (48_000, 1), (48_000, 2)  # as the presets tell them apart


@lru_cache(maxsize=64)
def ready_to_decode(config: Config, packets: bool = False) -> None:
    decoder, decoded = mode_of(config).decoder(config), np.empty((0, config.channels))
    decoder.decode(b"", decoded)
    decoder.restart()
    if packets:
        decoder.bridge(decoded)
    for dtype in ("int16", "int32", "float32"):
        finish(decoded, config, dtype)


@lru_cache(maxsize=16)
def ready_to_encode(config: Config) -> None:
    """Rehearse on one channel of a rising tone, for long enough that a learner has had its say."""
    config, time = replace(config, channels=1), np.arange(REHEARSAL)[:, None]
    encoder = mode_of(config).encoder(config, {}, False, 0)
    encoder.encode(np.sin(time) * time / REHEARSAL * config.full_scale)
    encoder.restart()


@cache
def ready_to_decode_any_stream(packets: bool = False) -> None:
    """The audio mode has a kernel for each preset."""
    textbook: dict[str, object] = {"mode": "universal", "grid": 32, "block": 64}
    for options in ({"mode": "universal"}, textbook):
        ready_to_decode(configure(8000, 1, "int16", options)[0], packets)
    for effort, lossless, form in product(EFFORTS, (False, True), KINDS_OF_SOURCE):
        options = {"effort": effort, "lossless": lossless}
        ready_to_decode(configure(*form, "int16", options, packets=packets)[0], packets)


class Ready:
    """A stream object that is as ready after unpickling in a new process as after its constructor.

    Its methods hold its `_lock`, a `core.lock.Lock`, while they change its state.
    """

    def _get_ready(self) -> None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        """A snapshot between calls, as another thread may go on while it is pickled."""
        state = vars(self)
        with state["_lock"].held:
            return deepcopy(state, {id(self): self})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._get_ready()

    def __copy__(self) -> Self:
        """A copy that shared its state with the original would corrupt both."""
        return deepcopy(self)
