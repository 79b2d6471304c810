"""Score the default detector with each of its parts switched off: python -m tools.ablate FOLDER

FOLDER holds labelled scenes, as for `edgekde evaluate`. A model is switched off by giving the fusion graph a typical
value in place of its evidence; the graph is not fitted again.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from edgekde.detection import planes
from edgekde.detection.runtime import load_graph
from edgekde.evaluation.finding import find_scenes
from edgekde.evaluation.methods import sweep
from edgekde.evaluation.scoring import evaluate

_TYPICAL_DENSITY, _TYPICAL_POSITION = 0.75, 1.5


def _without(kde: bool = False, clusters: bool = False) -> Callable:
    def weigh(cells: np.ndarray, blocks: np.ndarray) -> list[np.ndarray]:
        if kde:
            blocks[0, planes.DENSITY] = _TYPICAL_DENSITY
        if clusters:
            cells[0, planes.POSITION] = _TYPICAL_POSITION
        return load_graph("fusion")(cells=cells, blocks=blocks)

    return weigh


def _vote(cells: np.ndarray, blocks: np.ndarray) -> list[np.ndarray]:
    """Foreground where the two models' evidence adds up to little."""
    context = np.zeros((1, 3, *blocks.shape[2:]), np.float32)
    context[0, 0], context[0, 1] = 4 - 10 * blocks[0, planes.DENSITY].min(axis=0), -2
    return [context, cv2.blur(cells[0, planes.POSITION], (3, 3))[None, None]]


VARIANTS = {
    "Everything": _without(),
    "No kernel density": _without(kde=True),
    "No cluster positions": _without(clusters=True),
    "Neither model": _without(kde=True, clusters=True),
    "A plain vote in place of the fusion graph": _vote,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    scenes = find_scenes(parser.parse_args().folder)
    cv2.setNumThreads(1)
    for name, weigh in VARIANTS.items():
        with patch("edgekde.detection.fused.load_graph", return_value=weigh):
            (result,) = evaluate(scenes, sweep("Subtractor"))
        print(f"{name:42} F {result.mean.f_measure:.3f}", flush=True)
