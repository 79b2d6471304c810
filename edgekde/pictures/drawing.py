"""Pictures for people: in colour, with the mask and boxes drawn on them."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgekde.types import Box, Image, Observation, Picture, Size

Colour = tuple[int, int, int]

# BGR.
MASK_COLOUR: Colour = (255, 0, 255)
MOTION_COLOUR: Colour = (0, 230, 0)
IGNORED_COLOUR: Colour = (0, 190, 255)
ZONE_COLOUR: Colour = (255, 200, 60)
IGNORE_AREA_COLOUR: Colour = (150, 150, 150)
_MASK_OPACITY = 0.4


def _table(offset: int, span: int, centre: int) -> Image:
    return np.clip(np.rint((np.arange(256) - offset) * 255 / span + centre), 0, 255).astype(np.uint8)


_FULL_LUMA = _table(16, 219, 0)
_FULL_CHROMA = _table(128, 224, 128)


def to_bgr(picture: Picture, size: Size | None = None) -> Image:
    """A new BGR image, scaled to `size` if given. Colours are read as BT.601."""
    size = size or picture.size

    def prepare(plane: Image, to_full_range: Image) -> Image:
        if plane.shape != (size.height, size.width):
            shrinks = plane.shape[1] > size.width
            plane = cv2.resize(plane, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
        return plane if picture.full_range else cv2.LUT(plane, to_full_range)

    luma = prepare(picture.luma, _FULL_LUMA)
    if picture.chroma is None:
        return cv2.cvtColor(luma, cv2.COLOR_GRAY2BGR)
    cb, cr = (prepare(plane, _FULL_CHROMA) for plane in picture.chroma)
    return cv2.cvtColor(cv2.merge([luma, cr, cb]), cv2.COLOR_YCrCb2BGR)


def draw_mask(image: Image, mask: Image) -> None:
    """Tint `image` in place where `mask`, of any size, is set."""
    if not cv2.countNonZero(mask):
        return
    smooth = cv2.resize(mask, (image.shape[1], image.shape[0]), interpolation=cv2.INTER_LINEAR)
    tint = np.column_stack([np.eye(3) * (1 - _MASK_OPACITY), np.multiply(MASK_COLOUR, _MASK_OPACITY)])
    cv2.copyTo(cv2.transform(image, tint), cv2.threshold(smooth, 127, 255, cv2.THRESH_BINARY)[1], image)


def draw_box(image: Image, box: Box, colour: Colour = MOTION_COLOUR, label: str = "") -> None:
    left, top, right, bottom = box.xyxy(Size(image.shape[1], image.shape[0]))
    cv2.rectangle(image, (left, top), (right - 1, bottom - 1), colour, _stroke(image))
    if label:
        draw_label(image, label, (left, top), colour)


def draw_outline(image: Image, points: Sequence[tuple[float, float]], colour: Colour) -> None:
    """`points` are fractions of the picture."""
    corners = np.rint(np.multiply(points, (image.shape[1] - 1, image.shape[0] - 1))).astype(np.int32)
    cv2.polylines(image, [corners], True, colour, _stroke(image), cv2.LINE_AA)


def draw_label(image: Image, text: str, corner: tuple[int, int] = (0, 0), colour: Colour = MOTION_COLOUR) -> None:
    """ASCII text on a plate that stands on `corner`, moved as needed to stay in the picture."""
    stroke = _stroke(image)
    font, scale, margin = cv2.FONT_HERSHEY_SIMPLEX, 0.15 + 0.25 * stroke, 2 * stroke
    (width, height), _ = cv2.getTextSize(text, font, scale, 1)
    left = max(0, min(corner[0], image.shape[1] - width - 2 * margin))
    bottom = max(corner[1], height + 2 * margin)
    cv2.rectangle(image, (left, bottom - height - 2 * margin), (left + width + 2 * margin, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (left + margin, bottom - margin), font, scale, (0, 0, 0), 1, cv2.LINE_AA)


def _stroke(image: Image) -> int:
    return max(1, round(max(image.shape[:2]) / 640))


def annotate(picture: Picture, mask: Image, observation: Observation, size: Size | None = None) -> Image:
    """The picture in BGR, with the mask, the boxes that count as motion, and those ignored with their reasons."""
    image = to_bgr(picture, size)
    draw_mask(image, mask)
    for ignored in observation.ignored:
        draw_box(image, ignored.box, IGNORED_COLOUR, ignored.reason)
    for blob in observation.blobs:
        draw_box(image, blob.box)
    return image


def fitted(size: Size, longest_side: int) -> Size:
    """`size`, or less with the aspect kept."""
    scale = min(1, longest_side / max(size))
    return Size(*(max(1, round(side * scale)) for side in size))


def encode_jpeg(image: Image, quality: int = 80) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
