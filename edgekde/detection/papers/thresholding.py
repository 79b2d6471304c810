"""What the two papers' subtractors share: foreground is a density under a threshold."""

import cv2
import numpy as np

from edgekde.detection.base import BaseSubtractor
from edgekde.detection.scaling import enlarge_mask
from edgekde.types import Image, InputError


class DensitySubtractor(BaseSubtractor):
    def __init__(self, fps: float, clean: bool) -> None:
        super().__init__(fps)
        self.density: Image | None = None
        self._clean = clean

    def mask_at(self, threshold: float) -> Image:
        """The last frame's mask at another threshold. Learning does not depend on it, so one pass gives a curve."""
        if self.density is None or self._size is None:
            raise InputError("mask_at needs a frame; call apply first")
        return enlarge_mask(self._judged(self.density, threshold), self._size)

    def _judged(self, density: Image, threshold: float) -> Image:
        self.density = density
        return foreground_score(density, threshold, self._clean)


def foreground_score(density: Image, threshold: float, clean: bool) -> Image:
    """255 where the density is under the threshold; with `clean`, the share of such pixels around each one."""
    mask: Image = (density < threshold).view(np.uint8) * np.uint8(255)
    return cv2.blur(mask, (3, 3)) if clean else mask
