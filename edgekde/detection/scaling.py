"""From a frame's size to the working size, and back."""

import math
from functools import lru_cache

import cv2
import numpy as np

from edgekde.types import Image, Size

_WIDEST_STEP = 6  # the last interpolation reads two columns in at most this many
_SPARE_ROWS = 1.15  # and has at least this many rows for each that it gives


@lru_cache(maxsize=64)
def working_size(size: Size, pixels: int, multiple: int = 1) -> Size:
    """About `pixels` in area, or the frame's own size if that is less, with the aspect kept.

    A working size is its own working size, so a picture may be shrunk ahead of time.
    """
    least_width, least_height = (side - multiple / 2 if side > multiple else 0 for side in size)
    if size.width % multiple == size.height % multiple == 0 and least_width * least_height <= pixels:
        return size
    scale = min(1.0, math.sqrt(pixels / (size.width * size.height)))
    return Size(*(multiple * max(1, round(side * scale / multiple)) for side in size))


def shrink(image: Image, size: Size, interpolation: int = cv2.INTER_LINEAR) -> Image:
    """A new image. Exact halving is several times faster than any other scaling, so it does most of the work."""
    read, halvings = _plan(image.shape[1], image.shape[0], size)
    image = image[read]
    for _ in range(halvings):
        image = halved(image)
    return cv2.resize(image, size, interpolation=interpolation)


@lru_cache(maxsize=64)
def _plan(width: int, height: int, size: Size) -> tuple[tuple[slice, slice], int]:
    """What to read of an image, and how often to halve that. A large image is read only in every few rows."""
    across, down = width / size.width, height / size.height
    if min(across, down) <= 2.5:
        return (slice(None), slice(None)), 0
    halvings = max(1, math.ceil(math.log2(min(across, down) / _WIDEST_STEP)))
    span = 2**halvings
    # Rows that are left over at the bottom would stretch the picture.
    steps = range(int(down / span / _SPARE_ROWS), 1, -1)
    step = next((step for step in steps if height % (step * span) <= down / 4), 1)
    return (slice(step // 2, height - height % (step * span), step), slice(width - width % span)), halvings


def halved(image: Image, out: Image | None = None) -> Image:
    return cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), out, 0, 0, cv2.INTER_AREA)


def halved_planes(planes: Image) -> Image:
    count, rows, columns = planes.shape
    return halved(planes.reshape(-1, columns)).reshape(count, rows // 2, -1)


def enlarge_mask(score: Image, size: Size) -> Image:
    """The mask, 0 or 255, of where `score` passes 127 at the given size. Only the occupied part is scaled."""
    mask = np.zeros((size.height, size.width), np.uint8)
    x, y, width, height = cv2.boundingRect(cv2.threshold(score, 127, 255, cv2.THRESH_BINARY)[1])
    if width:
        rows, mask_rows = _span(y, height, score.shape[0], size.height)
        columns, mask_columns = _span(x, width, score.shape[1], size.width)
        part = mask[mask_rows, mask_columns]
        cv2.resize(score[rows, columns], part.shape[::-1], dst=part)
        cv2.threshold(part, 127, 255, cv2.THRESH_BINARY, dst=part)
    return mask


def _span(start: int, length: int, small: int, large: int) -> tuple[slice, slice]:
    """Matching ranges at both sizes, widened by a pixel and then to edges that the two grids share."""
    shared = math.gcd(small, large)
    step, large_step = small // shared, large // shared
    first, last = max(0, start - 1) // step, -(-min(small, start + length + 1) // step)
    return slice(first * step, last * step), slice(first * large_step, last * large_step)
