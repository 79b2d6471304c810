"""The verifier: a network twice as wide as the fusion graph, for a second look at a doubtful object.

It makes fewer mistakes, but takes three times as long, so it runs only on request.
"""

from edgekde.detection.default.background import Evidence
from edgekde.detection.default.fusion import calibration
from edgekde.detection.runtime import Graph
from edgekde.types import Image


class Verifier:
    def __init__(self, graph: Graph) -> None:
        self._bias = calibration(graph, "verifier")
        self._graph = graph

    def __call__(self, evidence: Evidence) -> Image:
        """For each block of the evidence's window, the log odds of a visitor at the default sensitivity."""
        (odds,) = self._graph(cells=evidence.cells[None], blocks=evidence.blocks[None])
        odds += self._bias
        return odds.squeeze((0, 1))
