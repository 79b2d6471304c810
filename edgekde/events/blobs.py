"""The connected pieces of a mask, measured."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgekde.types import SCORE_PER_LOG_ODDS, Box, Detection, Image

MAX_PIECES = 64  # the largest are kept; a frame with more is weather, and must not slow the loop

_BRIDGE = np.ones((3, 3), np.uint8)
# A pixel has stirred if it changed by more grey levels than this, and than this many times the typical pixel.
_STIRRED, _STIRRED_TIMES = 3, 4


@dataclass(frozen=True, slots=True)
class Piece:
    """`odds` is the mean log odds of its pixels, and `stirred` the share of them that changed since the last frame."""

    box: Box
    area: float
    pixels: Image
    odds: float
    stirred: float


def find_pieces(detection: Detection) -> list[Piece]:
    """Largest first. Parts no more than two pixels apart are one piece."""
    left, top, width, height = cv2.boundingRect(detection.mask)
    if not width:
        return []
    rows, columns = detection.mask.shape
    part = slice(top, top + height), slice(left, left + width)
    mask, score = detection.mask[part], detection.score[part]
    sample = np.sort(detection.change[::8, ::8], axis=None)
    stirred = detection.change[part] > min(255, max(_STIRRED, _STIRRED_TIMES * sample.item(len(sample) // 2) + 1))
    outlines = cv2.findContours(cv2.dilate(mask, _BRIDGE), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if len(outlines) > MAX_PIECES:
        outlines = sorted(outlines, key=cv2.contourArea)[-MAX_PIECES:]
    pieces = []
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        pixels = np.zeros((height, width), np.uint8)
        cv2.fillPoly(pixels, [outline], 255, offset=(-x, -y))
        pixels &= mask[y : y + height, x : x + width]
        inset_x, inset_y, width, height = cv2.boundingRect(pixels)
        pixels = pixels[inset_y : inset_y + height, inset_x : inset_x + width]
        x, y, count = x + inset_x, y + inset_y, cv2.countNonZero(pixels)
        inside = slice(y, y + height), slice(x, x + width)
        x, y = left + x, top + y
        pieces.append(
            Piece(
                box=Box(x / columns, y / rows, (x + width) / columns, (y + height) / rows),
                area=count / detection.mask.size,
                pixels=pixels,
                odds=(cv2.mean(score[inside], pixels)[0] - 128) / SCORE_PER_LOG_ODDS,
                stirred=np.count_nonzero(pixels & stirred[inside]) / count,
            )
        )
    return sorted(pieces, key=lambda piece: -piece.area)
