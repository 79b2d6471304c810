"""Examples for fitting: the evidence that the shipped detector gathers on random scenes, beside the truth."""

from pathlib import Path

import cv2
import numpy as np

from edgekde.detection import planes
from edgekde.detection.appearance import picture_from_image
from edgekde.detection.fusion import GUIDE, Fusion
from edgekde.detection.runtime import Graph
from edgekde.detection.scaling import halved
from tools.fusion.scenes import SIZE, random_scene

RANDOM_FRAMES, WORST_FRAMES = 7, 3  # kept of each scene

# Examples are stored as int8, with this many steps to the unit.
STEPS = 10
PLANE_STEPS = {"cells": np.full(planes.CELL_PLANES, STEPS, "f"), "blocks": np.full(planes.BLOCK_PLANES, STEPS, "f")}
PLANE_STEPS["cells"][planes.STEPS] = PLANE_STEPS["blocks"][planes.SLOW_LIGHT : planes.DENSITY.start] = 1
PLANE_STEPS["cells"][planes.FAST_LEVEL] = PLANE_STEPS["blocks"][planes.SLOW_LEVEL] = 0.5
PLANE_STEPS["cells"][planes.POSITION] = PLANE_STEPS["blocks"][planes.DENSITY.start : planes.SLOW_LEVEL] = 60
EXAMPLE = np.dtype(
    [
        ("cells", np.int8, (SIZE.height // 2, SIZE.width // 2, planes.CELL_PLANES)),
        ("blocks", np.int8, (SIZE.height // 4, SIZE.width // 4, planes.BLOCK_PLANES)),
        ("guide", np.int8, SIZE[::-1]),
        ("truth", np.uint8, SIZE[::-1]),
    ]
)


def collect(seeds: range, model: bytes | None, path: Path, plain_share: float = 0) -> None:
    """What the detector learns depends on what it found before, so each round has the last round's graph decide."""
    graph = model and Graph(model)
    with path.open("wb") as file:
        for seed in seeds:
            _Run(seed, graph, plain_share).examples().tofile(file)


def load(path: Path) -> np.ndarray:
    return np.memmap(path, EXAMPLE, "r")


class _Run:
    """The detector on one scene. Quiet frames never reach the graph, so they give no examples."""

    def __init__(self, seed: int, graph: Graph | None, plain_share: float) -> None:
        random = self._random = np.random.default_rng(seed)
        self._graph = graph
        self._fps = int(random.choice([3, 5, 10, 15, 25], p=[0.08, 0.25, 0.33, 0.1, 0.24]))
        self._frames = int(random.uniform(50, 130) + 2 * self._fps)
        self._scene = random_scene(random, self._frames / self._fps, plain_share)
        # The graph must be able to undo mistakes, so some scenes are run by a careless guess or an eager graph.
        self._careless_until = self._frames * (random.uniform(0.3, 1.5) * (random.random() < 0.15) if graph else 1)
        self._trust = random.uniform(0, 0.7 if graph else 1.3)
        self._bias = random.uniform(1, 3) if random.random() < 0.2 else random.normal(0, 0.6)

    def examples(self) -> np.ndarray:
        """Some frames at random, and from each stretch of the scene the one with the strongest false blob."""
        weights = np.minimum(np.arange(self._frames), 2 * self._fps)
        chosen = self._random.choice(self._frames, RANDOM_FRAMES, replace=False, p=weights / weights.sum())
        kept, worst = {}, dict.fromkeys(range(WORST_FRAMES), 0)
        for index in range(self._frames):
            self._careless = index < self._careless_until
            image, self._truth = self._scene.render(index / self._fps)
            picture = picture_from_image(image, SIZE)
            if index == 0:
                self._fusion = Fusion(picture, self._weigh, still_s=60)
                self._fusion.margin = SIZE.width
            self._seen = None
            score = self._fusion.score(picture, self._bias, 1 / self._fps)
            if self._seen is None:
                continue
            stretch = index * WORST_FRAMES // self._frames
            alarm = np.count_nonzero((score > 128) & (cv2.dilate(self._truth, np.ones((9, 9), np.uint8)) == 0))
            if index in chosen:
                kept[WORST_FRAMES + index] = self._seen
            elif alarm > worst[stretch]:
                kept[stretch], worst[stretch] = self._seen, alarm
        examples = np.zeros(len(kept), EXAMPLE)
        for example, (evidence, change, truth) in zip(examples, kept.values(), strict=True):
            for name, steps in PLANE_STEPS.items():
                example[name] = np.rint(evidence[name][0].transpose(1, 2, 0) * steps).clip(-127, 127)
            example["guide"], example["truth"] = np.rint(GUIDE[change] * STEPS), truth
        return examples

    def _weigh(self, **evidence: np.ndarray) -> list[np.ndarray]:
        background = self._fusion.background
        self._seen = evidence, background.references.fine_change(self._fusion.frame, background.whole), self._truth
        return self._rough_guess(evidence["cells"][0]) if self._careless else self._graph(**evidence)

    def _rough_guess(self, cells: np.ndarray) -> list[np.ndarray]:
        """A threshold on change, corrected in part by the truth."""
        change = cells[planes.BRIGHTNESS_CHANGE][:2].min(axis=0) - 1.5 * cells[planes.RESTLESSNESS]
        covered = halved(self._truth) / np.float32(255)
        odds = cv2.blur(change, (3, 3)).clip(max=3) * 1.5 - 2 + np.float32(self._trust) * (8 * covered - 3)
        context = np.zeros((1, 3, SIZE.height // 4, SIZE.width // 4), np.float32)
        context[0, 1] = 1
        return [context, odds[None, None]]
