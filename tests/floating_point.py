"""Sets this thread to flush subnormal numbers to zero, as audio hosts do."""

import ctypes
import platform
import sys
from contextlib import contextmanager

import pytest

# Where glibc's fenv_t keeps the control register, in 32-bit words, and the bits to set in it.
CONTROLS = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}

needs_flushing = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or platform.machine() not in CONTROLS, reason="needs glibc's fenv_t"
)


@contextmanager
def subnormals_flushed():
    libm, (word, bits) = ctypes.CDLL("libm.so.6"), CONTROLS[platform.machine()]
    usual, flushing = (ctypes.c_uint32 * 8)(), (ctypes.c_uint32 * 8)()
    libm.fegetenv(usual)
    flushing[:] = usual
    flushing[word] |= bits
    libm.fesetenv(flushing)
    try:
        assert sys.float_info.min / 4 == 0
        yield
    finally:
        libm.fesetenv(usual)
