"""The background as the distribution of pixel positions given intensity clusters (equations 5 to 11)."""

from typing import Any

import cv2
import numpy as np

from edgekde.detection.base import BaseSubtractor, as_grey, foreground_score
from edgekde.detection.clusters import GreyHistogram
from edgekde.detection.positions import PositionHistogram
from edgekde.detection.runtime import load_graph
from edgekde.detection.scaling import shrink, working_size
from edgekde.detection.settings import ClusterPositionSettings
from edgekde.types import Image, Size

_STALE = 0.05


class ClusterPositionSubtractor(BaseSubtractor):
    """A pixel is foreground when its intensity cluster is seldom found at its position.

    `threshold` is the paper's T times the number of pixels, so 1 is a cluster spread evenly over a picture
    of any size. The keyword arguments are the fields of `ClusterPositionSettings`.
    """

    def __init__(self, fps: float = 25, **settings: Any) -> None:
        super().__init__(fps)
        self.settings = ClusterPositionSettings(**settings)
        load_graph("cluster_score", self.settings.provider)
        self._positions: PositionHistogram | None = None

    def _start(self) -> None:
        self._positions = None

    def _score(self, image: Image, size: Size, elapsed_s: float | None) -> Image:
        settings = self.settings
        # Only the exact interpolation rounds a brighter picture in the same way.
        small = shrink(as_grey(image), working_size(size, settings.working_pixels), cv2.INTER_LINEAR_EXACT)
        grey = np.ascontiguousarray(small)
        labels = GreyHistogram(grey).labels(settings.clusters)
        if self._positions is None:
            self._positions = PositionHistogram(
                labels[grey], settings.clusters, settings.bandwidth, settings.history_s, settings.provider
            )
            return np.zeros_like(grey)
        density, cluster = self._positions.evaluate(grey, labels, 0 if elapsed_s is None else _STALE)
        if elapsed_s is not None:
            self._positions.learn(cluster, elapsed_s)
        return foreground_score(density, settings.threshold, settings.clean)
