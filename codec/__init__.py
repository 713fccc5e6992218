"""A streaming audio codec with no delay: one sample in, one of M symbols out, one sample back."""

import lazy_loader

# Names load on first use, so that `info` and `--help` do not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
