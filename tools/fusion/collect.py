"""Examples for fitting: the evidence that the shipped detector gathers on filmed scenes, beside the truth."""

import functools
import math
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from edgekde.detection.default.background import Evidence
from edgekde.detection.default.evidence_planes import Block, Cell
from edgekde.detection.default.fusion import Fusion, enlarge
from edgekde.detection.default.priming import LOOK_AHEAD_S, SAMPLE_STEP_S
from edgekde.detection.default.scene_model import Result, SceneModel
from edgekde.detection.default.subtractor import working_picture
from edgekde.detection.runtime import Graph
from edgekde.detection.scaling import halved
from edgekde.detection.settings import DetectionSettings
from edgekde.sources import Recording
from edgekde.sources.settings import SourceSettings
from edgekde.types import Picture
from tools.fusion.filming import TRUTH_SIZE, film

RANDOM_FRAMES, WORST_FRAMES = 6, 3  # kept of each scene
FOCI = 6  # places in each example, round which a part of it may be cut out
_WIDTH, _HEIGHT = TRUTH_SIZE
EXAMPLE = np.dtype(
    [
        ("cells", np.uint8, (_HEIGHT // 2, _WIDTH // 2, len(Cell))),
        ("blocks", np.uint8, (_HEIGHT // 4, _WIDTH // 4, len(Block))),
        ("change", np.uint8, (_HEIGHT, _WIDTH)),
        ("truth", np.uint8, (_HEIGHT, _WIDTH)),
        ("visitor", np.uint8, (_HEIGHT // 4, _WIDTH // 4)),
        ("foci", np.uint8, (FOCI, 2)),
    ]
)
ABSENT, UNSURE, PRESENT = range(3)
_SETTINGS = DetectionSettings()
_NEAR = np.ones((17, 17), np.uint8)


def collect(scenes: Sequence[int], model: bytes | None, path: Path, seed: int, prelude_share: float) -> None:
    """What the detector learns depends on what it found before, so each round has the last round's graph decide.

    `scenes` are the seeds of clips, which are kept beside `path`. In `prelude_share` of them, the detector has already
    watched the same scene for a while. The result does not depend on how many cores share the work.
    """
    work = functools.partial(_examples, path.parent / "clips", model, seed, prelude_share)
    partial = path.with_suffix(".partial")
    with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(1,)) as pool, partial.open("wb") as file:
        for examples in pool.map(work, range(len(scenes)), scenes):
            examples.tofile(file)
    partial.rename(path)


def _examples(clips: Path, model: bytes | None, seed: int, prelude_share: float, number: int, scene: int) -> np.ndarray:
    clips.mkdir(exist_ok=True)
    if not (clips / f"{scene}.npz").exists():
        film(scene, clips)
    run = _Run(clips / f"{scene}.mkv", model and Fusion(Graph(model)), np.random.default_rng([seed, number]))
    return run.examples(prelude_share)


def load(path: Path) -> np.ndarray:
    return np.asarray(np.memmap(path, EXAMPLE, "r"))


class _Model(SceneModel):
    """The graph must cope with rain by itself, since the filter takes seconds to notice it and passes over drizzle."""

    clears_rain = False


class _Run:
    """The detector on one clip. Quiet frames never reach the graph, so they give no examples."""

    def __init__(self, clip: Path, fusion: Fusion | None, random: np.random.Generator) -> None:
        self._random, self._fusion = random, fusion
        # A clip serves in several rounds, so it is mirrored half of the time, and may begin late.
        across = slice(None, None, random.choice([1, -1]))
        with Recording(SourceSettings(source=str(clip))) as frames:
            self._step_s = 1 / frames.fps
            pictures = [_mirrored(working_picture(frame.picture, _SETTINGS), across) for frame in frames]
        first = int(len(pictures) * random.uniform(0, 0.3) * (random.random() < 0.25))
        self._pictures = pictures[first:]
        self._truths = np.ascontiguousarray(np.load(clip.with_suffix(".npz"))["truth"][first:, :, across])
        # The graph must be able to undo mistakes, so some clips are run by a careless guess or an eager graph.
        self._careless_share = random.uniform(0.3, 1.5) * (random.random() < 0.12) if fusion else 1
        self._trust = random.uniform(0, 0.7 if fusion else 1.3)
        self._bias = random.uniform(1.5, 3) if random.random() < 0.15 else random.normal(0.5, 0.6)
        self._careless = False

    def examples(self, prelude_share: float) -> np.ndarray:
        """Some frames at random, and from each stretch of the clip the one with the largest false blob."""
        has_prelude = prelude_share and self._random.random() < prelude_share
        count, model = len(self._pictures), self._after_prelude() if has_prelude else self._started()
        weights = np.minimum(np.arange(count) + 0.1, 1.5 / self._step_s)
        chosen = set(self._random.choice(count, RANDOM_FRAMES, replace=False, p=weights / weights.sum()).tolist())
        kept, worst, owed = {}, dict.fromkeys(range(WORST_FRAMES), 0), 0
        for index, picture in enumerate(self._pictures):
            self._truth = self._truths[index]
            self._careless = index < count * self._careless_share
            result = model.examine(picture, self._bias, self._step_s)
            owed += index in chosen
            if result.comparison and result.evidence:
                stretch, wrong = index * WORST_FRAMES // count, self._wrong(result)
                if owed:
                    kept[WORST_FRAMES + index], owed = self._example(model, result, wrong, index), 0
                elif cv2.countNonZero(wrong) > 1.3 * worst[stretch]:
                    kept[stretch], worst[stretch] = self._example(model, result, wrong, index), cv2.countNonZero(wrong)
            model.learn(result, self._step_s)
        return np.array(list(kept.values()), EXAMPLE)

    def _started(self) -> SceneModel:
        """As for a live camera, or with a look ahead as for a recording."""
        if self._random.random() < 0.55:
            return _Model(self._pictures[0], self._weigh, _SETTINGS.still_s)
        ahead = self._pictures[: round(LOOK_AHEAD_S / self._step_s) + 1 : math.ceil(SAMPLE_STEP_S / self._step_s)]
        return _Model.primed(ahead, self._weigh, _SETTINGS.still_s)

    def _after_prelude(self) -> SceneModel:
        """The clip is first played backwards, mostly to a graph that misses much or all of it.

        Someone who lingers has then been learnt as the place's usual change. Without such examples, a visitor who is
        missed for a few seconds is taken for a bush from then on.
        """
        model, bias = _Model(self._pictures[-1], self._weigh, _SETTINGS.still_s), self._random.uniform(-12, 2)
        self._careless = False
        for picture in self._pictures[:0:-1]:
            model.learn(model.examine(picture, bias, self._step_s), self._step_s)
        return model

    def _wrong(self, result: Result) -> np.ndarray:
        if result.score is None:
            return np.zeros_like(self._truth)
        found = result.score > 120
        found[result.evidence.window.pixels] |= enlarge(result.visitor_odds, 4) > 0
        return (found & (cv2.dilate(self._truth, _NEAR) == 0)).view(np.uint8)

    def _visitor(self, index: int, changed: np.ndarray) -> np.ndarray:
        """For each block: PRESENT, ABSENT, or UNSURE where one is near, has just left, or shows no change at all."""

        def covered(seconds: float) -> np.ndarray:
            first = max(0, index - int(seconds / self._step_s))
            return (halved(halved(self._truths[first : index + 1].max(axis=0))) > 20).view(np.uint8)

        labels = np.where(cv2.dilate(covered(1.5), np.ones((5, 5), np.uint8)), UNSURE, ABSENT).astype(np.uint8)
        labels[(covered(0.3) > 0) & (cv2.dilate(changed, np.ones((6, 6), np.uint8))[::2, ::2] > 0)] = PRESENT
        return labels

    def _example(self, model: SceneModel, result: Result, wrong: np.ndarray, index: int) -> tuple:
        evidence = model.background.evidence(result.comparison, model.background.whole)
        changed = result.comparison.changed
        if not changed.any():
            changed = np.ones_like(changed)
        foci = [self._focus(marks, changed) for marks in (halved(self._truth), halved(wrong * 255), changed) * 2]
        cells, blocks = evidence.cells.transpose(1, 2, 0), evidence.blocks.transpose(1, 2, 0)
        return cells, blocks, evidence.change, self._truth, self._visitor(index, result.comparison.changed), foci

    def _focus(self, marks: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        """The x and y of one marked cell."""
        points = cv2.findNonZero(marks if marks.any() else otherwise).reshape(-1, 2)
        return points[self._random.integers(len(points))]

    def _weigh(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        if not self._careless:
            return self._fusion(evidence)
        cells = evidence.cells
        # A threshold on change, corrected in part by the truth.
        usual = enlarge(evidence.blocks[Block.USUAL_DETAIL_CHANGE], 2) + np.float32(8)
        ratio = np.log((cells[Cell.DETAIL_CHANGE] + np.float32(6)) / usual)
        covered = halved(self._truth)[evidence.window.cells] / np.float32(255)
        odds = 3 * cv2.blur(ratio, (3, 3)).clip(max=1.5) - 3 + np.float32(self._trust) * (8 * covered - 3)
        context = np.zeros((5, *evidence.blocks.shape[1:]), np.float32)
        context[1], context[4] = 1, halved(odds)
        return context, np.array([odds, odds])


def _mirrored(picture: Picture, across: slice) -> Picture:
    luma, *chroma = (np.ascontiguousarray(plane[:, across]) for plane in (picture.luma, *(picture.chroma or ())))
    return Picture(luma, tuple(chroma) or None, picture.full_range)
