"""Kernel density estimation over each pixel's past values (Soh et al., equations 10 and 11)."""

from typing import Any

import cv2
import numpy as np

from edgekde.detection.base import as_grey
from edgekde.detection.papers.density import DensityTable
from edgekde.detection.papers.kernels import kernel_rows, levels_for
from edgekde.detection.papers.thresholding import DensitySubtractor
from edgekde.detection.runtime import load_graph
from edgekde.detection.scaling import shrink, working_size
from edgekde.detection.settings import KDESettings
from edgekde.types import Image, Size


class KDESubtractor(DensitySubtractor):
    """A pixel is foreground when its density is under `threshold` times the kernel's peak.

    In colour, the density is the least of the three channels' own, which bounds equation 11 from above.
    The keyword arguments are the fields of `KDESettings`: `threshold="paper"` is the paper's 85% rule, and
    `exact` tabulates every grey level, which is slower. `density` is the last frame's, at the working size.
    """

    def __init__(self, fps: float = 25, **settings: Any) -> None:
        self.settings = KDESettings(**settings)
        super().__init__(fps, self.settings.clean)
        load_graph("kde", self.settings.provider)
        self._table: DensityTable | None = None
        self._colour = False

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
        density = self._table.evaluate(planes).min(axis=0)
        if elapsed_s is not None:
            self._table.learn(planes, elapsed_s)
        return self._judged(density, settings.threshold)

    def _planes(self, image: Image) -> Image:
        if not self._colour:
            return np.ascontiguousarray(as_grey(image)[None])
        return np.array(cv2.split(image) if image.ndim == 3 else [image] * 3)
