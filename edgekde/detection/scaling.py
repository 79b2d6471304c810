"""From a frame's size to the working size, and back.

Never have `cv2.resize` write into a part of a wider image. On ARM, OpenCV 5.1 then overruns the rows of that part when
it enlarges four times, and can corrupt the heap.
"""

import math
from functools import lru_cache

import cv2
import numpy as np

from edgekde.types import Image, Size

# Exact halving is several times faster than any other scaling, but reads whole rows. Past this factor that is too much.
_SPARSE = 12
# For a larger result OpenCV wakes its threads, which cost more than they save.
_BAND_PIXELS = 90_000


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
    """A new image. Each of its pixels averages up to 16 of the input's, so 4K costs little more than a small frame."""
    factor = min(image.shape[1] / size.width, image.shape[0] / size.height)
    if factor > _SPARSE:
        image = cv2.resize(image, (2 * size.width, 2 * size.height), interpolation=interpolation)
    elif factor > 2.5:
        image = _halved_in_bands(image[_spread_rows(len(image), size.height), : image.shape[1] // 2 * 2])
    return cv2.resize(image, size, interpolation=interpolation)


@lru_cache(maxsize=64)
def _spread_rows(rows: int, wanted: int) -> slice:
    """Every few rows: an even number of them, and a little over twice `wanted`."""
    factor = rows / wanted
    # Rows that are left over at the bottom would stretch the picture.
    step = next((step for step in range(int(factor / 2.3), 1, -1) if rows % (2 * step) <= factor / 4), 1)
    return slice(step // 2, rows - rows % (2 * step), step)


def _halved_in_bands(image: Image) -> Image:
    half = np.empty((len(image) // 2, image.shape[1] // 2, *image.shape[2:]), image.dtype)
    band = _BAND_PIXELS // half.shape[1]
    for top in range(0, len(half), band):
        halved(image[2 * top : 2 * (top + band)], half[top : top + band])
    return half


def halved(image: Image, out: Image | None = None) -> Image:
    return cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), out, 0, 0, cv2.INTER_AREA)


def shares_above(image: Image, limit: float) -> Image:
    """For each square of 4x4 pixels, the share that are above the limit, out of 255."""
    return halved(halved(cv2.threshold(image, limit, 255, cv2.THRESH_BINARY)[1]))


def enlarge_mask(score: Image, size: Size) -> Image:
    """The mask, 0 or 255, of where `score` passes 127 at the given size. Only the occupied part is scaled."""
    mask = np.zeros((size.height, size.width), np.uint8)
    x, y, width, height = cv2.boundingRect(score & 128)
    if width:
        rows, mask_rows = _span(y, height, score.shape[0], size.height)
        columns, mask_columns = _span(x, width, score.shape[1], size.width)
        part = mask[mask_rows, mask_columns]
        cv2.threshold(cv2.resize(score[rows, columns], part.shape[::-1]), 127, 255, cv2.THRESH_BINARY, dst=part)
    return mask


@lru_cache(maxsize=4096)
def _span(start: int, length: int, small: int, large: int) -> tuple[slice, slice]:
    """Matching ranges at both sizes, widened by a pixel and then to edges that the two grids share."""
    shared = math.gcd(small, large)
    step, large_step = small // shared, large // shared
    first, last = max(0, start - 1) // step, -(-min(small, start + length + 1) // step)
    return slice(first * step, last * step), slice(first * large_step, last * large_step)
