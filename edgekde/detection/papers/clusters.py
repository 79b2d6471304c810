"""k-means on grey levels (equations 5 and 6 of the cluster-position paper), from the histogram alone."""

from bisect import bisect_left
from itertools import pairwise

import cv2
import numpy as np

from edgekde.types import Image

_LEVELS = np.arange(256)
_MAX_ROUNDS = 100
_EXPLAINED = 0.94


class GreyHistogram:
    """Clusters are runs of grey levels, so running sums give any cluster's mean at once."""

    def __init__(self, grey: Image, where: Image | None = None) -> None:
        counts = cv2.calcHist([grey], [0], where, [256], [0, 256]).reshape(-1).astype(np.int64)
        present = counts.nonzero()[0]
        # Counting from the darkest level makes every rounding the same when the whole picture is brighter.
        self._darkest = int(present[0]) if len(present) else 0
        self._counts = counts[self._darkest :]
        self._levels = _LEVELS[: len(self._counts)]
        self._pixels = [0, *self._counts.cumsum().tolist()]
        self._sums = [0, *(self._counts * self._levels).cumsum().tolist()]

    def labels(self, clusters: int, near: Image | None = None) -> Image:
        """[256] int32: the cluster of each grey level. Clusters are numbered from dark to bright.

        k-means may have several answers. Starting `near` an earlier frame's labels keeps it from jumping between them.
        """
        labels = np.zeros(256, np.int32)
        for label, edge in enumerate(self._edges(clusters, near)[1:-1], 1):
            labels[self._darkest + edge :] = label
        return labels

    def natural_clusters(self, least: int = 3, most: int = 8) -> int:
        """The fewest clusters that explain nearly all of the picture's variance."""
        total, base = float(self._counts @ self._levels**2), self._between([0, len(self._counts)])
        enough = base + _EXPLAINED * (total - base)
        return next((count for count in range(least, most) if self._between(self._edges(count)) >= enough), most)

    def _between(self, edges: list[int]) -> float:
        pixels, sums = self._pixels, self._sums
        return sum((sums[b] - sums[a]) ** 2 / max(1, pixels[b] - pixels[a]) for a, b in pairwise(edges))

    def _edges(self, clusters: int, near: Image | None = None) -> list[int]:
        """Lloyd's iteration. Cluster i holds the levels from edges[i] up to, but without, edges[i + 1]."""
        pixels, sums = self._pixels, self._sums
        # Even steps between two percentiles: a wall of one grey cannot take several clusters, as with quantiles.
        low, high = (bisect_left(pixels, share * pixels[-1], 1) - 1 for share in (0.02, 0.98))
        means = [low + (high - low) * (index + 0.5) / clusters for index in range(clusters)]
        if near is not None:
            bounds = (near.searchsorted(range(clusters + 1)) - self._darkest).clip(0).tolist()
            if all(pixels[b] > pixels[a] for a, b in pairwise(bounds)):
                means = [(sums[b] - sums[a]) / (pixels[b] - pixels[a]) for a, b in pairwise(bounds)]
        edges: list[int] = []
        for _ in range(_MAX_ROUNDS):
            previous = edges
            edges = [0, *[int((a + b) / 2) + 1 for a, b in pairwise(means)], len(pixels) - 1]
            if edges == previous:
                break
            for index in range(clusters):
                a, b = edges[index], edges[index + 1]
                if pixels[b] > pixels[a]:
                    means[index] = (sums[b] - sums[a]) / (pixels[b] - pixels[a])
        return edges
