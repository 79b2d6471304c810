"""The cluster-position model as evidence: is a block's rank in brightness a usual one there?"""

import cv2
import numpy as np

from edgekde.detection.clusters import GreyHistogram
from edgekde.detection.positions import PositionHistogram
from edgekde.detection.settings import Provider
from edgekde.types import Image

_BANDWIDTH = 0.5  # blocks
_HISTORY_S = 20.0
_STALE = 0.1
_RECOUNT_S = 30.0
_RECLUSTER_S = 1.0
_RECLUSTER_LIGHT = 1.5  # a change of log brightness, about 2%


class Ranks:
    """Clusters are found in log brightness, on the background alone, and their number follows the scene."""

    def __init__(self, first: Image, provider: Provider) -> None:
        self._provider = provider
        self._free: Image | None = None
        self._counted_s = self._clustered_s = self._light = 0.0
        self._start(first)

    @property
    def clusters(self) -> int:
        return self._positions.clusters

    def follow_light(self, step: float) -> None:
        self._light += step

    def evaluate(self, grey: Image, out: Image) -> None:
        if abs(self._light) > _RECLUSTER_LIGHT or self._clustered_s > _RECLUSTER_S:
            self._labels = GreyHistogram(grey, self._free).labels(self.clusters)
            self._clustered_s = self._light = 0.0
        density, self._cluster = self._positions.evaluate(grey, self._labels, _STALE)
        np.sqrt(cv2.threshold(density, 4, 4, cv2.THRESH_TRUNC)[1], out=out)

    def learn(self, free: Image, elapsed_s: float) -> None:
        self._positions.learn(self._cluster, elapsed_s, free)
        self._free = free if cv2.countNonZero(free) > free.size // 10 else None
        self._counted_s += elapsed_s
        self._clustered_s += elapsed_s

    @property
    def recount_due(self) -> bool:
        return self._counted_s >= _RECOUNT_S

    def recount(self, background: Image) -> None:
        """Start again from this picture of the background, if it has another number of clusters."""
        self._counted_s = 0.0
        if GreyHistogram(background).natural_clusters() != self.clusters:
            self._start(background)

    def _start(self, grey: Image) -> None:
        histogram = GreyHistogram(grey)
        clusters = histogram.natural_clusters()
        self._labels = histogram.labels(clusters)
        self._cluster = self._labels[grey]
        self._positions = PositionHistogram(self._cluster, clusters, _BANDWIDTH, _HISTORY_S, self._provider)
