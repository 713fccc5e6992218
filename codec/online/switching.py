"""Fixed share (Herbster and Warmuth, 1998) in its last-switch form, with pruning, whatever an expert is.

Fixed share is a mixture of copies of Hedge, each started afresh in some round. `starts[slot]` is
that round, from 1, or 0 for a free slot; `log_masses[slot]` is ln of the copy's share, or -inf.
At first slot 0 holds start 1 with all the mass. The caller keeps each copy's losses by slot, and

1. picks a slot with `draw_start`, then an expert from that copy of Hedge;
2. adds to each live log mass the change in ln of that copy's total weight;
3. calls `share_mass`, and clears the losses of the slot that it returns.

`StartWeights` keeps those two arrays for callers in Python.

Pruning (after György, Linder and Lugosi, 2012) ends each copy's life, so that only O(log t) are
alive. `lifespan` is odd; one of at least the number of rounds prunes nothing.
"""

import math

import numpy as np

from zerodelay.jit import inline, kernel
from zerodelay.online.checks import Floats, Integers


def slots_needed(rounds: int, lifespan: int) -> int:
    """The most starts alive in any round up to this one. They stay in the lowest slots."""
    return min(rounds, (lifespan + 1) // 2 * rounds.bit_length())


def switch_rate(switches: int, horizon: int) -> float:
    """The share of the mass that moves each round, for this many switches in `horizon` rounds."""
    return switches / (horizon - 1) if switches else 0.0


def log_sequences(log_experts: float, switches: int, horizon: int, lifespan: int | None = None) -> float:
    """What stands for ln N in Hedge's rate and bound, against experts that switch."""
    # This many starts in a row cover any stretch: ceil(log2(horizon / lifespan + 1)).
    restarts = 1 if lifespan is None else (-(-horizon // lifespan)).bit_length()
    timings = switches * (1 - math.log(switch_rate(switches, horizon))) if switches else 0.0
    return (switches + 1) * restarts * log_experts + timings


@inline
def is_alive(start: int, now: int, lifespan: int) -> bool:
    """A start that is an odd multiple of 2**k lives for lifespan * 2**k rounds."""
    return start > 0 and (now - start) // (start & -start) < lifespan


@inline
def share_mass(starts: Integers, log_masses: Floats, now: int, share: float, lifespan: int) -> int:
    """End round `now`: normalize, open start `now + 1` and return its slot.

    The new start gets all the mass of those that die and `share` of the others'.
    The arrays need `slots_needed(now + 1, lifespan)` elements.
    """
    peak, kept, freed = -math.inf, 0.0, 0.0
    for log_mass in log_masses:
        peak = max(peak, log_mass)
    for slot, start in enumerate(starts):
        if is_alive(start, now + 1, lifespan):
            kept += math.exp(log_masses[slot] - peak)
        elif start > 0:
            freed += math.exp(log_masses[slot] - peak)
            starts[slot], log_masses[slot] = 0, -math.inf
    shift = math.log1p(-share) - math.log(kept + freed)
    opened = 0
    for slot in range(len(starts) - 1, -1, -1):
        log_masses[slot] = log_masses[slot] - peak + shift
        if starts[slot] == 0:
            opened = slot
    starts[opened], log_masses[opened] = now + 1, math.log((freed + share * kept) / (kept + freed))
    return opened


@inline
def draw_start(log_masses: Floats, uniform: float) -> int:
    """A slot, drawn by the masses that `share_mass` left with a number in [0, 1)."""
    drawn = 0
    for slot, log_mass in enumerate(log_masses):
        if uniform >= 0 and log_mass > -math.inf:
            drawn = slot
            uniform -= math.exp(log_mass)
    return drawn


@kernel
def _share_rows(starts: Integers, log_masses: Floats, now: int, share: float, lifespan: int) -> int:
    for row in range(len(starts)):
        opened = share_mass(starts[row], log_masses[row], now, share, lifespan)
    return opened


class StartWeights:
    """The starts and their masses, in a row for each rate. A slot means the same start in every row."""

    def __init__(self, rates: int, lifespan: int) -> None:
        self.round, self._lifespan = 1, lifespan
        self._starts, self._log_masses = np.ones((rates, 1), np.int64), np.zeros((rates, 1))

    @property
    def masses(self) -> Floats:
        """Each row's distribution over the slots."""
        return np.exp(self._log_masses)

    @property
    def live(self) -> list[int]:
        """The slots in use."""
        return [slot for slot, start in enumerate(self._starts[0].tolist()) if start]

    def update(self, log_gains: Floats, share: float) -> int:
        """End a round, given ln of each mass's factor. Return the slot of the start that opens."""
        self._log_masses += log_gains
        if (more := slots_needed(self.round + 1, self._lifespan) - self._starts.shape[1]) > 0:
            self._starts = np.pad(self._starts, ((0, 0), (0, more)))
            self._log_masses = np.pad(self._log_masses, ((0, 0), (0, more)), constant_values=-np.inf)
        self.round += 1
        return _share_rows(self._starts, self._log_masses, self.round - 1, share, self._lifespan)
