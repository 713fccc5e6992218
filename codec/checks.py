"""Checks of a caller's arguments. Each returns the value in a plain type, or raises `InputError`."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from numbers import Real
from typing import Any, ParamSpec, TypeVar, get_args

from zerodelay.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def is_real(value: object) -> bool:
    return isinstance(value, Real)


def whole_number(name: str, value: Any, least: int, most: int = 2**62) -> int:
    """48000.0 passes for 48000."""
    if isinstance(value, bool) or not is_real(value) or not least <= value <= most or value % 1:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def number(name: str, value: Any, least: float, most: float) -> float:
    if not is_real(value) or not least <= value <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def as_bytes(data: Any) -> bytes:
    try:
        return data if isinstance(data, bytes) else bytes(memoryview(data))
    except TypeError:
        raise InputError(f"expected bytes, not {type(data).__name__}") from None


def known_options(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make an unknown keyword an `InputError`. `**options: Unpack[T]` stands for the keys of T."""
    known: set[str] = set()
    for each in inspect.signature(function).parameters.values():
        known.update(
            get_args(each.annotation)[0].__annotations__ if each.kind is each.VAR_KEYWORD else [each.name]
        )

    @wraps(function)
    def checked(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if unknown := sorted(options.keys() - known):
            raise InputError(
                f"{function.__qualname__.removesuffix('.__init__')} has no option {', '.join(unknown)}"
            )
        return function(*arguments, **options)

    return checked
