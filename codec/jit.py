"""The compile decorators, and a cache that cannot go stale.

Nothing is compiled with `fastmath`, so LLVM neither reorders nor fuses floating-point
operations, and a kernel gives the same bits on every processor.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, *, allocates: bool = True) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", _nrt=allocates)
    # Files left in site-packages would outlive an uninstall and shadow the next install.
    usual = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = usual or "UserProvidedCacheLocator,UserWideCacheLocator"
    with suppress(RuntimeError):  # Nowhere is writable: compile on every run.
        compiled.enable_caching()
        source = _digest([Path(inspect.getfile(function))])
        stamp = (_SOURCES, source, sys.version, numba.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
        compiled._cache._cache_file = _Entries(compiled.stats.cache_path, function.__qualname__, stamp)
        if not allocates:  # Numba would first import all that compiling needs: a third of a short run.
            compiled._cache.load_overload = compiled._cache._load_overload
    numba.config.CACHE_LOCATOR_CLASSES = usual
    return cast(Function, compiled)


def realtime_kernel(function: Function) -> Function:
    """A kernel that may not allocate. Then a call does not either, where Numba would for each array."""
    return kernel(function, allocates=False)


def helper(function: Function, *, forceinline: bool = False) -> Function:
    """Compile a function that only kernels call. It may not allocate, so it counts no references.

    So any array that it returns must be a `view`: a `kernel` would release a slice once too often.
    """
    options = {
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
        "forceinline": forceinline,
        "_nrt": False,
        "pipeline_class": _HelperCompiler,
    }
    return cast(Function, numba.njit(function, error_model="numpy", **options))


def inline(function: Function) -> Function:
    """Compile a helper into each of its callers."""
    return helper(function, forceinline=True)


class _Unbuilt(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A helper's LLVM module, which is optimized and made machine code only as part of a kernel.

    Numba would do both for each helper, and again in each of its callers: a third of the first run's time.
    """

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _Unbuilt(self.state.targetctx.codegen(), "helper")


def _digest(sources: Iterable[Path]) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(sources)))).digest()


# Numba watches only a kernel's own file, but its callees and constants live in others.
_SOURCES = _digest(Path(__file__).parent.rglob("*.py"))


class _Entries(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Entries named for all that they depend on. Numba's numbered ones let two first runs swap code.

    No public hook reaches this, which is one reason why pyproject.toml caps Numba's version.
    """

    def _name(self, key: object) -> str:
        return hashlib.sha256(repr((self._index_name, self._source_stamp, key)).encode()).hexdigest() + ".nbc"

    def save(self, key: object, data: object) -> None:
        with suppress(OSError):  # A full disk costs the next run its head start, and no more.
            self._save_data(self._name(key), data)

    def load(self, key: object) -> object:
        with suppress(OSError):
            return self._load_data(self._name(key))
        return None
