"""Loads or compiles every kernel that a stream object can reach, so that no audio callback has to."""

from copy import deepcopy
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np

from zerodelay.bitstream.config import Config
from zerodelay.bitstream.packing import pack, unpack
from zerodelay.coder import mode_of
from zerodelay.options import configure
from zerodelay.samples import finish


@lru_cache(maxsize=16)
def ready_to_code(config: Config) -> None:
    """Decode a frame and pass a restart point. An encoder's own kernels are its constructor's job."""
    decoder, decoded = mode_of(config).decoder(config), np.empty((1, config.channels))
    symbols = np.zeros(decoded.shape, np.uint8)
    decoder.decode(unpack(pack(symbols, config.levels), 1, config.channels, config.levels)[:0], decoded[:0])
    decoder.restart()
    finish(decoded[:0], config, "int32" if config.dtype == "int16" else "int16")


@cache
def ready_to_decode_any_stream() -> None:
    textbook: dict[str, Any] = {"mode": "universal", "grid": 32, "block": 64}
    for options in ({}, {"mode": "universal"}, textbook):
        ready_to_code(configure(8000, 1, "int16", **options)[0])


class Ready:
    """A stream object that is as ready after unpickling in a new process as after its constructor."""

    def _get_ready(self) -> None:
        raise NotImplementedError

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._get_ready()

    def __copy__(self) -> Self:
        """A copy that shared its state with the original would corrupt both."""
        return deepcopy(self)
