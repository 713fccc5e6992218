"""Key files: 32 bytes as one line of hexadecimal, which survives being pasted into a message."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

import zerodelay as zd
from zerodelay.bitstream.packets import KEY_SIZE


def generate(name: str) -> None:
    try:
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise zd.InputError(f"{name} exists, and a key is never overwritten; choose another name") from None
    with os.fdopen(descriptor, "w") as file:
        file.write(secrets.token_hex(KEY_SIZE) + "\n")


def read(name: str) -> bytes:
    with Path(name).open(encoding="utf-8-sig") as file, suppress(ValueError):
        if len(key := bytes.fromhex(file.read(1024))) == KEY_SIZE:
            return key
    raise zd.InputError(f"{name} is not a key of 64 hexadecimal digits; make one with zerodelay keygen")
