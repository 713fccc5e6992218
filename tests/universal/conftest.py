"""The two modes through the coder protocol, with no framing."""

from typing import NamedTuple

import numpy as np
import pytest

from zerodelay import universal
from zerodelay.bitstream.config import Config
from zerodelay.stream import modes


class Run(NamedTuple):
    config: Config
    encoder: object
    symbols: np.ndarray
    decoded: np.ndarray
    states: dict  # by the frame that each precedes
    loss: float  # the summed squared error


def _configure(mode, levels, channels=1, dtype="float64", seed=0, **options):
    return modes.configure(8000, channels, dtype, {"mode": mode, "levels": levels, "seed": seed, **options})[
        0
    ]


def _code(samples, mode, levels, cuts=(), seed=0, **options):
    frames = samples.reshape(len(samples), -1).astype(float)
    config = _configure(mode, levels, frames.shape[1], samples.dtype.name, seed, **options)
    encoder, states = universal.encoder(config, options, False, 0), {}
    symbols, decoded = np.empty(frames.shape, np.uint8), np.empty(frames.shape)
    for start, stop in zip([0, *cuts], [*cuts, len(frames)], strict=True):
        states[start] = encoder.restart()
        encoder.encode(frames[start:stop], symbols[start:stop], decoded[start:stop])
    return Run(config, encoder, symbols, decoded, states, float(np.square(frames - decoded).sum()))


def _decode(config, symbols, state=b""):
    decoded = np.empty(symbols.shape)
    universal.decoder(config, 0, state).decode(symbols, decoded)
    return decoded


def _least_loss(samples, levels):
    ckwrap = pytest.importorskip("ckwrap")
    values, counts = np.unique(samples.astype(float), return_counts=True)
    if len(values) <= levels:
        return 0.0
    fit = ckwrap.ckmeans(values, levels, weights=counts.astype(float))
    return float(counts @ np.square(values - fit.centers[fit.labels]))


@pytest.fixture(scope="session")
def configure():
    return _configure


@pytest.fixture(scope="session")
def code():
    """Encode samples, in calls that end at `cuts`."""
    return _code


@pytest.fixture(scope="session")
def decode():
    return _decode


@pytest.fixture(scope="session")
def least_loss():
    """The best quantizer's summed squared error, by exact k-means."""
    return _least_loss
