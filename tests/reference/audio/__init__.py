"""The audio mode."""

from .channel import Channel
from .model import Model
from .state import StateReader, StateRounder, restore


class AudioDecoder:
    def __init__(self, config, position, state):
        self.config, self.position, self.model = config, position, Model(config)
        self.channels = self.fresh_channels()
        if state:
            reader = StateReader(state)
            self.restart(reader)
            reader.finish()
        else:
            self.draw()

    def fresh_channels(self):
        return [Channel(self.model, number) for number in range(self.config.channels)]

    def draw(self):
        for channel in self.channels:
            channel.learner.draw(self.position)

    def restart(self, numbers):
        old_channels, self.channels = self.channels, self.fresh_channels()
        for channel, old in zip(self.channels, old_channels, strict=True):
            restore(channel, old, numbers)
        self.draw()

    def round_own_state(self):
        for channel in self.channels:
            channel.learner.update_histogram()
        self.restart(StateRounder())

    def decode_frame(self, symbols):
        weights_due = self.position % 4 == 0
        for number, channel in enumerate(self.channels):
            channel.decode(symbols[number], self.channels[number - 1], weights_due)
        self.position += 1
        if self.position % 32 == 0:
            for channel in self.channels:
                if channel.unmuted():
                    channel.update_slow()
                if self.position % 2**self.model.block == 0:
                    channel.learner.update_histogram()
                    channel.learner.draw(self.position)
        return [channel.y for channel in self.channels]
