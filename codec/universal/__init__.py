"""The universal and tracking modes: zero-delay lossy coding of individual sequences.

There is no predictor. The encoder competes with the best scalar quantizer in `hindsight`, by the `default`
code, or by a `textbook` code if any of the options `horizon`, `block`, `grid` and `switches` is given.
"""

from collections.abc import Mapping

from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import MAX_BLOCK, MAX_GRID, Model, pack_model, unpack_model
from zerodelay.checks import whole_number
from zerodelay.core.mode import ModeOptions, SymbolDecoding
from zerodelay.errors import InputError
from zerodelay.universal.default.decoder import DefaultDecoder
from zerodelay.universal.default.encoder import DefaultEncoder
from zerodelay.universal.random_stream import RandomStream
from zerodelay.universal.textbook.block_code import BlockDecoder, BlockEncoder
from zerodelay.universal.textbook.design import DEFAULT_HORIZON, Design, design

_SHARED = {"value_range", "horizon", "block", "grid"}
OPTIONS: Mapping[str, set[str]] = {"universal": _SHARED, "tracking": _SHARED | {"switches"}}

Encoder = DefaultEncoder | BlockEncoder
"""Either also has `regret_bound`: how far its squared error may exceed the best quantizer's."""


def textbook_design(config: Config, options: ModeOptions) -> Design | None:
    """The textbook code that the options ask for, if they ask for one."""
    limits = {"horizon": (1, 2**48), "block": (2, MAX_BLOCK), "grid": (config.levels + 1, MAX_GRID)}
    if tracking := config.mode == "tracking":
        limits["switches"] = (0, 2**32)
    given = {name: whole_number(name, options[name], *limits[name]) for name in limits if name in options}
    if not given:
        return None
    horizon, switches = given.get("horizon", DEFAULT_HORIZON), given.get("switches", int(tracking))
    return design(config.levels, horizon, given.get("grid"), given.get("block"), switches)


def plan(config: Config, options: ModeOptions, packets: bool) -> bytes:
    """See `zerodelay.core.mode.Mode`. The state is always small, so packets change nothing."""
    value_range = options.get("value_range", (-config.full_scale, config.full_scale))
    try:
        low, high = map(float, value_range)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"value_range must be two numbers, (low, high), not {value_range!r}") from None
    chosen = textbook_design(config, options)
    model = Model(low, high, chosen.grid, chosen.block) if chosen else Model(low, high)
    if fault := model.fault(config.levels):
        raise InputError(fault)
    return pack_model(model, config)


def encoder(config: Config, options: ModeOptions, packets: bool, position: int) -> Encoder:
    """See `zerodelay.core.mode.Mode`."""
    model = unpack_model(config)
    if model.grid:
        options = {**options, "grid": model.grid, "block": model.block}
    if (chosen := textbook_design(config, options)) and not model.grid:
        raise InputError("this configuration is not of a textbook code")
    random = RandomStream(RandomStream(config.seed, position).seed())
    return BlockEncoder(config, model, chosen, random) if chosen else DefaultEncoder(config, model, random)


def decoder(config: Config, position: int = 0, state: bytes = b"") -> SymbolDecoding:
    """See `zerodelay.core.mode.Mode`. A state has its own clock, so the position is not needed."""
    model = unpack_model(config)
    return (BlockDecoder if model.grid else DefaultDecoder)(config, model, state)
