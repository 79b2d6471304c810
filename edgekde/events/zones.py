"""Zones and ignore areas, laid over masks of the working size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from edgekde.events.areas import Area, Zone
from edgekde.types import Blob, Image, Size

_SUBPIXEL_BITS = 4
_STAY_GAP_S = 1.5  # an object may be missed, or step out, for this long without ending its stay
# A mask spills this many pixels past the object that caused it.
_SPILL = 3
_SPILL_KERNEL = np.ones((2 * _SPILL + 1, 2 * _SPILL + 1), np.uint8)


def rasterise(areas: Iterable[Area], size: Size) -> Image:
    """255 in each pixel that is inside one of `areas`, or on its outline."""
    image = np.zeros((size.height, size.width), np.uint8)
    for area in areas:
        if area.mask_file:
            image[cv2.resize(area.mask().astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0] = 255
            continue
        centres = np.clip(np.array(area.points) * size - 0.5, 0, np.subtract(size, 1))
        cv2.fillPoly(image, [np.rint(centres * 2**_SUBPIXEL_BITS).astype(np.int32)], 255, shift=_SUBPIXEL_BITS)
    return image


class Blanking:
    """Clears ignore areas from a mask, together with what has spilt out of them."""

    def __init__(self, areas: Iterable[Area], size: Size) -> None:
        ignored = rasterise(areas, size)
        self._outside = cv2.bitwise_not(ignored)
        self._clear_of_spill = cv2.bitwise_not(cv2.dilate(ignored, _SPILL_KERNEL))

    def apply(self, mask: Image) -> Image:
        """A new mask. Foreground along an area's edge stays only where it goes on beyond the reach of a spill."""
        sure = mask & self._clear_of_spill
        if cv2.countNonZero(sure):
            sure = cv2.dilate(sure, _SPILL_KERNEL) & mask & self._outside
        result: Image = sure
        return result


@dataclass(slots=True)
class _ZoneState:
    """`occupied_since_s` is when foreground came into it, whether or not that counted as motion yet.

    `stays` has, by each object's id, when it came in and when it was last inside.
    """

    name: str
    pixels: Image
    min_area: float
    min_pixels: float
    min_stay_s: float
    occupied_since_s: float | None = None
    stays: dict[int, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Placement:
    """`since_s` has the zones with motion, and when each one's began. `inside` are the blobs that made it."""

    since_s: dict[str, float]
    inside: tuple[Blob, ...]


class ZoneMap:
    """Tells which zones have motion: enough of one blob must lie inside."""

    def __init__(self, zones: Mapping[str, Zone], min_area: float, size: Size) -> None:
        self._size = size
        self._zones = []
        self._now_s = 0.0
        for name, zone in zones.items():
            pixels = rasterise([zone], size)
            own_min_area = min_area if zone.min_area is None else zone.min_area
            # A zone may be too small to hold an object of the least size. Filling half of it then does.
            min_pixels = max(1, min(own_min_area * pixels.size, cv2.countNonZero(pixels) / 2))
            self._zones.append(_ZoneState(name, pixels, own_min_area, min_pixels, zone.min_stay_s))

    def place(self, blobs: Sequence[Blob], mask: Image, timestamp_s: float) -> Placement:
        since_s: dict[str, float] = {}
        inside: set[int] = set()
        previous_s, self._now_s = self._now_s, timestamp_s
        empty = not cv2.countNonZero(mask)
        for state in self._zones:
            if empty or _overlap(mask, state.pixels) < state.min_pixels:
                state.occupied_since_s = None
                continue
            if state.occupied_since_s is None:
                state.occupied_since_s = timestamp_s
            hits = [blob for blob in blobs if self._is_in(blob, state)]
            if state.min_stay_s:
                hits = _have_stayed(hits, state, previous_s, timestamp_s)
                if hits:
                    since_s[state.name] = timestamp_s
            elif hits:
                # An object may have been moving elsewhere for a long time.
                since_s[state.name] = max(state.occupied_since_s, min(blob.since_s for blob in hits))
            inside.update(map(id, hits))
        return Placement(since_s, tuple(blob for blob in blobs if id(blob) in inside))

    def _is_in(self, blob: Blob, state: _ZoneState) -> bool:
        if blob.area < state.min_area:
            return False
        left, top, right, bottom = blob.box.xyxy(self._size)
        return _overlap(blob.pixels, state.pixels[top:bottom, left:right]) >= state.min_pixels


def _have_stayed(blobs: list[Blob], zone: _ZoneState, previous_s: float, now_s: float) -> list[Blob]:
    zone.stays = {key: stay for key, stay in zone.stays.items() if previous_s - stay[1] <= _STAY_GAP_S}
    for blob in blobs:
        zone.stays[blob.id] = zone.stays.get(blob.id, (now_s, now_s))[0], now_s
    return [blob for blob in blobs if now_s - zone.stays[blob.id][0] >= zone.min_stay_s]


def _overlap(one: Image, other: Image) -> int:
    return cv2.countNonZero(cv2.bitwise_and(one, other))
