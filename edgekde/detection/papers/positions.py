"""Where in the picture each intensity cluster is found (equations 7 to 9 of the cluster-position paper)."""

import cv2
import numpy as np

from edgekde.detection.runtime import load_graph
from edgekde.detection.settings import Provider
from edgekde.types import Image


class PositionHistogram:
    """The share of recent frames in which each pixel lay in each cluster.

    All frames weigh the same until `history_s` has passed; from then on, older ones fade.
    """

    def __init__(
        self, first: Image, clusters: int, bandwidth: float, history_s: float, provider: Provider = "cpu"
    ) -> None:
        self.clusters = clusters
        self.histogram = (first == np.arange(clusters)[:, None, None]).astype(np.float32)
        self._bandwidth = np.array(bandwidth, np.float32)
        self._history_s = history_s
        self._frames = 1
        self._unsmoothed = 0.0
        self._smooth = load_graph("cluster_smooth", provider)
        self._score = load_graph("cluster_score", provider)
        self._refresh()

    def evaluate(self, grey: Image, labels: Image, stale: float = 0) -> tuple[Image, Image]:
        """P(x, y | the pixel's cluster) times the number of pixels, and that cluster.

        Smoothing is the dear step, so it waits until more than the share `stale` of the histogram is new.
        """
        if self._unsmoothed > stale:
            self._refresh()
        density, cluster = self._score(image=grey[None], labels=labels, positions=self._positions)
        return density[0], cluster[0]

    def learn(self, cluster: Image, elapsed_s: float, where: Image | None = None) -> None:
        self._frames += 1
        weight = min(1.0, max(1 / self._frames, elapsed_s / self._history_s))
        for label, plane in enumerate(self.histogram):
            cv2.accumulateWeighted((cluster == label).view(np.uint8), plane, weight, where)
        self._unsmoothed += weight

    def _refresh(self) -> None:
        # A share that fades for hours would turn denormal, which is many times slower to compute with.
        self.histogram[self.histogram < 1e-12] = 0
        (self._positions,) = self._smooth(histogram=self.histogram, bandwidth=self._bandwidth)
        self._unsmoothed = 0.0
