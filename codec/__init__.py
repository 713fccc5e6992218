"""A streaming audio codec with no delay: one sample in, one of M symbols out, one sample back."""

from zerodelay.errors import Error, InputError, StreamError

__all__ = ["Error", "InputError", "StreamError"]
