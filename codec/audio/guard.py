"""A leash on the prediction and, at two levels, a mirror for the quantizer.

An error that points outward proves the input to be beyond the prediction. Held near what was so
proven, a predictor cannot run away from the quantizer: neither a lattice that rings, when the
levels are too few to pull it back, nor a filter that has learned to repeat its own pulses.
"""

from zerodelay.audio.records import F32, ONE, Record, larger, record
from zerodelay.audio.tape import Tape, positive
from zerodelay.generator import random_uniform
from zerodelay.jit import helper, inline

GUARD = record(
    seed="u8",
    tosses="i8",
    peak="f4",  # a size that the input is known to have reached lately
    direction="f4",  # -1 while the quantizer is mirrored
    on="?",
    mirrors="?",
)

MARGIN, DOUBT, DECAY = F32(2), F32(1 / 2), F32(1 - 2.0**-12)
LEEWAY = F32(5 / 8)  # in scales: under 1, so that undoing a wild prediction does not raise the scale


def prepare(guard: Record, levels: int, seed: int, blended: bool) -> None:
    guard["on"], guard["mirrors"] = blended or levels < 16, levels == 2
    guard["seed"] = seed


@inline
def reach(guard: Record, size: F32) -> F32:
    return F32(guard.peak * MARGIN + size * LEEWAY)


@inline
def adapt(guard: Record, prediction: F32, error: F32, size: F32, floor: F32) -> None:
    proven = (abs(prediction) - size * DOUBT) * F32(prediction * error > 0)
    guard.peak = larger(proven, larger(guard.peak * DECAY, floor))
    if guard.mirrors:  # at random, so that no predictor can cancel the quantizer's lean
        guard.tosses += 1
        guard.direction = -ONE if random_uniform(guard.seed, guard.tosses) < 0.5 else ONE


@helper
def carry(guard: Record, tape: Tape, scale: F32) -> None:
    guard.direction, guard.tosses = ONE, 0
    if guard.on:
        guard.peak = positive(tape, guard.peak, scale, 1)
