"""Works out an export's constants: what its encoder writes, and the memory that each end needs."""

from dataclasses import astuple

import numpy as np

from zerodelay.audio import fixed, variable
from zerodelay.audio.coder import Kernels, most_state_bytes
from zerodelay.audio.parameters import PARAMETERS, Shape, parameters_of
from zerodelay.audio.records import CACHE_LINE, Record
from zerodelay.bitstream import container
from zerodelay.bitstream.audio_model import AudioModel, codes_of
from zerodelay.bitstream.config import FIXED_RATE, LIMITS, Config
from zerodelay.bitstream.range_coder import MARGIN
from zerodelay.core.mode import ModeOptions
from zerodelay.export.records import DECODER, ENCODER, LEAST_BUFFER, OPTIONS
from zerodelay.stream import restarts

RESTART_FIELDS = 64  # bytes, at most, of a restart point and the checksum before it, beside state and config


def _state_size(config: Config, shape: Shape | None = None) -> int:
    kernels: Kernels = variable.kernels if config.goal else fixed.kernels
    return kernels.state_size(parameters_of(config, shape))


def _largest(channels: int) -> Config:
    """The configuration whose state is the largest. That is a fixed rate's, with its learner."""
    codes = {name: codes_of(name, FIXED_RATE) for name in AudioModel._fields}
    model = AudioModel(**{name: values[max(values)] for name, values in codes.items() if values})
    return Config(1, channels, "int16", "PCM_16", LIMITS["levels"][1], model=model.to_bytes(FIXED_RATE))


def options_for(config: Config, options: ModeOptions, restart_interval: object) -> Record:
    mode = variable.PAYLOADS if config.goal else fixed.PAYLOADS
    coder, shape = mode.encoder(config, options, False, 0), mode.shape(config, options, False)
    schedule = restarts.Schedule.asked(restart_interval, config.samplerate)
    schedule.space(coder.restart_interval, config)
    found, text = np.zeros((), OPTIONS), config.to_bytes()
    found["parameters"], found["plan"] = parameters_of(config, shape).view(PARAMETERS)[0], coder.plan
    found["schedule"], found["opening_bits"] = astuple(schedule), restarts.opening_bits(config)
    found["config"][: len(text)], found["config_size"] = list(text), len(text)

    found["encoder_size"] = CACHE_LINE + ENCODER.itemsize + _state_size(config, shape)
    found["restart_size"] = RESTART_FIELDS + len(text) + most_state_bytes(config)
    found["frame_size"] = container.most_frame_bytes(config) if config.goal else config.channels

    least = 2 * CACHE_LINE + DECODER.itemsize + LEAST_BUFFER
    found["decoder_size"] = least + _state_size(config) + found["restart_size"]
    found["decoder_frame_size"] = found["frame_size"] * (1 if config.goal else 2)  # packed, and as symbols
    two, three = (_state_size(each) + most_state_bytes(each) for each in map(_largest, (2, 3)))
    longest_block = container.MAX_BLOCK_SAMPLES * container.MAX_BYTES_A_SAMPLE + 2 * MARGIN
    found["any_channel_size"] = each_channel = three - two
    found["any_size"] = least + longest_block + two - 2 * each_channel
    return found
