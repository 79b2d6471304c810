"""Kernel density estimation over each pixel's past values (Soh et al., equations 10 and 11)."""

from typing import Any

import cv2
import numpy as np

from edgekde.detection.base import BaseSubtractor, as_grey, foreground_score
from edgekde.detection.density import DensityTable
from edgekde.detection.kernels import kernel_rows, levels_for
from edgekde.detection.runtime import load_graph
from edgekde.detection.scaling import enlarge_mask, shrink, working_size
from edgekde.detection.settings import KDESettings
from edgekde.types import Image, InputError, Size


class KDESubtractor(BaseSubtractor):
    """A pixel is foreground when its density is under `threshold` times the kernel's peak.

    In colour, the density is the least of the three channels' own, which bounds equation 11 from above.
    The keyword arguments are the fields of `KDESettings`: `threshold="paper"` is the paper's 85% rule, and
    `exact` tabulates every grey level, which is slower. `density` is the last frame's, at the working size.
    """

    def __init__(self, fps: float = 25, **settings: Any) -> None:
        super().__init__(fps)
        self.settings = KDESettings(**settings)
        load_graph("kde", self.settings.provider)
        self._table: DensityTable | None = None
        self._colour = False
        self.density: Image | None = None

    def mask_at(self, threshold: float) -> Image:
        """The last frame's mask at another threshold. Learning does not depend on it, so one pass gives a curve."""
        if self.density is None or self._size is None:
            raise InputError("mask_at needs a frame; call apply first")
        return enlarge_mask(foreground_score(self.density, threshold, self.settings.clean), self._size)

    def _start(self) -> None:
        self._table = None

    def _score(self, image: Image, size: Size, elapsed_s: float | None) -> Image:
        settings = self.settings
        if self._table is None:
            self._colour = settings.colour and image.ndim == 3
        planes = self._planes(shrink(image, working_size(size, settings.working_pixels)))
        if self._table is None:
            levels = 256 if settings.exact else levels_for(settings.bandwidth)
            rows = kernel_rows(settings.kernel, settings.bandwidth, levels)
            self._table = DensityTable(planes, rows, settings.samples, settings.history_s, settings.provider)
        self.density = density = self._table.evaluate(planes).min(axis=0)
        if elapsed_s is not None:
            self._table.learn(planes, elapsed_s)
        return foreground_score(density, settings.threshold, settings.clean)

    def _planes(self, image: Image) -> Image:
        if not self._colour:
            return np.ascontiguousarray(as_grey(image)[None])
        return np.array(cv2.split(image) if image.ndim == 3 else [image] * 3)
