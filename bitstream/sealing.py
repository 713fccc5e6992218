"""Datagrams sealed with ChaCha20-Poly1305 (RFC 8439), and opened at most once each.

    sealed    sender (8 bytes) | counter (32 bits) | the datagram, encrypted | tag (16 bytes)

The first two fields are the nonce. SRTP counts its packets likewise, but agrees on a new key for each
call. Here the key stays, so each sender draws a name of its own at random.
"""

import os
import secrets
import struct
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from zerodelay.bitstream.packets import KEY_SIZE
from zerodelay.checks import as_bytes
from zerodelay.errors import InputError

NONCE, TAG_SIZE = struct.Struct("<8sI"), 16
OVERHEAD = NONCE.size + TAG_SIZE
COUNTERS, REPLAY_WINDOW = 1 << 32, 1 << 12


class _Keyed:
    def __init__(self, key: bytes) -> None:
        self._key = as_bytes(key)
        if len(self._key) != KEY_SIZE:
            raise InputError(f"a key has {KEY_SIZE} bytes, not {len(self._key)}")
        self._cipher = ChaCha20Poly1305(self._key)


class Sealer(_Keyed):
    """A copy, a pickle and a forked process each take a new name, so none repeats the original's nonces."""

    forks = 0  # between the first process and this one, whose number the system may have used before

    def __init__(self, key: bytes) -> None:
        super().__init__(key)
        self._process, self._sender, self._counter = (0, 0), b"", COUNTERS

    def __reduce__(self) -> tuple[type["Sealer"], tuple[bytes]]:
        return Sealer, (self._key,)

    def seal(self, datagram: bytes) -> bytes:
        process = os.getpid(), Sealer.forks
        if self._counter == COUNTERS or process != self._process:
            self._process, self._sender, self._counter = process, secrets.token_bytes(8), 0
        nonce = NONCE.pack(self._sender, self._counter)
        self._counter += 1
        return nonce + self._cipher.encrypt(nonce, datagram, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(Sealer, "forks", Sealer.forks + 1))


class Opened(NamedTuple):
    datagram: bytes
    sender: bytes
    overtaken: bool  # by one that was sealed later


class Opener(_Keyed):
    """Remembers each sender's latest counters in a bit mask, as IPsec's anti-replay window does."""

    def __init__(self, key: bytes, windows: dict[bytes, tuple[int, int]] | None = None) -> None:
        super().__init__(key)
        self._windows = windows or {}  # Only a holder of the key can add one, so none is ever forgotten.

    def __reduce__(self) -> tuple[type["Opener"], tuple[object, ...]]:
        return Opener, (self._key, self._windows)

    def open(self, sealed: bytes) -> Opened | None:
        """None if it is forged, damaged, a replay, or too old to tell."""
        if len(sealed) <= OVERHEAD:
            return None
        sender, counter = NONCE.unpack_from(sealed)
        newest, seen = self._windows.get(sender, (counter, 0))
        age = newest - counter
        if age >= REPLAY_WINDOW or (age >= 0 and seen >> age & 1):
            return None
        try:
            datagram = self._cipher.decrypt(sealed[: NONCE.size], sealed[NONCE.size :], None)
        except InvalidTag:
            return None
        seen = seen | 1 << age if age >= 0 else (seen << min(-age, REPLAY_WINDOW) | 1) & _WINDOW_MASK
        self._windows[sender] = max(newest, counter), seen
        return Opened(datagram, sender, age > 0)


_WINDOW_MASK = (1 << REPLAY_WINDOW) - 1
