"""The background as the distribution of pixel positions given intensity clusters (equations 5 to 11)."""

from copy import copy
from typing import Any

import cv2
import numpy as np

from edgekde.detection.base import as_grey
from edgekde.detection.papers.clusters import GreyHistogram
from edgekde.detection.papers.positions import PositionHistogram
from edgekde.detection.papers.thresholding import DensitySubtractor
from edgekde.detection.runtime import load_graph
from edgekde.detection.scaling import shrink, working_size
from edgekde.detection.settings import ClusterPositionSettings
from edgekde.types import Image, Size

_STALE = 0.05


class ClusterPositionSubtractor(DensitySubtractor):
    """A pixel is foreground when its intensity cluster is seldom found at its position.

    `threshold` is the paper's T times the number of pixels, so 1 is a cluster spread evenly over a picture
    of any size. The keyword arguments are the fields of `ClusterPositionSettings`. `density` is the last
    frame's, in the threshold's unit and at the working size.
    """

    def __init__(self, fps: float = 25, **settings: Any) -> None:
        self.settings = ClusterPositionSettings(**settings)
        super().__init__(fps, self.settings.clean)
        load_graph("cluster_score", self.settings.provider)
        self._positions: PositionHistogram | None = None
        self._frozen: PositionHistogram | None = None

    def _start(self) -> None:
        self._positions = self._frozen = None

    def _score(self, image: Image, size: Size, elapsed_s: float | None) -> Image:
        settings = self.settings
        # Only the exact interpolation rounds a brighter picture in the same way.
        grey = shrink(as_grey(image), working_size(size, settings.working_pixels), cv2.INTER_LINEAR_EXACT)
        labels = GreyHistogram(grey).labels(settings.clusters)
        if self._positions is None:
            self._positions = PositionHistogram(
                labels[grey], settings.clusters, settings.bandwidth, settings.history_s, settings.provider
            )
            density = np.full(grey.shape, np.inf, np.float32)
        elif elapsed_s is None:
            # Smoothing the live model now would move all its later smoothings, and so change its masks.
            self._frozen = self._frozen or copy(self._positions)
            density, _ = self._frozen.evaluate(grey, labels)
        else:
            density, cluster = self._positions.evaluate(grey, labels, _STALE)
            self._positions.learn(cluster, elapsed_s)
            self._frozen = None
        return self._judged(density, settings.threshold)
