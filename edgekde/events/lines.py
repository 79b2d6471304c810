"""Which objects cross which lines, and which way."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from edgekde.events.areas import Line
from edgekde.events.tracking import Track
from edgekde.types import Size
from edgekde.types.events import Crossing

# An object has crossed once its centre is past the line by this share of its own extent, within these limits in
# working pixels. The box of someone who stands still wobbles by less.
_MARGIN, _LEAST_MARGIN, _MOST_MARGIN = 0.15, 1.5, 4.0
_MOST_WAITING = 8  # crossings of one line by an object that is not yet confirmed


@dataclass(slots=True)
class _Passage:
    """One object beside one line. `distance` and `along` are where its centre was last; `in` is positive.

    `side` is the one that it is counted on, and `has_left` whether its whole box has been there since it crossed.
    `met_s` is when its centre last met the line, or None if that was beyond the line's ends.
    """

    distance: float
    along: float
    side: int
    has_left: bool = True
    met_s: float | None = None
    waiting: list[Crossing] = field(default_factory=list)


class LineCounter:
    """Someone who hovers on a line counts once: to cross back, they must first have got clear of it."""

    def __init__(self, lines: Mapping[str, Line], size: Size) -> None:
        self._lines = {
            name: [(x * size.width, y * size.height) for x, y in line.points] for name, line in lines.items()
        }
        self._passages: dict[tuple[str, Track], _Passage] = {}

    def update(self, tracks: list[Track], confirmed: set[int], now_s: float) -> list[Crossing]:
        """Takes all tracks that are still followed. A crossing is held back until its object's id is `confirmed`."""
        known, self._passages, crossings = self._passages, {}, []
        for name, ((x, y), (end_x, end_y)) in self._lines.items():
            length = math.dist((x, y), (end_x, end_y))
            cos, sin = (end_x - x) / length, (end_y - y) / length
            for track in tracks:
                (centre_x, centre_y), box = track.box.centre, track.box
                distance = (centre_y - y) * cos - (centre_x - x) * sin
                along = ((centre_x - x) * cos + (centre_y - y) * sin) / length
                passage = known.get((name, track)) or _Passage(distance, along, 1 if distance > 0 else -1)
                self._passages[name, track] = passage
                extent = (box.bottom - box.top) * abs(cos) + (box.right - box.left) * abs(sin)
                if _has_crossed(passage, distance, along, extent, now_s) and passage.met_s is not None:
                    crossing = Crossing(name, "in" if passage.side > 0 else "out", passage.met_s, track.id)
                    passage.waiting = [*passage.waiting[1 - _MOST_WAITING :], crossing]
                if track.id in confirmed:
                    crossings += passage.waiting
                    passage.waiting = []
        return sorted(crossings, key=lambda crossing: crossing.time)


def _has_crossed(passage: _Passage, distance: float, along: float, extent: float, now_s: float) -> bool:
    if (distance > 0) != (passage.distance > 0):
        share = passage.distance / (passage.distance - distance)
        passage.met_s = now_s if 0 <= passage.along + share * (along - passage.along) <= 1 else None
    passage.distance, passage.along = distance, along
    ahead = distance * passage.side
    passage.has_left |= ahead > extent / 2
    margin = min(max(_MARGIN * extent, _LEAST_MARGIN), _MOST_MARGIN)
    if -ahead <= (margin if passage.has_left else max(margin, extent / 2)):
        return False
    passage.side, passage.has_left = -passage.side, -ahead > extent / 2
    return True
