"""Two threads on one object get what one thread would, in some order."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from signals import RATE, sound

import zerodelay as zd

CALLS, CHUNK = 24, sound(8000, 2)
each_mode = pytest.mark.parametrize("mode", ["audio", "universal", "tracking"])
each_encoder = pytest.mark.parametrize(
    "kind",
    [zd.Encoder, zd.SymbolEncoder, partial(zd.PacketEncoder, session=1)],
    ids=["bytes", "symbols", "packets"],
)


def results(call, threads):
    """As bytes and sorted. Every call is the same, so their order cannot change the set."""
    with ThreadPoolExecutor(threads) as pool:
        return sorted(
            b"".join(each) if isinstance(each, list) else bytes(each)
            for each in pool.map(lambda _: call(), range(CALLS))
        )


@each_mode
@each_encoder
def test_encoders(kind, mode):
    shared, alone = (partial(kind(RATE, 2, mode=mode).encode, CHUNK) for _ in range(2))
    assert results(shared, 3) == results(alone, 1)


@each_mode
def test_symbol_decoders(mode):
    symbols = zd.SymbolEncoder(RATE, 2).encode(CHUNK)
    shared, alone = (partial(zd.SymbolDecoder(RATE, 2, mode=mode).decode, symbols) for _ in range(2))
    assert results(shared, 3) == results(alone, 1)


@each_mode
def test_decoders(mode):
    data = zd.encode(np.tile(CHUNK, (5, 1)), RATE, mode=mode)
    assert results(partial(zd.Decoder().decode, data), 3) == [bytes(zd.decode(data)[0])] * CALLS


@pytest.mark.parametrize("workers", [1, 2])
def test_readers(workers):
    data = zd.encode(np.tile(CHUNK, (CALLS, 1)), RATE, restart_interval=len(CHUNK) / RATE)
    shared, alone = (zd.Reader(io.BytesIO(data), workers=workers) for _ in range(2))
    with shared, alone:
        assert results(lambda: next(iter(shared)), 3) == sorted(map(bytes, alone))


@pytest.mark.parametrize("clone", [copy.copy, lambda coder: pickle.loads(pickle.dumps(coder))])
def test_a_copy_is_taken_between_calls(clone):
    shared, alone = zd.SymbolEncoder(RATE, 2), zd.SymbolEncoder(RATE, 2)
    long = np.tile(CHUNK, (100, 1))
    before = bytes(clone(alone).encode(CHUNK))
    alone.encode(long)
    with ThreadPoolExecutor(1) as pool:
        call, twins = pool.submit(shared.encode, long), [clone(shared)]
        while not call.done():
            twins.append(clone(shared))
    assert {bytes(twin.encode(CHUNK)) for twin in twins} <= {before, bytes(alone.encode(CHUNK))}
