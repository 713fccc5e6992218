"""The universal and tracking modes: near the best quantizer in hindsight, for any sequence.

The default code is `link` (the decoder), `sender` (the encoder), and `learner` or `tracker`.
Any of the options `horizon`, `block`, `grid` and `switches` selects `textbook` instead.
"""

from collections.abc import Mapping

from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import MAX_BLOCK, MAX_GRID, Model, pack_model, unpack_model
from zerodelay.checks import whole_number
from zerodelay.core.mode import Decoding, ModeOptions
from zerodelay.errors import InputError
from zerodelay.universal import link, sender, textbook
from zerodelay.universal.choice import Dice
from zerodelay.universal.design import DEFAULT_HORIZON, Design, design

_SHARED = {"value_range", "horizon", "block", "grid"}
OPTIONS: Mapping[str, set[str]] = {"universal": _SHARED, "tracking": _SHARED | {"switches"}}

Encoder = sender.Encoder | textbook.Encoder
"""Besides `Encoding`, either has `allowance`: how far its squared error may exceed the best quantizer's."""


def textbook_design(config: Config, options: ModeOptions) -> Design | None:
    """The textbook code that the options ask for, if they ask for one."""
    limits = {"horizon": (1, 2**48), "block": (2, MAX_BLOCK), "grid": (config.levels + 1, MAX_GRID)}
    if config.mode == "tracking":
        limits["switches"] = (0, 2**32)
    given = {name: whole_number(name, options[name], *limits[name]) for name in limits if name in options}
    if not given:
        return None
    horizon, switches = (
        given.get("horizon", DEFAULT_HORIZON),
        given.get("switches", int("switches" in limits)),
    )
    return design(config.levels, horizon, given.get("grid"), given.get("block"), switches)


def plan(config: Config, options: ModeOptions, packets: bool) -> bytes:
    """See `zerodelay.core.mode.Mode`. The state is always small, so packets change nothing."""
    value_range = options.get("value_range")
    try:
        low, high = (
            (-config.full_scale, config.full_scale) if value_range is None else map(float, value_range)
        )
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
    dice = Dice(Dice(config.seed, position).seed())
    return textbook.Encoder(config, model, chosen, dice) if chosen else sender.Encoder(config, model, dice)


def decoder(config: Config, position: int = 0, state: bytes = b"") -> Decoding:
    """See `zerodelay.core.mode.Mode`. A state has its own clock, so the position is not needed."""
    model = unpack_model(config)
    return (textbook.Decoder if model.grid else link.Decoder)(config, model, state)
