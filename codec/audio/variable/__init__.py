"""The audio mode at a variable rate: a uniform quantizer and a range coder behind the same predictor.

The step meets a bitrate, bounds the error, or is the source's own, which loses nothing.
"""

from zerodelay.audio.mode import AudioMode
from zerodelay.audio.variable import presets
from zerodelay.audio.variable.coders import VariableDecoder, VariableEncoder

PAYLOADS = AudioMode(presets, VariableEncoder, VariableDecoder)
