"""Chooses the sender to play, and turns its audio into one unbroken signal on the receiver's clock."""

from dataclasses import replace

import numpy as np

from zerodelay.core.mode import Array
from zerodelay.errors import StreamError
from zerodelay.live.concealment import Concealer
from zerodelay.live.counters import Counters
from zerodelay.live.peer import Peer, Settings
from zerodelay.live.resampler import HELD_BACK, Resampler
from zerodelay.live.routing import Router

OVERLAP = 0.05  # seconds for which a sender's last packets may trail the first of the next


class Playout:
    def __init__(self, settings: Settings) -> None:
        self.settings, self._counters = settings, Counters()
        self._router = Router(settings, self._counters)
        self._now = 0  # the frames pulled, which is all the clock there is
        self._peer: Peer | None = None
        self._concealer = Concealer(settings.samplerate, settings.channels, settings.dtype)
        self._resampler: Resampler | None = None
        # Resampling begins and ends with a jump, of the frames that it holds back.
        self._splicer = Concealer(settings.samplerate, settings.channels, settings.dtype)
        self._splicer.fade = 4 * HELD_BACK

    @property
    def buffered(self) -> int:
        return self._router.peers[0].buffered if self._router.peers else 0

    def counters(self) -> Counters:
        lost = self._counters.lost + sum(peer.lost for peer in self._router.peers)
        counters = replace(self._counters, lost=lost, buffered_frames=self.buffered)
        if self._peer:
            frames = self._peer.playhead.delay(self._now) + HELD_BACK * bool(self._resampler)
            counters.delay = float(frames / self.settings.samplerate)
            counters.drift = 0.0 - 1e6 * self._peer.playhead.skew
        return counters

    def reject(self) -> None:
        self._counters.rejected += 1

    def push(self, data: bytes, overtaken: bool = False) -> None:
        """A restart point that cannot be played is a `StreamError`, unless a sender is being heard."""
        try:
            self._router.route(self._now, data, overtaken)
        except StreamError:
            if not (self._router.peers and self._router.peers[0].alive(self._now)):
                raise
            self.reject()

    def pull(self, frames: int) -> Array:
        """At least one frame. The array is still in use here, and must not be changed."""
        if self._peer is None or len(self._router.peers) > 1:
            self._choose_peer()
            self._router.drop_superseded(self._now)
        speed = self._peer.steer(self._now, frames) if self._peer else None
        self._now += frames
        if speed is None:
            if self._resampler:
                self._resampler, self._concealer.fade = None, self._splicer.fade
                self._concealer.go_on_from(self._splicer.past())
            return self._read(frames)
        if self._resampler is None:
            self._resampler = Resampler(past := self._concealer.past())
            self._splicer.go_on_from(past)
        return self._splicer.play(self._resampler.pull(frames, speed, self._read), splice=False)

    def _read(self, frames: int) -> Array:
        if self._peer is None:
            return self._concealer.conceal(frames)
        parts = self._peer.read(frames, self._concealer)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _choose_peer(self) -> None:
        present = self._peer
        others = [peer for peer in self._router.peers if peer is not present and peer.unplayed]
        for peer in sorted(others, key=lambda peer: peer.since):
            if present is None:
                return self._switch_to(peer, 0, self._now)
            overlap = OVERLAP * self.settings.samplerate + present.playhead.allowance
            follows = peer.since >= present.heard - overlap
            if self._outranks(peer, present, follows, overlap):
                present.playhead.started = False
                place = (peer.first, peer.since) if follows else (peer.newest, peer.heard)
                return self._switch_to(peer, *place)
            if not follows:
                peer.forget_before(peer.inbox.frontier)
        return None

    def _outranks(self, peer: Peer, present: Peer, follows: bool, overlap: float) -> bool:
        """A sender is kept while it is alive.

        One that begins as it falls silent is heard at once, and gives way if the first had only lost packets.
        """
        senior = peer.since < present.since and peer.alive(self._now)
        if present.buffered:
            return senior and peer.heard > present.since + overlap
        outlives = peer.alive(self._now) and not present.alive(self._now)
        return peer.heard >= present.heard and (follows or senior or outlives)

    def _switch_to(self, peer: Peer, position: int, arrived: float) -> None:
        peer.play_from(self._now, position, arrived)
        self._router.put_first(peer)
        self._peer = peer
