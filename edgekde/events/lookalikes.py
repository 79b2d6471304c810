"""Patches of light and swaying blinds, which can look like a visitor to the fusion graph.

The graph gets only the size of each cell's edges. Their directions, over a whole region, tell these two apart.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgekde.events.regions import Region
from edgekde.types import Detection, Image, Reason

# The most that is taken off. The graph gives light up to 3 and blinds up to 4.5, and a clear visitor 5 or 6.
_LIGHT_ODDS, _BLINDS_ODDS = 2.5, 3.5
# An animal behind twigs lets the background show too, and a distant visitor at a fence is all upright edges.
_LEAST_PIXELS = 500

# In each pair, nothing is taken off at the first value, and all at the second.
# How well the edges in a region agree with the background's: 0 for an object, and about 0.55 for light.
_AGREEMENT = 0.3, 0.5
# The share of its edges that are level: about 0.45 for people and for most scenes, and 0.25 for upright slats.
_LEVEL_SHARE = 0.38, 0.31
_BRIGHTER = 0.9  # of its pixels, at the least; a visitor mostly has darker parts too
_STRONG_EDGE = 0.3  # a step of 8%; stronger ones count no more, so that the light's own border is outvoted

_LOG = np.log(np.arange(256, dtype=np.float32) + 16)  # the offset keeps noise in the dark from being magnified
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Lookalike(NamedTuple):
    """`odds` are the log odds that this takes off those of a visitor."""

    reason: Reason
    odds: float


def lookalike(region: Region, detection: Detection, has_travelled: bool) -> Lookalike | None:
    """What the region seems to be, if not a visitor. Light may travel, but blinds do not."""
    if region.area < _LEAST_PIXELS or detection.luma is None or detection.background is None:
        return None
    rows, columns = region.box.slices
    place = np.s_[2 * rows.start : 2 * rows.stop, 2 * columns.start : 2 * columns.stop]
    frame, background = detection.luma[place], detection.background[place]
    # If a visitor is in the light or before the blinds, that is where the odds are highest.
    confidence = detection.confidence[rows, columns]
    likeliest = (confidence >= np.median(confidence[region.pixels > 0])) * region.pixels
    pixels = cv2.resize(likeliest, frame.shape[::-1], interpolation=cv2.INTER_NEAREST)
    inside = cv2.erode(pixels, _NEIGHBOURS, borderValue=(0,)) > 0
    is_brighter = np.count_nonzero((frame > background) & inside) > _BRIGHTER * np.count_nonzero(inside)
    if has_travelled and not is_brighter:
        return None
    now, before = _gradients(frame, inside), _gradients(background, inside)
    if is_brighter and (likeness := _ramp(_agreement(now, before), *_AGREEMENT)):
        return Lookalike("light", _LIGHT_ODDS * likeness)
    # Someone in front of the blinds adds level edges to the frame, and a door that opens has few upright ones before.
    if not has_travelled and (likeness := _ramp(max(_level_share(now), _level_share(before)), *_LEVEL_SHARE)):
        return Lookalike("blinds", _BLINDS_ODDS * likeness)
    return None


def _gradients(luma: Image, inside: Image) -> Image:
    """Of log brightness, across and down, for each pixel inside. A change of light leaves them as they were."""
    log = cv2.LUT(luma, _LOG)
    return np.array([cv2.Sobel(log, -1, 1, 0)[inside], cv2.Sobel(log, -1, 0, 1)[inside]])


def _agreement(one: Image, other: Image) -> float:
    """The mean cosine between two sets of gradients, each pair weighted by the weaker of its two."""
    one_size, other_size = np.hypot(*one), np.hypot(*other)
    weights = np.minimum(np.minimum(one_size, other_size), _STRONG_EDGE)
    cosines = (one * other).sum(axis=0) / (one_size * other_size + 1e-6)
    return float(cosines @ weights / (weights.sum() + 1e-6))


def _level_share(gradients: Image) -> float:
    """A half where there are no edges at all."""
    across, down = np.abs(gradients).sum(axis=1) + 1e-3
    return float(down / (across + down))


def _ramp(value: float, none_at: float, all_at: float) -> float:
    return min(max((value - none_at) / (all_at - none_at), 0), 1)
