"""Pictures of an event, as JPEG files that say which frame and event they belong to."""

import struct

from edgekde.types import Box, Frame
from edgekde.types.events import Event

MAX_SIDE = 1280
# The start marker and the JFIF segment, which must come first.
_HEADER_BYTES = 20
_EDGE = 0.01
_CUT_OFF = 0.25


def snapshot_score(event: Event) -> float:
    """Of the event's latest frame: a large subject is best, unless the picture's side or top cuts it off."""
    (left, top, right, _), (width, height) = event.boxes[0], event.size
    whole = left > _EDGE * width and right < (1 - _EDGE) * width and top > _EDGE * height
    return event.area * (1 if whole else _CUT_OFF)


def encode_snapshot(frame: Frame, event: Event, text: str) -> bytes:
    """The frame with the event's boxes drawn on it, and ASCII `text` in a comment segment."""
    from edgekde.pictures import drawing

    image = drawing.to_bgr(frame.picture, drawing.fitted(frame.picture.size, MAX_SIDE))
    width, height = event.size
    for left, top, right, bottom in event.boxes:
        drawing.draw_box(image, Box(left / width, top / height, right / width, bottom / height))
    jpeg = drawing.encode_jpeg(image)
    comment = b"\xff\xfe" + struct.pack(">H", len(text) + 2) + text.encode("ascii")
    return jpeg[:_HEADER_BYTES] + comment + jpeg[_HEADER_BYTES:]
