"""The cluster-position model as evidence: is a block's rank in brightness a usual one there?"""

import cv2
import numpy as np

from edgekde.detection.papers.clusters import GreyHistogram
from edgekde.detection.papers.positions import PositionHistogram
from edgekde.detection.settings import Provider
from edgekde.types import Image

_BANDWIDTH = 0.5  # blocks
_HISTORY_S = 20.0
_STALE = 0.25  # the share of the histogram that may be new before it is smoothed again
_RECOUNT_S = 30.0
_RECLUSTER_S = 2.0
_RECLUSTER_LIGHT = 1.5  # a change of log brightness, about 2%
_SCALE = 64  # a byte then reaches a density of 4, above which it says no more


class ClusterEvidence:
    """Clusters are found in log brightness, on the background alone, and their number follows the scene."""

    def __init__(self, first: Image, provider: Provider) -> None:
        self._provider = provider
        self._free: Image | None = None
        self._counted_s = self._clustered_s = self._light = 0.0
        self._labels: Image
        self._positions: PositionHistogram
        self._start(first)

    @property
    def clusters(self) -> int:
        return self._positions.clusters

    def evaluate(self, brightness: Image, light_step: float, frozen: bool, out: Image) -> None:
        """Fills a plane: from 0 for a rank never seen there, to 64 for its cluster spread evenly, and beyond."""
        labels, light = self._labels, self._light + light_step
        if abs(light) > _RECLUSTER_LIGHT or self._clustered_s > _RECLUSTER_S:
            near = labels.take(np.arange(256) - round(light), mode="clip")
            labels = GreyHistogram(brightness, self._free).labels(self.clusters, near)
            if not frozen:
                self._labels, self._clustered_s, self._light = labels, 0.0, -light_step
        density, self._cluster = self._positions.evaluate(brightness, labels, _STALE)
        cv2.convertScaleAbs(density, out, _SCALE)

    def follow(self, light_step: float) -> None:
        """Keep count of how far the references' light has moved since the clusters were found."""
        self._light += light_step

    def update(self, free: Image, elapsed_s: float) -> None:
        """Learn the frame that was evaluated last, in the blocks of `free`."""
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

    def _start(self, brightness: Image) -> None:
        histogram = GreyHistogram(brightness)
        clusters = histogram.natural_clusters()
        self._labels = histogram.labels(clusters)
        self._cluster = self._labels[brightness]
        self._positions = PositionHistogram(self._cluster, clusters, _BANDWIDTH, _HISTORY_S, self._provider)
