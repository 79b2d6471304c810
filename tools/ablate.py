"""Score the default detector with each paper's model switched off: python -m tools.ablate FOLDER

FOLDER holds labelled scenes, as for `edgekde evaluate`. A model is switched off by giving the fusion graph a typical
value in place of its evidence; the graph is not fitted again.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import cv2

from edgekde.detection.default.background import Evidence
from edgekde.detection.default.evidence_planes import Block
from edgekde.detection.default.fusion import Fusion
from edgekde.evaluation.finding import find_scenes
from edgekde.evaluation.methods import sweep
from edgekde.evaluation.scoring import evaluate

# The planes' means over the examples of the fit's last round.
NO_DENSITY = {Block.BRIGHTNESS_DENSITY: 172, Block.COLOUR_DENSITY: 159, Block.DETAIL_DENSITY: 116}
NO_CLUSTERS = {Block.CLUSTER_POSITION: 164}
VARIANTS = {
    "Everything": {},
    "No kernel density": NO_DENSITY,
    "No cluster positions": NO_CLUSTERS,
    "Neither model": NO_DENSITY | NO_CLUSTERS,
}


def without(typical: dict[Block, int]):
    """A context in which the default detector sees these values in place of these planes."""
    weigh = Fusion.__call__

    def blinkered(fusion: Fusion, evidence: Evidence):
        for plane, value in typical.items():
            evidence.blocks[plane] = value
        return weigh(fusion, evidence)

    return patch.object(Fusion, "__call__", blinkered)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    scenes = find_scenes(parser.parse_args().folder)
    cv2.setNumThreads(1)
    for name, planes in VARIANTS.items():
        with without(planes):
            (result,) = evaluate(scenes, sweep("Subtractor"))
        print(f"{name:22} F {result.mean.f_measure:.3f}", flush=True)
