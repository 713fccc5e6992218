"""The audio mode at a fixed rate: each sample picks one of M levels, which both ends learn."""

from zerodelay.audio.fixed import presets
from zerodelay.audio.fixed.coders import FixedDecoder, FixedEncoder, SymbolDecoder, SymbolEncoder
from zerodelay.audio.mode import AudioMode

PAYLOADS = AudioMode(presets, FixedEncoder, FixedDecoder)
SYMBOLS = AudioMode(presets, SymbolEncoder, SymbolDecoder)
