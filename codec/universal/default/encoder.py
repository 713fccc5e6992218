"""The default code's encoder: nearest-neighbour quantization, among the symbols that signal the right thing.

It runs the decoder's own step, so the two cannot drift. The kernel stops for the `scheduler` at the end of
a round or of a message, and both move the machines of `states`.
"""

import math
from copy import deepcopy

import numpy as np

from zerodelay.bitstream import universal_model as layout
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import MAX_PERIOD, Model
from zerodelay.core.mode import Samples, Symbols
from zerodelay.jit import inline, kernel
from zerodelay.universal import codebook
from zerodelay.universal.default import decoder, states
from zerodelay.universal.default.backlog import Backlog
from zerodelay.universal.default.decoder import Record, Records, decode_symbol, is_flag
from zerodelay.universal.default.grid_hedge import Limits, TwoGridLearner
from zerodelay.universal.default.scheduler import FIRST_ROUND, Scheduler
from zerodelay.universal.default.states import fire_in_kernel as fire
from zerodelay.universal.default.tracker import Tracker
from zerodelay.universal.random_stream import RandomStream

MAX_MESSAGE = 2**14  # bits: numbers of under 2**20, and one of under 2**46

CONTROL = np.dtype(
    [
        ("stop", "i8"),  # the clock at which Python must be called
        ("filled", "i8"),  # of `batch`
        ("clipped", "i8"),
        ("low", "f8"),  # the learner's support
        ("high", "f8"),
        ("tolerance", "f8"),  # the squared distance outside it that is left before a change is declared
        ("stop_on_change", "i8"),
        ("message", "i8"),  # these two are the machines of `states`
        ("escape", "i8"),
        ("edge", "i8"),  # the outermost symbol that an escape toggles with
        ("waiting_cost", "f8"),  # what waiting for the next flag would lose, beyond what the fallback would
        ("sent", "i8"),  # of `bits`
        ("loss", "f8"),  # the squared error so far
        ("book", "f8", codebook.SIZE),
        ("bits", "u1", MAX_MESSAGE),
        ("batch", "f8", MAX_PERIOD),
    ]
)


@inline
def _level(state: Record, symbol: int) -> float:
    return decoder.fallback_level(state, symbol) if state.fallback else float(state.points[symbol])


@inline
def _search(state: Record, sample: float, lowest: int, highest: int, stride: int) -> int:
    """The symbol of the nearest level among every `stride`-th."""
    while lowest < highest:
        middle = lowest + (highest - lowest) // (2 * stride) * stride
        if sample - _level(state, middle) <= _level(state, middle + stride) - sample:
            highest = middle
        else:
            lowest = middle + stride
    return lowest


@inline
def _partner(state: Record, edge: int) -> int:
    return abs(edge - decoder.toggle_step(state))


@inline
def _weigh_escape(state: Record, control: Record, sample: float, symbol: int) -> None:
    """Start an escape, if that costs less than staying."""
    top = state.levels - 1
    edge = 0 if 2 * sample < state.points[0] + state.points[top] else top
    worst = max(abs(sample - state.points[edge]), abs(sample - state.points[_partner(state, edge)]))
    # One spike is no reason to go: it takes two samples in a row at the edge.
    overload = (sample - state.points[edge]) ** 2 if symbol == edge == state.last else 0.0
    if worst * worst * (state.escape_run + 2) < max(control.waiting_cost, 3 * FIRST_ROUND * overload):
        control.edge = edge
        fire(control, states.ESCAPE_PAYS)


@inline
def _choose(state: Record, control: Record, sample: float) -> int:
    """The best symbol that also signals what the state machines ask for."""
    lowest, stride, top = 0, 1, state.levels - 1
    if state.receiving:
        lowest, stride = codebook.signed(control.bits[control.sent]), 2
    elif is_flag(state):
        lowest, stride = codebook.signed(control.message == states.OFFERED), 2
    symbol = _search(state, sample, lowest, top - (top - lowest) % stride, stride)
    if state.fallback:
        fire(control, states.ESCAPED)
    elif control.escape == states.HOLDING:
        symbol += (stride if 2 * symbol < top else -stride) * decoder.is_escape(state, symbol)
    elif stride == 1:
        if control.escape == states.MAY_ESCAPE:
            _weigh_escape(state, control, sample, symbol)
        if control.escape == states.ESCAPING:
            symbol = _partner(state, control.edge) if state.last == control.edge else control.edge
    return symbol


@inline
def _encode_sample(state: Record, control: Record, sample: float) -> tuple[int, float]:
    near_escape = (control.escape != states.HOLDING) | (state.run >= state.escape_run)
    if not (state.fallback | state.receiving | near_escape | is_flag(state)):
        symbol = codebook.nearest(control.book, sample)
        return symbol, decode_symbol(state, symbol)
    symbol, receiving = _choose(state, control, sample), state.receiving
    value = decode_symbol(state, symbol)
    control.sent += receiving
    if state.receiving and not receiving:
        fire(control, states.FLAG_SENT)
    elif receiving and not state.receiving:
        fire(control, states.LAST_BIT_SENT)
        control.stop = state.clock
    return symbol, value


@kernel
def _encode(
    decoders: Records, controls: Records, samples: Samples, symbols: Symbols, decoded: Samples, done: int
) -> int:
    """Go on after `done` samples, channel by channel. Return how many are done when one stops, or 0."""
    frames = len(samples)
    for channel in range(done // frames if frames else len(decoders), len(decoders)):
        state, control = decoders[channel], controls[channel]
        for frame in range(max(0, done - channel * frames), frames):
            sample = samples[frame, channel]
            if not control.low <= sample <= control.high:
                control.clipped += not state.low <= sample <= state.high
                sample = min(max(sample, state.low), state.high)
                outside = max(control.low - sample, sample - control.high)
                control.tolerance -= outside * outside
                if control.tolerance < 0:
                    fire(control, states.MISFIT)
                    control.stop = state.clock + 1 if control.stop_on_change else control.stop
            control.batch[control.filled] = sample
            control.filled += 1
            symbol, value = _encode_sample(state, control, sample)
            symbols[frame, channel], decoded[frame, channel] = symbol, value
            control.loss += (sample - value) * (sample - value)
            if state.clock == control.stop:
                return channel * frames + frame + 1
    return 0


class DefaultEncoder:
    """Encodes the default code of either mode."""

    def __init__(self, config: Config, model: Model, random: RandomStream) -> None:
        self._config, self._states = config, decoder.initial_states(config, model)
        self._controls = np.zeros(config.channels, CONTROL)
        self._controls["stop"], self._controls["tolerance"] = FIRST_ROUND, math.inf
        self._controls["low"], self._controls["high"] = model.low, model.high
        self._controls["message"], self._controls["escape"] = states.IDLE, states.HOLDING
        finest = config.step or 2.0 ** (int(self._states["magnitude"][0]) - 44)
        limits = Limits(config.levels, model.low, model.high, finest)
        kind = Tracker if config.mode == "tracking" else TwoGridLearner
        phases = (np.arange(config.channels) + 0.5) / config.channels
        self._backlogs = [Backlog(kind, limits, random.seed(), phase) for phase in phases.tolist()]
        self._schedulers = [Scheduler(limits, backlog) for backlog in self._backlogs]
        self._clock = 0  # as in the states, which are slow to read
        self.restart_interval = layout.restart_interval(config, 16 + config.levels)
        decoder.message_bits(np.zeros(2, np.int64), 1, 0, 0)  # no live call will wait to compile it

    @property
    def clipped(self) -> int:
        return int(self._controls["clipped"].sum())

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        done = 0
        while done := _encode(self._states, self._controls, samples, symbols, decoded, done):
            channel = (done - 1) // len(samples)
            self._schedulers[channel].on_stop(self._states[channel], self._controls[channel])
        self._clock += len(samples)
        for backlog in self._backlogs:
            backlog.keep_up(self._clock)

    def restart(self) -> bytes:
        channels = [
            decoder.restart_fields(state, scheduler.held_bits, control["bits"][: control["sent"]])
            for state, control, scheduler in zip(self._states, self._controls, self._schedulers, strict=True)
        ]
        fields = {"clock": self._clock, "channels": channels}
        return layout.build(layout.DEFAULT_STATE, fields, self._config)

    def regret_bound(self) -> float:
        """A bound on this run's squared error so far, less that of each channel's best fixed quantizer."""
        controls, schedulers = self._controls.copy(), deepcopy(self._schedulers)
        return sum(map(Scheduler.regret_bound, schedulers, self._states, controls))
