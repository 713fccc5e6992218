"""What an encoder notes of one channel's input, and the side information that it wants for it.

No format freezes any of this. Like FLAC it finds "wasted bits": a grid coarser than the dtype's.
"""

import numpy as np

from zerodelay.audio.presets import MUTE_HANGOVER
from zerodelay.audio.records import F32, Record, record
from zerodelay.audio.variable.quantizer import from_half_octaves, to_half_octaves
from zerodelay.intrinsics import rarely
from zerodelay.jit import helper, inline

SOURCE = record(
    step="f8",  # as the rate control wants it
    discount="f8",  # in octaves, from the other channels' step
    dead_zone="f8",  # in steps: how far errors are drawn toward zero before rounding
    lossy_dead_zone="f8",  # the same, unless the samples can be exact
    grid="f8",  # the coarsest that holds every sample of this window
    coarsest="f8",
    first_grid="f8",  # the coarsest to assume after silence
    zero_run="i8",
    hangover="i8",  # zeros in a row before muting
    magnitudes="f4",  # summed since the rate control last looked
    loudness="f4",
    stating="?",  # side information is due
    overdrawn="?",  # the bitrate allows nothing, so it is muted
)

WINDOW, LEAST_HANGOVER = 2048, 128  # frames
HYSTERESIS = 1.2  # how far the step may be from the wanted one, where changing it costs bits
EXACT_BELOW, EXACT_HYSTERESIS = 1.75, 1.25  # in grids


@inline
def prepare(source: Record, parameters: Record) -> None:
    source.coarsest = source.grid = parameters.full_scale
    source.first_grid = parameters.full_scale * 2.0**-15
    source.hangover = max(int(parameters.samplerate * MUTE_HANGOVER), LEAST_HANGOVER)


@inline
def lies_on(sample: float, grid: float) -> bool:
    return bool(np.rint(sample / grid) * grid == sample)


@inline
def watch(source: Record, quantizer: Record, active: bool, sample: float) -> None:
    source.zero_run = (source.zero_run + 1) * (sample == 0)
    if rarely(source.zero_run >= source.hangover if active else sample != 0):
        source.stating |= not source.overdrawn
    while source.grid > quantizer.finest and not lies_on(sample, source.grid):
        source.grid /= 2
        source.stating |= source.grid < quantizer.grid and not source.overdrawn


@inline
def _worth_using(source: Record, quantizer: Record) -> bool:
    return bool(8 * source.grid >= max(source.step, quantizer.least_step))


@helper
def end_window(source: Record, quantizer: Record, active: bool) -> None:
    if active and source.grid > quantizer.grid and _worth_using(source, quantizer) and not source.overdrawn:
        source.stating, source.first_grid = True, source.grid
    else:
        source.grid = source.coarsest


@helper
def wanted_shift(source: Record, quantizer: Record, active: bool) -> int:
    grid = min(source.grid, max(source.first_grid, quantizer.grid if active else 0.0))
    return max(to_half_octaves(grid / quantizer.finest) // 2, 0) if _worth_using(source, quantizer) else 0


@helper
def wanted_level(source: Record, grid: float, level: int, hysteresis: bool) -> int:
    """Never 1: a step of two grids is little better than one of three."""
    multiple, present = source.step / grid, 2 * from_half_octaves(level) - 1
    lean = (EXACT_HYSTERESIS if level == 0 else 1 / EXACT_HYSTERESIS) if hysteresis else 1.0
    if multiple < EXACT_BELOW * lean:
        return 0
    if hysteresis and level and present / HYSTERESIS < multiple < present * HYSTERESIS:
        return level
    return max(to_half_octaves((multiple + 1) / 2), 2)


@inline
def note_magnitude(source: Record, value: float) -> None:
    source.magnitudes += F32(abs(value))
