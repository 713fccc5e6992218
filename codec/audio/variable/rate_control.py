"""Chooses the step that meets a bitrate. Streams carry the step, so no format freezes any of this.

At high rates, halving the step costs a bit a sample. So the bits spent plus log2 of the step measure how
hard the signal is, and a short mean of that, less the bits allowed, is the step to use. The noise then
follows the signal's level. A leaky bucket corrects it, and bounds every burst. What does not come
sample by sample, such as a restart point, is owed, and slows the bucket's leak until it is paid.
"""

import numpy as np

from zerodelay.audio.records import Record, Records, record
from zerodelay.audio.variable import side_info, source
from zerodelay.jit import helper, inline

CONTROL = record(
    share="f8",  # bits a frame, or 0 if there is no bitrate
    overhead="f8",  # how many of them go to headers and the like
    owed="f8",  # bits. Under 0, they were saved.
    leak="f8",  # bits a frame
    size="f8",  # of the bucket, in bits
    fill="f8",
    alarm="f8",  # the fill at which not to wait for the next update
    difficulty="f8",  # log2 of the step at which a sample would cost nothing
    wanted="f8",  # log2 of the step
    spent="f8",  # these three are since the last update
    frames="f8",
    first_fill="f8",
    total="i8",  # the bits spent on samples so far
    second="f8",  # in frames
    agility="f8",  # from 0 to 1: how closely the noise follows the signal in time, at some cost in SNR
    packets="?",
)

SLOWEST_RATE = 8000  # Below it, a second here is as many frames as at this rate.
MAX_BITS = 128  # a sample: more than any source needs
MEMORY_A_BIT, LEAST_MEMORY, MOST_MEMORY = 0.007, 0.009, 0.022  # seconds: few bits cannot afford to lag
REPAYMENT, PACKET_REPAYMENT, MOST_SAVED = 0.8, 0.4, 0.3  # seconds
# The bucket's depth is in seconds. With these, no 100 ms takes twice its share and no second 1.15 times.
# Parity repeats a packet's burst.
DEPTH, PACKET_DEPTH, MAX_BONUS, LEAST_LEAK = 0.07, 0.026, 0.05, 1 / 8
REST = 0.5  # how full the bucket should be. The step is an octave coarser for each whole bucket more.
BRIM, BRAKING = 0.87, 16  # Near the brim, this many bits a sample for each bucket of room may be overspent.
RECOVERED = 0.9  # A full bucket mutes every channel until it is down to this.
MOST_OFF = 1.2  # octaves between a step that can be stated and the one wanted
BITS_AT_SCALE = 2.4  # an index costs this if the step equals the scale
COARSEST = 4  # times the signal's magnitude. A coarser step saves nothing, and its errors pass the signal.
QUIET = 4  # A channel this many times quieter than the loudest gets a finer step.
DEAD_ZONE, MAX_DEAD_ZONE = 0.4, 0.2  # in steps; the first over the square of the bits a sample

_ONE_BITS = float(np.float64(1).view(np.int64))


@inline
def _log2(value: float) -> float:
    """Within 0.09, and the same on every processor."""
    return float((np.float64(value).view(np.int64) - _ONE_BITS) * 2.0**-52)


@inline
def _exp2(value: float) -> float:
    return float(np.int64(value * 2.0**52 + _ONE_BITS).view(np.float64))


@helper
def prepare(control: Record, parameters: Record) -> None:
    packets = control.packets = parameters.model.self_contained
    control.share = control.leak = min(
        parameters.bitrate / parameters.samplerate, MAX_BITS * parameters.channels
    )
    control.second = max(parameters.samplerate, SLOWEST_RATE)
    control.size = (PACKET_DEPTH if packets else DEPTH) * control.second * control.share
    control.fill = control.first_fill = REST * control.size
    control.wanted = control.difficulty = -64
    control.agility = 0.0 if packets else min(parameters.shape.amount, 1.0)


def debt(control: Record) -> float:
    unsettled = control["spent"] - control["share"] * control["frames"]
    return float(control["owed"] + control["first_fill"] + unsettled - REST * control["size"])


@inline
def note_frame(control: Record, bits: int) -> bool:
    """Whether the step cannot wait."""
    control.spent += bits
    control.total += bits
    control.frames += 1
    control.fill = max(control.fill + bits - control.leak, 0.0)
    return bool(control.fill > control.alarm)


@helper
def _difficulty(channel: Record) -> float:
    """As its scale shows it just now."""
    return _log2(channel.predictor.scaling.base_scale) + BITS_AT_SCALE


@helper
def _discount(control: Record, channel: Record, loudest: float, bits: float) -> float:
    """The octaves, 0 or less, by which a quiet channel's step is finer. It gets no more than its share so."""
    if not channel.predictor.active:
        return 0.0
    wanted = _log2(max(QUIET * channel.source.loudness / loudest, 2.0**-40))
    return float(min(max(wanted, _difficulty(channel) - bits - control.wanted), 0.0))


@helper
def _observe(control: Record, channels: Records) -> tuple[float, float]:
    """Update the means. Returns the difficulty that the scales show just now, and the greatest loudness."""
    memory = max(LEAST_MEMORY, min(MEMORY_A_BIT * control.leak / len(channels), MOST_MEMORY))
    memory *= 1 - control.agility / 2
    rate, step, scale, loudest = min(control.frames / (memory * control.second), 1.0), 0.0, 0.0, 2.0**-100
    for number in range(len(channels)):
        notes: Record = channels[number].source
        notes.loudness += (notes.magnitudes / max(control.frames, 1) - notes.loudness) * rate / 2
        notes.magnitudes, loudest = 0, max(loudest, notes.loudness)
    for number in range(len(channels)):
        channel: Record = channels[number]
        step, scale = step + control.wanted, scale + control.wanted
        if channel.predictor.active:
            # How far its step is from the wanted one, unless that is because it can be no finer.
            off = _log2(channel.quantizer.step) - _log2(max(channel.source.step, 2.0**-100))
            step += max(-MOST_OFF, min(off, MOST_OFF))
            scale += _difficulty(channel) - channel.source.discount - control.wanted
    observed = (step + control.spent / max(control.frames, 1)) / len(channels)
    control.difficulty += (observed - control.difficulty) * rate
    return scale / len(channels), loudest


@helper
def _settle(control: Record) -> None:
    """Set the leak by what is owed."""
    share = control.share
    control.owed += control.spent - share * control.frames - (control.fill - control.first_fill)
    control.owed = max(control.owed, -MOST_SAVED * control.second * share)
    control.spent, control.frames, control.first_fill = 0, 0, control.fill
    # Every packet has overhead. A stream's comes seldom, and is paid off.
    usual = max(share - control.overhead * (control.packets or control.owed > 0), share * LEAST_LEAK)
    repayment = control.owed / ((PACKET_REPAYMENT if control.packets else REPAYMENT) * control.second)
    control.leak = max(usual - max(repayment, -MAX_BONUS * share), share * LEAST_LEAK)


@helper
def update(control: Record, channels: Records, urgent: bool) -> None:
    """Choose each channel's step. If that is `urgent`, have it stated at once."""
    present, loudest = _observe(control, channels)
    _settle(control)
    size = control.size
    fullness, bits = min(control.fill / size, 1.0), control.leak / len(channels)
    difficulty = control.difficulty + (present - control.difficulty) * control.agility / 3
    beyond = fullness - BRIM
    wanted = max(difficulty + fullness - REST, present + max(BRAKING * beyond, 3 * BRAKING * beyond)) - bits
    coarsest = min(max(COARSEST * loudest, _exp2(present)), channels[0].predictor.scaling.ceiling)
    control.wanted = max(_log2(channels[0].quantizer.finest / 2), min(wanted, _log2(coarsest)))
    overdrawn = control.fill >= size * (RECOVERED if channels[0].source.overdrawn else 1)
    alarm = control.fill + max((size - control.fill) / 4, size / 32)
    control.alarm = np.inf if overdrawn else min(alarm, size)
    for number in range(len(channels)):
        channel: Record = channels[number]
        notes, uniform = channel.source, channel.quantizer
        notes.discount = _discount(control, channel, loudest, bits)
        notes.step = _exp2(control.wanted + notes.discount)
        notes.lossy_dead_zone = min(DEAD_ZONE / (bits * bits), MAX_DEAD_ZONE)
        far = urgent and source.wanted_level(notes, uniform.grid, uniform.level, False) > uniform.level + 1
        notes.stating |= channel.predictor.active and (far or overdrawn)
        notes.overdrawn = overdrawn
        side_info.set_step(channel, uniform.shift, uniform.level)
