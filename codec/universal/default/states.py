"""The encoder's two state machines for a channel, and every transition that they make.

One follows a codebook message from offer to delivery. The other says whether the encoder may send an
escape, which moves the decoder from its codebook to the fallback quantizer.
"""

import numpy as np

from zerodelay.jit import inline
from zerodelay.universal.default.decoder import Record

IDLE, OFFERED, SENDING, SENT = range(4)
"""The states of `control.message`. An offer waits for the next flag symbol."""

HOLDING, MAY_ESCAPE, ESCAPING = range(4, 7)
"""The states of `control.escape`: avoid any escape, weigh one at each sample, or send its toggles."""

OFFER, WITHDRAW, FLAG_SENT, LAST_BIT_SENT, DELIVERED, MISFIT, FIT, ESCAPE_PAYS, ESCAPED = range(9)

TRANSITIONS = {
    OFFER: {IDLE: OFFERED},
    WITHDRAW: {OFFERED: IDLE},  # the learner is settling
    FLAG_SENT: {OFFERED: SENDING},
    LAST_BIT_SENT: {SENDING: SENT},
    DELIVERED: {SENT: IDLE, ESCAPING: MAY_ESCAPE},  # the scheduler has noted the new codebook
    MISFIT: {HOLDING: MAY_ESCAPE},  # the signal has changed, or the next flag is too far off
    FIT: {OFFERED: IDLE, MAY_ESCAPE: HOLDING, ESCAPING: HOLDING},  # the codebook is not worth replacing
    ESCAPE_PAYS: {MAY_ESCAPE: ESCAPING},
    ESCAPED: {ESCAPING: MAY_ESCAPE},
}
"""For each event, {state: next state}. An event leaves the states that it does not list alone."""

_NEXT = np.array([[TRANSITIONS[event].get(state, state) for state in range(7)] for event in range(9)])


def fire(control: Record, event: int) -> None:
    control["message"] = _NEXT[event, control["message"]]
    control["escape"] = _NEXT[event, control["escape"]]


fire_in_kernel = inline(fire)
