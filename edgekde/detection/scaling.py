"""From a frame's size to the working size, and back."""

import math
from functools import lru_cache

import cv2
import numpy as np

from edgekde.types import Image, Size


@lru_cache(maxsize=64)
def working_size(size: Size, pixels: int, multiple: int = 1) -> Size:
    """About `pixels` in area, or the frame's own size if that is less, with the aspect kept."""
    scale = min(1.0, math.sqrt(pixels / (size.width * size.height)))
    return Size(*(multiple * max(1, round(side * scale / multiple)) for side in size))


def shrink(image: Image, size: Size, interpolation: int = cv2.INTER_LINEAR) -> Image:
    """Each output pixel averages up to 16 of the input's, so a 4K frame costs little more than a small one."""
    if image.shape[1] > 2.5 * size.width or image.shape[0] > 2.5 * size.height:
        image = cv2.resize(image, (2 * size.width, 2 * size.height), interpolation=interpolation)
    if image.shape[:2] == (size.height, size.width):
        return image
    return cv2.resize(image, size, interpolation=interpolation)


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
