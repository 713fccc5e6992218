"""At M = 2, randomizes the quantizer's sign: a dither that both ends draw from the shared generator.

Two levels are set off centre, so that a symbol says something of the scale. With a fixed sign, the
predictor would learn that bias and cancel it.
"""

from zerodelay.audio.records import ONE, Record, record
from zerodelay.generator import random_uniform
from zerodelay.jit import inline

DITHER = record(seed="u8", dither_count="i8", sign="f4", on="?")


@inline
def advance(dither: Record) -> None:
    dither.dither_count += 1
    dither.sign = -ONE if random_uniform(dither.seed, dither.dither_count) < 0.5 else ONE
