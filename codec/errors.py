"""The errors that bad data can cause."""


class Error(Exception):
    """The base of every error that zerodelay raises on purpose."""


class InputError(Error, ValueError):
    """The caller's samples, options or problem cannot be used. Nothing was changed."""


class StreamError(Error, ValueError):
    """The bytes or symbols are damaged, cut short, past a limit, or not a zerodelay stream."""
