"""Which stages a model has, as a value that the compiler can take for a constant.

Each rate's loop is written once, and tests its plan at every turn. A kernel that inlines it with a constant
plan loses those tests and the stages that they guard. The presets get such kernels. Any other model runs in
a general one, so that no stream can make a decoder compile.
"""

from typing import NamedTuple

from zerodelay.audio.records import Record
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.jit import inline


class Plan(NamedTuple):
    stages: int
    long_taps: int
    mixed: bool
    coupled: bool
    extended: bool
    modulated: bool


GENERAL = Plan(0, 0, False, False, False, False)
"""Stands for whichever plan the channels have."""


def plan_for(model: AudioModel, channels: int) -> Plan:
    extended = (
        model.quick_stages + model.short_taps + model.cross_taps * (channels > 1) + model.pitch_lags > 0
    )
    mixed = extended or model.long_taps + model.coupled > 0
    return Plan(model.stages, model.long_taps, mixed, bool(model.coupled), extended, bool(model.modulated))


compiled_plan_for = inline(plan_for)


@inline
def resolved(plan: Plan, last: Record) -> Plan:
    """Given the last channel's predictor."""
    if plan.stages:
        return plan
    modulated = last.modulation.step != 0
    return Plan(last.lattice.stages, last.long.taps, last.mixed, last.coupled, last.extended, modulated)
