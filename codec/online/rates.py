"""The standard learning rates of Hedge and AdaHedge, apart from what an expert is, for the codec to share.

`log_experts` is ln N for N experts. A rate of 0 gives every expert the same weight.
"""

import math

from zerodelay.jit import inline, kernel


@kernel
def horizon_rate(log_experts: float, horizon: float, loss_range: float) -> float:
    """Hedge's rate for n rounds of losses that span B: regret <= B sqrt(n ln N / 2). Python may call it."""
    return math.sqrt(8 * log_experts / horizon) / loss_range


def hedge_bound(log_experts: float, rate: float, rounds: int, loss_range: float) -> float:
    """The most regret that Hedge can have after this many rounds at a constant rate."""
    return log_experts / rate + rate * loss_range * rounds * loss_range / 8 if log_experts else 0.0


@inline
def anytime_rate(log_experts: float, now: int, loss_range: float) -> float:
    """Hedge's rate in round `now`, from 1, with no end in sight: regret <= B sqrt(n ln N) at every n."""
    return 2 * math.sqrt(log_experts / now) / loss_range


@kernel
def adaptive_rate(log_experts: float, gap: float) -> float:
    """AdaHedge's rate: regret <= 2 gap. While the gap is 0 the experts are tied, and so is the rate."""
    return log_experts / max(gap, 1e-150) if gap > 0 else 0.0  # The floor keeps rate * loss finite.
