"""The connected regions of a mask, measured. Lengths and areas are in working pixels."""

import math
from dataclasses import dataclass
from functools import reduce
from operator import attrgetter
from typing import NamedTuple

import cv2
import numpy as np

from edgekde.types import SCORE_PER_LOG_ODDS, Detection, Image

MAX_REGIONS = 64  # the largest are kept; a frame with more is weather, and must not slow the loop

_BRIDGE = np.ones((3, 3), np.uint8)


class Edges(NamedTuple):
    """A box. Right and bottom are exclusive."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(round(self.top), round(self.bottom)), slice(round(self.left), round(self.right))

    def moved(self, across: float, down: float) -> Edges:
        return Edges(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def union(self, other: Edges) -> Edges:
        """The box around both."""
        return Edges(*map(min, self[:2], other[:2], strict=True), *map(max, self[2:], other[2:], strict=True))

    def overlap(self, other: Edges) -> float:
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        return across * down if across > 0 and down > 0 else 0

    def gap(self, other: Edges) -> float:
        """How far apart the two are, or 0 if they touch."""
        return max(
            0, other.left - self.right, self.left - other.right, other.top - self.bottom, self.top - other.bottom
        )

    def travel(self, other: Edges) -> float:
        """How far the whole box has moved. One edge that flickers is no travel."""
        across = sorted((other.left - self.left, 0, other.right - self.right))[1]
        down = sorted((other.top - self.top, 0, other.bottom - self.bottom))[1]
        return math.hypot(across, down)


@dataclass(slots=True, eq=False)
class Region:
    """`pixels` is the region alone, cut out of the mask at `box`. `odds` is the mean log odds of a visitor there."""

    box: Edges
    pixels: Image
    area: int
    odds: float

    @property
    def length(self) -> float:
        """The side of a square of its area, by which its speed and travel are measured."""
        return math.sqrt(self.area)

    def share_of(self, marks: Image) -> float:
        """The share of its pixels that are set in an image of the mask's size."""
        return cv2.countNonZero(cv2.bitwise_and(self.pixels, marks[self.box.slices])) / self.area

    def part(self, box: Edges) -> Region | None:
        """What lies within the box, if anything does."""
        left, top, right, bottom = (round(edge) for edge in box.moved(-self.box.left, -self.box.top))
        left, top = max(0, left), max(0, top)
        pixels = self.pixels[top : max(0, bottom), left : max(0, right)]
        if not (area := cv2.countNonZero(pixels) if pixels.size else 0):
            return None
        own = Edges(left, top, left + pixels.shape[1], top + pixels.shape[0]).moved(self.box.left, self.box.top)
        return Region(own, pixels, area, self.odds)


def joined(regions: list[Region]) -> Region:
    """Several parts of one object as one region."""
    if len(regions) == 1:
        return regions[0]
    box = reduce(Edges.union, (region.box for region in regions))
    pixels = np.zeros((round(box.bottom - box.top), round(box.right - box.left)), np.uint8)
    for region in regions:
        pixels[region.box.moved(-box.left, -box.top).slices] |= region.pixels
    area = sum(region.area for region in regions)
    return Region(box, pixels, area, sum(region.odds * region.area for region in regions) / area)


def find_regions(detection: Detection) -> list[Region]:
    """Largest first. Parts no more than two pixels apart are one region."""
    mask, confidence = detection.mask, detection.confidence
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return []
    occupied = cv2.copyMakeBorder(mask[top : top + height, left : left + width], 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    bridged = cv2.dilate(occupied, _BRIDGE)
    outlines = cv2.findContours(bridged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left - 1, top - 1))[0]
    cuts = []
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:MAX_REGIONS]:
        # An outline runs one pixel outside its region.
        x, y, width, height = cv2.boundingRect(outline)
        box = Edges(x + 1, y + 1, x + width - 1, y + height - 1)
        cuts.append((outline, box, pixels := mask[box.slices], cv2.countNonZero(pixels)))

    # Few boxes hold a part of another region, and those are the large ones. Cutting is slow, so it stops with them.
    strays = sum(cut[-1] for cut in cuts) - cv2.countNonZero(occupied) if len(cuts) == len(outlines) else math.inf
    regions = []
    for outline, box, pixels, count in cuts:
        if strays:
            own = np.zeros(pixels.shape, np.uint8)
            cv2.fillPoly(own, [outline], 255, offset=(-round(box.left), -round(box.top)))
            pixels = cv2.bitwise_and(own, pixels)
            boxed, count = count, cv2.countNonZero(pixels)
            strays -= boxed - count
        odds = (cv2.mean(confidence[box.slices], pixels)[0] - 128) / SCORE_PER_LOG_ODDS
        regions.append(Region(box, pixels, count, odds))
    return sorted(regions, key=attrgetter("area"), reverse=True)
