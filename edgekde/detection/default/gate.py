"""Which cells are worth the fusion graph's time. Most frames have none, and this tells so in a few steps."""

import cv2
import numpy as np

from edgekde.detection.default.detail import STEPS_PER_LEVEL, mean_change
from edgekde.detection.default.window import Window
from edgekde.types import Image, Picture

# A cell has changed when its detail, or its colour, differs by more than so many times its usual change, plus so
# much. The limits are low, since they only spare the fusion graph from looking at noise.
_DETAIL_TIMES, _DETAIL_PLUS = 1.8, 1.5 * STEPS_PER_LEVEL
_COLOUR_TIMES, _COLOUR_PLUS = 3, 12
_CHROMA_STEP = 12  # in Cb or Cr; a smaller step cannot be all that sets a visitor apart


class Gate:
    """A place that the graph has passed over is not examined again until it changes, or until the next update."""

    def __init__(self, first: Picture) -> None:
        self._examined = first.luma.copy()
        self._chroma = first.chroma
        self._detail_limit: Image
        self._colour_limit: Image

    def changed_since_examined(self, luma: Image) -> Image:
        return self.detail_changed(mean_change(luma, self._examined))

    def is_recoloured(self, picture: Picture) -> bool:
        """Whether the colour anywhere has stepped since the last update."""
        if not (picture.chroma and self._chroma):
            return False
        (blue, red), (old_blue, old_red) = picture.chroma, self._chroma
        return max(cv2.norm(blue, old_blue, cv2.NORM_INF), cv2.norm(red, old_red, cv2.NORM_INF)) > _CHROMA_STEP

    def detail_changed(self, change: Image) -> Image:
        # Four cells together are still smaller than the smallest object, and have half the noise of one.
        return cv2.subtract(cv2.blur(change, (2, 2)), self._detail_limit)

    def colour_changed(self, change: Image) -> Image:
        return cv2.subtract(change, self._colour_limit)

    def note_examined(self, luma: Image, window: Window) -> None:
        self._examined[window.detail] = luma[window.detail]

    def update(self, picture: Picture, usual_detail_change: Image, usual_colour_change: Image) -> None:
        """At each update of the background, which examines all that differs from it."""
        np.copyto(self._examined, picture.luma)
        self._chroma = picture.chroma
        self._detail_limit = cv2.convertScaleAbs(
            cv2.blur(usual_detail_change, (2, 2)), None, _DETAIL_TIMES, _DETAIL_PLUS
        )
        self._colour_limit = cv2.convertScaleAbs(usual_colour_change, None, _COLOUR_TIMES, _COLOUR_PLUS)
