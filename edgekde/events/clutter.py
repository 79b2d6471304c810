"""Where faint things have come and gone: branches, blinds, rain on the glass. More is asked of new objects there."""

import math
from collections import deque
from typing import NamedTuple

from edgekde.events.regions import Edges
from edgekde.types import Size

_MEMORY_S = 60.0  # spans the pauses between gusts
_OWN_S = 8.0  # what was seen more recently may have been a first glimpse of the same visitor
_NEAR = 0.15  # of the picture's width, since the next gust moves another branch
_LEAST_WEIGHT, _MOST_WEIGHT = 0.1, 1.0  # of one sighting, in log odds times seconds
_MOST_SIGHTINGS = 256


class _Sighting(NamedTuple):
    time_s: float
    box: Edges
    weight: float


class ClutterMap:
    """Remembers the tracks that ended without ever being confirmed."""

    def __init__(self) -> None:
        self._sightings: deque[_Sighting] = deque(maxlen=_MOST_SIGHTINGS)

    def add(self, box: Edges, weight: float, now_s: float) -> None:
        if weight >= _LEAST_WEIGHT:
            self._sightings.append(_Sighting(now_s, box, min(weight, _MOST_WEIGHT)))

    def clear(self, box: Edges, size: Size) -> None:
        """A visitor is here, so what was seen nearby may have been parts of them."""
        kept = [each for each in self._sightings if each.box.gap(box) > _NEAR * size.width]
        self._sightings = deque(kept, _MOST_SIGHTINGS)

    def level(self, box: Edges, size: Size, now_s: float) -> float:
        """The weight of the sightings nearby, which fades with their age."""
        return sum(
            weight * math.exp((time_s - now_s) / _MEMORY_S)
            for time_s, place, weight in self._sightings
            if now_s - time_s >= _OWN_S and place.gap(box) <= _NEAR * size.width
        )
