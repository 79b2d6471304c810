"""Where things keep showing up that go nowhere: blinds, branches, rain on the glass. More is asked of objects there."""

import math

import numpy as np

from edgekde.events.regions import Edges, Region
from edgekde.types import Size

_TILES = Size(8, 6)
_MEMORY_S = 40.0  # spans the pauses between gusts
_MOST_ODDS = 1.5  # what is surer than this must not raise the bar against itself any further
_SHORTEST_S = 12.0  # a camera that has just started is taken to have seen this much of nothing


class ClutterMap:
    """For each tile of the picture, the running mean of the log odds of such things."""

    def __init__(self) -> None:
        self._levels = np.zeros(_TILES[::-1])
        self._age_s = self._unfaded_s = 0.0

    def level(self, box: Edges, size: Size) -> float:
        x, y = box.centre
        row, column = int(y / size.height * _TILES.height), int(x / size.width * _TILES.width)
        return float(self._levels[min(max(row, 0), _TILES.height - 1), min(max(column, 0), _TILES.width - 1)])

    def update(self, regions: list[Region], visitors: list[Edges], size: Size, elapsed_s: float, in_use: bool) -> None:
        """While the map is not `in_use`, nothing is in view, and the fading is put off."""
        self._age_s += elapsed_s
        self._unfaded_s += elapsed_s
        if not in_use:
            return
        memory_s = min(_MEMORY_S, _SHORTEST_S + self._age_s)
        self._levels *= math.exp(-min(self._unfaded_s / memory_s, 30))
        self._unfaded_s = 0
        latest = np.zeros_like(self._levels)
        for region in sorted(regions, key=lambda region: region.odds):
            latest[_tiles_around(region.box, size)] = min(max(0, region.odds), _MOST_ODDS)
        for box in visitors:  # loose parts of a real visitor are no clutter
            latest[_tiles_around(box, size)] = 0
        self._levels += latest * -math.expm1(-elapsed_s / memory_s) + 1e-9


def _tiles_around(box: Edges, size: Size) -> tuple[slice, slice]:
    """The tiles beside it count too, since the next gust moves another branch."""
    across, down = _TILES.width / size.width, _TILES.height / size.height
    rows = slice(max(0, int(box.top * down) - 1), int(box.bottom * down) + 2)
    return rows, slice(max(0, int(box.left * across) - 1), int(box.right * across) + 2)
