"""Frames spoilt by lost packets: from some row down, they are flat grey or one row repeated."""

import cv2
import numpy as np

from edgekde.types import Image, Picture

_LONGEST_S = 4.0  # longer than the wait for a keyframe; what lasts beyond it is the scene
_LEAST_ROWS = 4
_FLAT, _TEXTURED = 0.25, 1.0  # mean grey levels between one row and the next


class Concealer:
    """Fills the damaged rows of a picture from the picture before it."""

    def __init__(self, first: Picture) -> None:
        self.previous = first
        self._damaged_s = 0.0

    def conceal(self, picture: Picture) -> int:
        """Mends the picture in place, and tells how many of its rows were intact."""
        rows = len(picture.luma)
        intact = self._intact_rows(picture.luma) if self._damaged_s < _LONGEST_S else rows
        if intact < rows:
            picture.luma[intact:] = self.previous.luma[intact:]
            for plane, before in zip(picture.chroma or (), self.previous.chroma or (), strict=False):
                plane[intact // 4 :] = before[intact // 4 :]
        return intact

    def remember(self, picture: Picture, intact: int, elapsed_s: float) -> None:
        self.previous = picture
        self._damaged_s = self._damaged_s + elapsed_s if intact < len(picture.luma) else 0.0

    def _intact_rows(self, luma: Image) -> int:
        return 2 * self._intact_working_rows(luma[::2], self.previous.luma[::2])

    def _intact_working_rows(self, luma: Image, previous: Image) -> int:
        rows, columns = len(luma), luma.shape[1]
        if cv2.norm(luma[-_LEAST_ROWS:], luma[-_LEAST_ROWS - 1 : -1], cv2.NORM_L1) > _FLAT * _LEAST_ROWS * columns:
            return rows
        lively = (_roughness(luma) > _FLAT).nonzero()[0]
        first = int(lively[-1]) + 1 if len(lively) else 0
        if rows - first < _LEAST_ROWS:
            return rows
        # Black borders and bare floors are flat in every frame, and a dark room is flat without being damaged.
        if _roughness(previous[first:]).mean() < _TEXTURED or luma[first:].max() < 40:
            return rows
        return max(0, first - 2)


def _roughness(luma: Image) -> Image:
    return np.asarray(cv2.absdiff(luma[1:], luma[:-1]).mean(axis=1))
