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

    `occupied` marks the blocks that are to be examined even if nothing changes there, or is None.
    """

    def __init__(self, planes: Image) -> None:
        self.occupied: Image | None = None
        self._planes = planes.reshape(-1, planes.shape[-1])
        self._latest = np.zeros_like(planes)
        self._limits = np.repeat(np.array(_OCCUPIED, np.uint8), planes[0].size).reshape(self._planes.shape)
        self._means: Image | None = None

    def follow(self, foreground: Image | None, visitor: Image | None, elapsed_s: float) -> None:
        """Takes probabilities out of 255, for each cell and for each block, or None for none at all."""
        if foreground is not None:
            halved(foreground, self._latest[0])
            self._latest[1] = visitor
        elif self._means is None:
            return
        else:
            self._latest.fill(0)
        means = np.zeros(self._planes.shape, np.float32) if self._means is None else self._means
        rate = weight(elapsed_s, _RECENT_S)
        cv2.addWeighted(means, 1 - rate, self._latest.reshape(means.shape).astype(np.float32), rate, FLOOR, means)
        above, rows = cv2.subtract(cv2.convertScaleAbs(means, self._planes), self._limits), len(means) // 2
        self.occupied = cv2.max(above[:rows], above[rows:]) if cv2.hasNonZero(above) else None
        self._means = means if self.occupied is not None or cv2.hasNonZero(self._planes) else None
