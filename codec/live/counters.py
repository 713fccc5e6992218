"""What a receiver reports."""

from dataclasses import dataclass, field


@dataclass
class Counters:
    """Of packets, unless they say otherwise. The last two are estimates, which `==` leaves out."""

    received: int = 0  # data packets, late ones included
    lost: int = 0  # never came, going by the size of the gaps; repaired ones included
    late: int = 0  # came after their time to play
    repaired: int = 0  # lost, and rebuilt from parity
    duplicates: int = 0
    rejected: int = 0  # damaged, forged, replayed, or of no sender that is known
    concealed_frames: int = 0
    buffered_frames: int = 0  # from the playhead to the newest packet's end
    slips: int = 0  # jumps of the playhead
    delay: float = field(default=0.0, compare=False)  # seconds that the promptest packets wait here
    drift: float = field(default=0.0, compare=False)  # parts per million by which the sender's clock is fast
