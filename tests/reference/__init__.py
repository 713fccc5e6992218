"""A slow, plain decoder written from docs/FORMAT.md alone, to show that the page is enough.

It shares no code with zerodelay, and keeps the page's names. It does not seek, salvage or conceal.
"""

from .fields import FormatError
from .packets import decode_packets
from .streams import decode_stream

__all__ = ["FormatError", "decode_packets", "decode_stream"]
