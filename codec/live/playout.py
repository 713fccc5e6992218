"""Plays one sender's inbox at the pace of the receiver's pulls."""

import numpy as np

from zerodelay.bitstream import packets
from zerodelay.bitstream.packets import Datagram
from zerodelay.core.mode import Array
from zerodelay.live.concealment import Concealer
from zerodelay.live.follower import Block, Follower
from zerodelay.live.inbox import Counters, Inbox
from zerodelay.live.playhead import Playhead


class Playout:
    def __init__(
        self, inbox: Inbox, concealer: Concealer, counters: Counters, dtype: str, depth: int
    ) -> None:
        self.inbox, self.jumped = inbox, False
        self._concealer, self._counters, self._depth = concealer, counters, depth
        self._follower, self._dtype = Follower(inbox, dtype), dtype
        self._playhead: Playhead | None = None
        self._start = 0
        self._block: Block | None = None

    @property
    def buffered(self) -> int:
        position = self._playhead.position if self._playhead else self.inbox.first_playable()
        return 0 if position is None else max(self.inbox.frontier - position, 0)

    def push(self, datagram: Datagram) -> None:
        if datagram.kind == packets.PARITY:
            self.inbox.add_parity(datagram)
            return
        frontier, packet = self.inbox.frontier, self.inbox.add_data(datagram)
        if packet and self._playhead:
            self._counters.late += packet.position < self._playhead.position
            if packet.position >= frontier and self._playhead.note_newest(packet.position, packet.frames):
                self._slip()

    def pull(self, frames: int) -> list[Array]:
        """Parts that add up to `frames`, or none before there is anything to play."""
        if self._playhead is None:
            if (start := self.inbox.first_playable()) is None:
                return []
            self._start, self._playhead = start, Playhead(start, self._depth, self.inbox.config.samplerate)
        playhead, parts = self._playhead, []
        stop = playhead.position + frames
        while playhead.position < stop:
            parts.append(self._next_part(playhead.position, stop))
            playhead.position += len(parts[-1])
        if playhead.note_pull(self.inbox.frontier):
            self._slip()
        return parts

    def _slip(self) -> None:
        self.jumped = True
        self._counters.slips += 1

    def _next_part(self, position: int, stop: int) -> Array:
        last = block = self._block
        if last is None or not 0 <= position - last.position < len(last.samples):
            block = self._follower.block_at(position)
        if block is None:
            following = self.inbox.next_after(position)
            return self._fill(position, (stop if following is None else min(stop, following)) - position)
        jump = self.jumped or (last is not None and block.exact > last.exact)
        self._block, self.jumped = block, False
        return self._concealer.play(
            block.samples[position - block.position : stop - block.position], jump=jump
        )

    def _fill(self, position: int, frames: int) -> Array:
        if self._block is None and not self.jumped and position < self._start:  # the buffer is filling
            return np.zeros((frames, self.inbox.config.channels), self._dtype)
        self._counters.concealed_frames += frames
        audible, guess = not self._concealer.faded, self._concealer.conceal(frames)
        if audible:
            self._follower.bridge(guess.astype(np.float64))
        return guess
