"""Surround layouts. Streams keep their channels in WAV's order, with its mask."""

NAMES = (
    "FL", "FR", "FC", "LFE", "BL", "BR", "FLC", "FRC", "BC", "SL", "SR",
    "TC", "TFL", "TFC", "TFR", "TBL", "TBC", "TBR",
)  # fmt: skip
"""FFmpeg's names for the mask's bits."""

PLAIN = {1: 0x4, 2: 0x3}
"""Mono and stereo, which go without saying."""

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

CORE_AUDIO_MASKS = {
    100: 0,
    101: 0,
    108: 0x33,
    113: 0x7,
    115: 0x107,
    117: 0x37,
    121: 0x3F,
    131: 0x103,
    133: 0xB,
}
"""The layout tags of AIFF's CHAN chunk whose channels are in WAV's order."""


def is_implied(mask: int, channels: int, form: str) -> bool:
    """Whether a reader takes a file of this format, with no word of its layout, to have this one."""
    return (0 if mask == PLAIN.get(channels) else mask) == MASKS.get(form, {}).get(channels, 0)
