"""Surround layouts. Streams keep their channels in WAV's order, with its mask."""

_FLAC_MASKS = {3: 0x7, 4: 0x33, 5: 0x607, 6: 0x60F, 7: 0x70F, 8: 0x63F}
MASKS = {"FLAC": _FLAC_MASKS, "OGG": _FLAC_MASKS | {5: 0x37, 6: 0x3F}}
"""The layouts that a format implies, by its number of channels."""

OGG_CHANNELS = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 5, 3, 4],
    7: [0, 2, 1, 6, 5, 3, 4],
    8: [0, 2, 1, 7, 5, 6, 3, 4],
}
"""Where Ogg Vorbis and Opus keep each of WAV's channels. libsndfile does not reorder them."""
