"""An option that is unknown, or of no use where it is given, is refused by name."""

import io

import numpy as np
import pytest

import zerodelay as zd

SAMPLES = np.zeros(8, "int16")


def config():
    return zd.SymbolEncoder(8000, 1).config


CALLS = {
    "encode": lambda **options: zd.encode(SAMPLES, 8000, **options),
    "write": lambda **options: zd.write(io.BytesIO(), SAMPLES, 8000, **options),
    "analyze": lambda **options: zd.analyze(SAMPLES, 8000, **options),
    "Encoder": lambda **options: zd.Encoder(8000, 1, **options),
    "PacketEncoder": lambda **options: zd.PacketEncoder(8000, 1, **options),
    "SymbolEncoder": lambda **options: zd.SymbolEncoder(8000, 1, **options),
    "SymbolDecoder": lambda **options: zd.SymbolDecoder(8000, 1, **options),
    "SymbolEncoder.from_config": lambda **options: zd.SymbolEncoder.from_config(config(), **options),
    "SymbolDecoder.from_config": lambda **options: zd.SymbolDecoder.from_config(config(), **options),
    "decode": lambda **options: zd.decode(b"", **options),
    "read": lambda **options: zd.read(io.BytesIO(), **options),
    "info": lambda **options: zd.info(io.BytesIO(), **options),
    "Reader": lambda **options: zd.Reader(io.BytesIO(), **options),
    "Decoder": lambda **options: zd.Decoder(**options),
    "PacketDecoder": lambda **options: zd.PacketDecoder(8000, 1, **options),
}


@pytest.mark.parametrize("option", ["shapping", "packets", "flat"])
@pytest.mark.parametrize("name", CALLS)
def test_an_unknown_option_is_named(name, option):
    with pytest.raises(zd.InputError, match=f"^{name} has no option {option}$"):
        CALLS[name](**{option: True})


@pytest.mark.parametrize(
    ("options", "named"),
    [({"effort": "fast"}, "effort"), ({"horizon": 9}, "horizon"), ({"shaping": 7}, "shaping")],
)
def test_a_configuration_leaves_only_some_options_open(options, named):
    with pytest.raises(zd.InputError, match=named):
        zd.SymbolEncoder.from_config(config(), **options)
