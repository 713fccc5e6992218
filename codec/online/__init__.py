"""Prediction with expert advice: experts, paths, bandits, and the programs that they solve."""

import lazy_loader

# The codec imports single modules from here and should not pay for the rest.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
