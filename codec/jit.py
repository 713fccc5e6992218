"""The compile decorators, and a cache that cannot go stale.

Nothing is compiled with `fastmath`, so LLVM neither reorders nor fuses floating-point
operations, and a kernel gives the same bits on every processor.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", _nrt=True)
    with suppress(RuntimeError):  # Nowhere is writable: compile on every run.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def helper(function: Function, *, forceinline: bool = False) -> Function:
    """Compile a function that only kernels call. It may not allocate, so it counts no references."""
    options = {
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
        "forceinline": forceinline,
        "_nrt": False,
    }
    return cast(Function, numba.njit(function, error_model="numpy", **options))


def inline(function: Function) -> Function:
    """Compile a helper into each of its callers."""
    return helper(function, forceinline=True)


# Numba watches only a kernel's own file, but its callees and constants live in others.
_SOURCES = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))
).digest()


class _OutsideThePackage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    # Files left in site-packages outlive an uninstall and shadow the next install.
    _locator_classes = (caching.UserProvidedCacheLocator, caching.UserWideCacheLocator)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _OutsideThePackage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = (_SOURCES, self._impl.locator.get_source_stamp(), numba.__version__, numba.config.BOUNDSCHECK)
        self._cache_file = _Entries(self._cache_path, self._impl.filename_base, stamp)


class _Entries(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Entries named for all that they depend on. Numba's numbered ones let two first runs swap code."""

    def _name(self, key: object) -> str:
        return hashlib.sha256(repr((self._index_name, self._source_stamp, key)).encode()).hexdigest() + ".nbc"

    def save(self, key: object, data: object) -> None:
        with suppress(OSError):  # A full disk costs the next run its head start, and no more.
            self._save_data(self._name(key), data)

    def load(self, key: object) -> object:
        with suppress(OSError):
            return self._load_data(self._name(key))
        return None
