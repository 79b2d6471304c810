"""The fusion graph, which turns evidence into each pixel's log odds of being foreground."""

import json
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from edgekde.detection.default.background import Evidence
from edgekde.detection.default.evidence_planes import Block, Cell
from edgekde.detection.runtime import Graph
from edgekde.types import SCORE_PER_LOG_ODDS, Image, InputError

# The graph's metadata must list just these planes.
PLANES = {
    "cell_planes": json.dumps([p.name.lower() for p in Cell]),
    "block_planes": json.dumps([p.name.lower() for p in Block]),
}
# Within a cell, the pixels that changed most are the likeliest to be the object. This is 0 at 9 grey levels.
GUIDE = np.log1p(np.arange(256, dtype=np.float32).clip(max=48)) - np.float32(2.3)


# In these three, a `Map` is a NumPy array, or a tensor while the graph is fitted.
def cell_odds[Map: Any](context: Map, detail: Map, enlarge: Callable[[Map, int], Map]) -> Map:
    """The surroundings give a base, and say how far each of a cell's two own scores counts."""
    odds = enlarge(context[0], 2)
    odds += enlarge(context[1], 2) * detail[0]
    odds += enlarge(context[2], 2) * detail[1]
    return odds


def pixel_odds[Map: Any](cells: Map, context: Map, guide: Map, enlarge: Callable[[Map, int], Map]) -> Map:
    odds: Map = enlarge(context[3], 4) * guide
    odds += enlarge(cells, 2)
    return odds


def visitor_odds[Map: Any](context: Map) -> Map:
    """For each block: is a visitor here, or just beside it? This can be sure even where their outline is not."""
    odds: Map = context[4]
    return odds


def enlarge(values: Image, factor: int) -> Image:
    return cv2.resize(values, None, None, factor, factor)


def as_score(odds: Image, out: Image | None = None) -> Image:
    """Log odds as bytes, with 128 for even odds."""
    return cv2.addWeighted(odds, SCORE_PER_LOG_ODDS, odds, 0, 128, out, cv2.CV_8U)


class Fusion:
    """`bias` is the graph's calibration: what to add to its log odds at the default sensitivity."""

    def __init__(self, graph: Graph) -> None:
        if any(graph.metadata.get(key) != names for key, names in PLANES.items()):
            raise InputError("fusion.onnx was made for another version of edgekde; install edgekde again")
        self.bias = float(graph.metadata["bias"])
        self._graph = graph

    def __call__(self, evidence: Evidence) -> tuple[Image, Image]:
        """The `context` and `detail` that `cell_odds` takes."""
        context, detail = self._graph(cells=evidence.cells[None], blocks=evidence.blocks[None])
        return context[0], detail[0]
