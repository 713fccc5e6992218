"""The errors that bad data can cause."""


class Error(Exception):
    """The base of every error that zerodelay raises on purpose."""


class InputError(Error, ValueError):
    """The caller's samples, options or problem cannot be used. Nothing was changed."""


class StreamError(Error, ValueError):
    """The bytes or symbols are damaged, cut short, past a limit, or not a zerodelay stream."""


class PrecisionError(StreamError):
    """A joined stream is finer than an output chosen before it came. `dtype` and `subtype` would hold it."""

    def __init__(self, message: str, dtype: str, subtype: str) -> None:
        super().__init__(message, dtype, subtype)  # Pickling rebuilds an error from these.
        self.dtype, self.subtype = dtype, subtype

    def __str__(self) -> str:
        return str(self.args[0])


class ClippingWarning(UserWarning):
    """Samples lay outside the `value_range` that was given, and were clipped to it."""


class UnderflowWarning(UserWarning):
    """A channel of floats is too faint throughout for the codec to follow it."""
