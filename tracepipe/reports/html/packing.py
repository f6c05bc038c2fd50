"""Compresses the sections' data, so that thousands of benchmarks fit in one small page. `sections.js` unpacks it."""

import zlib
from base64 import b64encode
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from tracepipe.reports.html.blocks import Part

_LEVEL = 3
"""The best of zlib's fast levels."""
_NEARLY_FULL = 0.99
"""Beyond this share of the budget, building more parts in the hope that one fits is not worth the time."""
_END_OF_STREAM = zlib.compress(b"", wbits=-zlib.MAX_WBITS)


class Packed(NamedTuple):
    """`text` is Base64 of a raw deflate stream, which holds a line of JSON for each part."""

    text: str
    sections: int


def pack(parts: Iterable[Part], budget: int) -> Packed:
    """Takes the parts in order until the budget of characters is used up. A part that does not fit is skipped."""
    compressor, encoder = zlib.compressobj(_LEVEL, wbits=-zlib.MAX_WBITS), msgspec.json.Encoder()
    capacity = budget * 3 // 4 - len(_END_OF_STREAM)  # Base64 needs four characters for three bytes
    stream, sections = bytearray(), 0
    for part in parts:
        # Flushing after each part shows its size, and lets the stream go on or end without it.
        piece = compressor.compress(encoder.encode(part) + b"\n") + compressor.flush(zlib.Z_SYNC_FLUSH)
        if len(stream) + len(piece) <= capacity:
            stream += piece
            sections += part.summary is not None
        elif len(stream) > _NEARLY_FULL * capacity:
            break
        else:
            # A new compressor cannot refer back to the text of the skipped part.
            compressor = zlib.compressobj(_LEVEL, wbits=-zlib.MAX_WBITS)
    return Packed(b64encode(stream + _END_OF_STREAM).decode(), sections)
