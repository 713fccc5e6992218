"""The variable rate."""

from ..audio.arithmetic import uniform
from ..audio.state import StateReader, StateRounder
from .channel import Channel
from .model import Model
from .range_coder import RangeDecoder
from .tables import STEP_ROW, Tables


class VariableDecoder:
    def __init__(self, config, position, state):
        self.config, self.position, self.model = config, position, Model(config)
        self.start_afresh()
        if state:
            reader = StateReader(state)
            self.restart(reader)
            reader.finish()

    def start_afresh(self):
        self.tables = Tables(self.model)
        self.channels = [Channel(self.model, number, self.tables) for number in range(self.config.channels)]

    def restart(self, numbers):
        old_channels = self.channels
        self.start_afresh()
        for channel, old in zip(self.channels, old_channels, strict=True):
            channel.restore(old, numbers)

    def round_own_state(self):
        self.restart(StateRounder())

    def decode_frames(self, payload, frames):
        model, source = self.model, RangeDecoder(payload)
        for frame in range(frames):
            clock = frame if model.self_contained else self.position
            opening = model.self_contained and clock == 0
            if clock % 32 == 0:
                step_due = model.step_interval and clock % 2 ** (4 + model.step_interval) == 0 and not opening
                self.update_slow(source, step_due)
            weights_due = model.eager or (clock + clock // 32) % 4 == 0
            dither = (uniform(self.config.seed, self.position) - 0.5) * (float(model.floor) / 4)
            yield [
                channel.read_sample(source, self.channels[number - 1], opening, weights_due, dither)
                / model.gain
                for number, channel in enumerate(self.channels)
            ]
            self.position += 1

    def update_slow(self, source, step_due):
        for channel in self.channels:
            if channel.active:
                channel.update_slow()
                if step_due:
                    channel.set_step(
                        channel.shift, channel.level + self.tables.read_number(source, STEP_ROW, 0)
                    )
