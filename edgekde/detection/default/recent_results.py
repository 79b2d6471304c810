"""What the fusion graph has lately found, for each block. It gets this back as evidence."""

import cv2
import numpy as np

from edgekde.detection.default.averaging import FLOOR, weight
from edgekde.detection.scaling import halved
from edgekde.types import Image

_RECENT_S = 0.3
_OCCUPIED = 50, 100  # out of 255, for foreground and for a visitor


class RecentResults:
    """Keeps two planes filled with running means of the probability of foreground, and of a visitor.

    `occupied` marks the cells that are to be examined even if nothing changes there, or is None.
    """

    def __init__(self, planes: Image) -> None:
        self.occupied: Image | None = None
        self._planes = planes
        self._means: Image | None = None

    def follow(self, foreground: Image | None, visitor: Image | None, elapsed_s: float) -> None:
        """Takes probabilities out of 255, for each cell and for each block, or None for none at all."""
        if foreground is None and self._means is None:
            return
        latest, columns = np.zeros_like(self._planes), self._planes.shape[-1]
        if foreground is not None:
            halved(foreground, latest[0])
            latest[1] = visitor
        latest = latest.reshape(-1, columns)
        means = np.zeros(latest.shape, np.float32) if self._means is None else self._means
        cv2.accumulateWeighted(latest, means, weight(elapsed_s, _RECENT_S))
        means += FLOOR
        rounded = cv2.convertScaleAbs(means, self._planes.reshape(-1, columns))
        self._means = means if cv2.hasNonZero(rounded) else None
        occupied = ((self._planes[0] > _OCCUPIED[0]) | (self._planes[1] > _OCCUPIED[1])).view(np.uint8)
        self.occupied = occupied.repeat(2, 0).repeat(2, 1) if cv2.hasNonZero(occupied) else None
