"""Masks as PNG files that say which frame and event they belong to."""

import struct
import zlib

from edgekde.types import Image

TEXT_KEYWORD = b"edgekde"
# The signature and the header chunk, which must come first.
_HEADER_BYTES = 33


def encode_mask(mask: Image, text: str) -> bytes:
    """A 1-bit PNG with ASCII `text` in a tEXt chunk, which OpenCV cannot write."""
    import cv2

    png = cv2.imencode(".png", mask, [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
    body = TEXT_KEYWORD + b"\0" + text.encode("ascii")
    chunk = struct.pack(">I", len(body)) + b"tEXt" + body + struct.pack(">I", zlib.crc32(b"tEXt" + body))
    return png[:_HEADER_BYTES] + chunk + png[_HEADER_BYTES:]
