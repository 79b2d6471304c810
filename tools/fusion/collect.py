"""Examples for fitting: the evidence that the shipped detector gathers on random scenes, beside the truth."""

from pathlib import Path

import cv2
import numpy as np

from edgekde.detection import planes
from edgekde.detection.appearance import picture_from_image
from edgekde.detection.fusion import GUIDE, Fusion
from edgekde.detection.runtime import Graph
from tools.fusion.scenes import SIZE, random_scene

EXAMPLES_PER_SCENE = 10
STEPS = 10  # examples are stored as int8, in tenths
PLANE_STEPS = {"cells": np.full(planes.CELL_PLANES, STEPS, "f"), "blocks": np.full(planes.BLOCK_PLANES, STEPS, "f")}
PLANE_STEPS["cells"][planes.STEPS] = 1
PLANE_STEPS["cells"][planes.LEVEL] = 0.5
PLANE_STEPS["blocks"][planes.SLOW_LIGHT : planes.DENSITY.start] = 1
PLANE_STEPS["blocks"][planes.DENSITY.start :] = 60
EXAMPLE = np.dtype(
    [
        ("cells", np.int8, (SIZE.height // 2, SIZE.width // 2, planes.CELL_PLANES)),
        ("blocks", np.int8, (SIZE.height // 4, SIZE.width // 4, planes.BLOCK_PLANES)),
        ("guide", np.int8, SIZE[::-1]),
        ("truth", np.uint8, SIZE[::-1]),
    ]
)


def collect(seeds: range, graph: bytes | None, path: Path) -> None:
    """What the detector learns depends on what it found before, so each round has the last round's graph decide."""
    weigh = graph and Graph(graph)
    examples = np.zeros(EXAMPLES_PER_SCENE, EXAMPLE)
    with path.open("wb") as file:
        for seed in seeds:
            examples[: _collect_scene(seed, weigh, examples)].tofile(file)


def load(path: Path) -> np.ndarray:
    return np.memmap(path, EXAMPLE, "r")


def _collect_scene(seed: int, graph: Graph | None, examples: np.ndarray) -> int:
    """Fills `examples` from the front, and returns how many; quiet frames never reach the graph."""
    random = np.random.default_rng(seed)
    fps = int(random.choice([3, 5, 10, 15, 25], p=[0.08, 0.25, 0.33, 0.1, 0.24]))
    frames = int(random.uniform(50, 130) + 2 * fps)
    scene = random_scene(random, frames / fps)
    weights = np.minimum(np.arange(frames), 2 * fps)
    kept = sorted(random.choice(frames, len(examples), replace=False, p=weights / weights.sum()))
    # The graph must be able to undo mistakes, so some scenes are run by a careless guess, or by too eager a graph.
    careless_until = frames * (random.uniform(0.3, 1.5) * (random.random() < 0.2) if graph else 1)
    trust = random.uniform(0, 0.7 if graph else 1.3)
    bias = random.uniform(1, 3) if random.random() < 0.2 else random.normal(0, 0.6)

    def weigh(**evidence: np.ndarray) -> list[np.ndarray]:
        if index >= kept[0]:
            example, background = examples[len(examples) - len(kept)], fusion.background
            for name, steps in PLANE_STEPS.items():
                example[name] = np.rint(evidence[name][0].transpose(1, 2, 0) * steps).clip(-127, 127)
            example["guide"] = np.rint(GUIDE[background.references.fine_change(fusion.frame, background.whole)] * STEPS)
            example["truth"] = truth
            del kept[0]
        return _rough_guess(evidence["cells"][0], truth, trust) if index < careless_until else graph(**evidence)

    for index in range(frames):
        image, truth = scene.render(index / fps)
        picture = picture_from_image(image, SIZE)
        if index == 0:
            fusion = Fusion(picture, weigh, still_s=60)
            fusion.margin = SIZE.width  # examples are whole pictures
        fusion.score(picture, bias, 1 / fps)
        if not kept:
            break
    return len(examples) - len(kept)


def _rough_guess(evidence: np.ndarray, truth: np.ndarray, trust: float) -> list[np.ndarray]:
    """A threshold on change, corrected in part by the truth."""
    change = evidence[planes.BRIGHTNESS_CHANGE][:2].min(axis=0) - 1.5 * evidence[planes.RESTLESSNESS]
    covered = cv2.resize(truth, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) / np.float32(255)
    odds = cv2.blur(change, (3, 3)).clip(max=3) * 1.5 - 2 + np.float32(trust) * (8 * covered - 3)
    context = np.zeros((1, 3, SIZE.height // 4, SIZE.width // 4), np.float32)
    context[0, 1] = 1
    return [context, odds[None, None]]
