"""Privacy areas, which are black in every picture that leaves the detector."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from edgekde.events.areas import Area
from edgekde.events.zones import rasterise
from edgekde.types import Image, Picture, Size

# A scaled or subsampled plane mixes each pixel with its neighbours, so an area is widened by this.
_MARGIN = np.ones((3, 3), np.uint8)
_NO_COLOUR = 128


class Privacy:
    def __init__(self, areas: Iterable[Area]) -> None:
        self._areas = tuple(areas)
        self._covers: dict[tuple[int, ...], Image] = {}

    def apply(self, picture: Picture) -> Picture:
        """A copy with the areas black, at any size. Without areas, the picture itself."""
        if not self._areas:
            return picture
        chroma = picture.chroma and (
            self._filled(picture.chroma[0], _NO_COLOUR),
            self._filled(picture.chroma[1], _NO_COLOUR),
        )
        return replace(picture, luma=self._filled(picture.luma, 0 if picture.full_range else 16), chroma=chroma)

    def _filled(self, plane: Image, value: int) -> Image:
        if plane.shape not in self._covers:
            if len(self._covers) > 8:  # a camera has a few sizes of plane at a time, however often it is resized
                self._covers.clear()
            self._covers[plane.shape] = cv2.dilate(rasterise(self._areas, Size(*plane.shape[::-1])), _MARGIN) > 0
        filled = plane.copy()
        np.copyto(filled, value, where=self._covers[plane.shape])
        return filled
