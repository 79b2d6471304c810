"""Hard-edged patches of light, such as headlights through a window, which the fusion graph can take for a visitor.

An object hides the background's edges, and light leaves them where they were. The graph gets only the size of each
cell's edges. Their directions, over a whole region, tell the two apart.
"""

import cv2
import numpy as np

from edgekde.events.regions import Region
from edgekde.types import Detection, Image

_MOST_ODDS = 2.5  # the graph gives such light up to 3, and a clear visitor 5 or 6
_LEAST_PIXELS = 500  # an animal behind twigs lets the background show too
_BRIGHTER = 0.9  # of its pixels, at the least; a visitor mostly has darker parts too
# How well a region's edges agree with the background's: about 0 for an object, and 0.55 for light.
_MAYBE_LIGHT, _SURELY_LIGHT = 0.3, 0.5
_STRONG_EDGE = 0.3  # a step of 8%; stronger ones count no more, so that the light's own border is outvoted

_LOG = np.log(np.arange(256, dtype=np.float32) + 16)  # the offset keeps noise in the dark from being magnified
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def odds_of_light(region: Region, detection: Detection) -> float:
    """The log odds to take off those of a visitor, for how much the region looks like the background lit up."""
    if region.area < _LEAST_PIXELS or detection.luma is None or detection.background is None:
        return 0
    rows, columns = region.box.slices
    place = np.s_[2 * rows.start : 2 * rows.stop, 2 * columns.start : 2 * columns.stop]
    frame, background = detection.luma[place], detection.background[place]
    # Only the likelier half is judged, since that is where a visitor within the light would be.
    confidence = detection.confidence[rows, columns]
    likelier = (confidence >= np.median(confidence[region.pixels > 0])) * region.pixels
    inside = cv2.erode(likelier.repeat(2, 0).repeat(2, 1), _NEIGHBOURS, borderValue=(0,)) > 0
    if np.count_nonzero((frame > background) & inside) <= _BRIGHTER * np.count_nonzero(inside):
        return 0
    agreement = _agreement(_gradients(frame, inside), _gradients(background, inside))
    return float(np.interp(agreement, (_MAYBE_LIGHT, _SURELY_LIGHT), (0, _MOST_ODDS)))


def _gradients(luma: Image, inside: Image) -> Image:
    """Of log brightness, across and down, for each pixel inside. A change of light leaves them as they were."""
    log = cv2.LUT(luma, _LOG)
    return np.array([cv2.Sobel(log, -1, 1, 0)[inside], cv2.Sobel(log, -1, 0, 1)[inside]])


def _agreement(one: Image, other: Image) -> float:
    """The mean cosine between two sets of gradients, each pair weighted by the weaker of its two."""
    one_size, other_size = np.hypot(*one), np.hypot(*other)
    weights = np.minimum(np.minimum(one_size, other_size), _STRONG_EDGE)
    cosines = (one * other).sum(axis=0) / (one_size * other_size + 1e-6)
    return float((cosines * weights).sum() / (weights.sum() + 1e-6))
