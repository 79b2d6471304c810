"""The connected pieces of a mask, measured."""

import math
from dataclasses import dataclass
from operator import attrgetter

import cv2
import numpy as np

from edgekde.types import SCORE_PER_LOG_ODDS, Box, Detection, Image

MAX_PIECES = 64  # the largest are kept; a frame with more is weather, and must not slow the loop

_BRIDGE = np.ones((3, 3), np.uint8)
# A pixel has stirred if it changed by more grey levels than this, and than this many times the typical pixel.
_STIRRED, _STIRRED_TIMES = 3, 4


@dataclass(slots=True)
class Piece:
    """`pixels` is the piece alone, cut out of the mask at `place`. `odds` is the mean log odds of those pixels."""

    box: Box
    place: tuple[slice, slice]
    pixels: Image
    area: float
    odds: float

    def stirred(self, change: Image) -> float:
        """The share of its pixels that changed since the last frame."""
        sample = np.sort(change[::8, ::8], axis=None)
        least = min(255, max(_STIRRED, _STIRRED_TIMES * sample.item(len(sample) // 2) + 1))
        return np.count_nonzero(self.pixels & (change[self.place] > least)) / cv2.countNonZero(self.pixels)


def find_pieces(detection: Detection) -> list[Piece]:
    """Largest first. Parts no more than two pixels apart are one piece."""
    mask, score = detection.mask, detection.score
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return []
    occupied = cv2.copyMakeBorder(mask[top : top + height, left : left + width], 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    bridged = cv2.dilate(occupied, _BRIDGE)
    outlines = cv2.findContours(bridged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left - 1, top - 1))[0]
    cuts = []
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:MAX_PIECES]:
        # An outline runs one pixel outside its piece.
        x, y, width, height = cv2.boundingRect(outline)
        place = slice(y + 1, y + height - 1), slice(x + 1, x + width - 1)
        cuts.append((outline, place, pixels := mask[place], cv2.countNonZero(pixels)))

    # Few boxes hold a part of another piece, and those are the large ones. Cutting is dear, so it stops with them.
    strays = sum(cut[-1] for cut in cuts) - cv2.countNonZero(occupied) if len(cuts) == len(outlines) else math.inf
    rows, columns = mask.shape
    pieces = []
    for outline, place, pixels, count in cuts:
        down, across = place
        if strays:
            own = np.zeros(pixels.shape, np.uint8)
            cv2.fillPoly(own, [outline], 255, offset=(-across.start, -down.start))
            pixels = cv2.bitwise_and(own, pixels)
            boxed, count = count, cv2.countNonZero(pixels)
            strays -= boxed - count
        box = Box(across.start / columns, down.start / rows, across.stop / columns, down.stop / rows)
        odds = (cv2.mean(score[place], pixels)[0] - 128) / SCORE_PER_LOG_ODDS
        pieces.append(Piece(box, place, pixels, count / mask.size, odds))
    return sorted(pieces, key=attrgetter("area"), reverse=True)
