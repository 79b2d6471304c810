"""The scenes of the experiments: generated ones, and ways to thin and sort any."""

from contextlib import closing
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from edgekde.evaluation import LabelledScene
from edgekde.evaluation.scene import Frames
from edgekde.synthetic import camera, clutter
from edgekde.synthetic.actors import Actor, Shadow, Waypoint
from edgekde.synthetic.backdrops import backdrop
from edgekde.synthetic.figures import person
from edgekde.synthetic.scene import Scene, curve, frame_times
from edgekde.synthetic.textures import colours, patches
from edgekde.types import Size

DYNAMICS = ("static", "mild", "severe")

_SIZE, _FPS, _DURATION_S, _FIRST_SCORED_S = Size(320, 240), 5, 24, 8
# The share of the picture in leaf, how far it sways, and the share in ripples.
_WEATHER = {"calm": (0, 0, 0), "breeze": (0.04, 0.008, 0.04), "gale": (0.2, 0.03, 0.2)}
_CHANGE_LEVELS = 20
_MILD_FROM, _SEVERE_FROM = 0.01, 0.05


def generated_scenes(count: int = 3) -> list[LabelledScene]:
    """`count` scenes in each weather, in which three people cross a random backdrop."""
    scored = range(_FIRST_SCORED_S * _FPS, _DURATION_S * _FPS)
    return [
        LabelledScene(f"{weather}-{number}", _FPS, scored, partial(_film, weather, 100 * kind + number))
        for kind, weather in enumerate(_WEATHER)
        for number in range(count)
    ]


def _film(weather: str, seed: int) -> Frames:
    random, always = np.random.default_rng(seed), curve((0, 1))
    scene = Scene(backdrop(random, _SIZE), over=[camera.noise(random, _SIZE, curve((0, random.uniform(1, 4))))])
    leaves, sway, ripples = _WEATHER[weather]
    if leaves:
        scene.behind.append(clutter.water(random, _SIZE, ripples, 0.2, always))
        scene.behind.append(clutter.foliage(random, _SIZE, patches(random, _SIZE, 0.6, leaves, 0.3), sway, always))
    for enter_s in (8, 13, 18):
        height, (start, end) = random.uniform(0.3, 0.6), random.permutation([-0.05, 1.05])
        path = [
            Waypoint(enter_s + delay_s, x, random.uniform(0.65, 1), height) for delay_s, x in ((0, start), (6, end))
        ]
        figure = person(random, round(height * _SIZE.height), colours(random, 16, 0.3))
        scene.actors.append(Actor(figure, path, Shadow(random.uniform(-0.6, 0.6), -0.12, (0.25, 0.25, 0.25), 0.02)))
    for index, (image, truth) in enumerate(scene.film(frame_times(_DURATION_S, _FPS))):
        yield image, truth if index >= _FIRST_SCORED_S * _FPS else None


def thinned(scene: LabelledScene, fps: float) -> LabelledScene:
    """As a camera of about `fps` would have seen it. A scene whose labels would mostly be lost stays as it is."""
    step = max(1, round(scene.fps / fps))
    phase = scene.scored[0] % step
    scored = [index // step for index in scene.scored if index % step == phase]
    if len(scene.scored) > 1 and len(scene.scored) * 2 < scene.frame_count - scene.scored[0]:
        return scene

    def frames() -> Frames:
        with closing(scene.frames()) as source:
            for index, frame in enumerate(source):
                if index % step == phase and index // step <= scored[-1]:
                    yield frame

    return replace(scene, fps=scene.fps / step, scored=scored, frames=frames)


def restlessness(scene: LabelledScene) -> float:
    """The share of background pixels that differ from the frame before by more than 20 grey levels."""
    changed = judged = 0
    before = None
    for image, labels in scene.frames():
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        # Shadows move with the foreground, so they do not count.
        background = np.ones(grey.shape, bool) if labels is None else labels == 0
        if before and labels is not None:
            both = background & before[1]
            changed += np.count_nonzero(both & (cv2.absdiff(grey, before[0]) > _CHANGE_LEVELS))
            judged += np.count_nonzero(both)
        before = grey, background
    return float(changed / max(1, judged))


def dynamics(share: float) -> str:
    return DYNAMICS[(share >= _MILD_FROM) + (share >= _SEVERE_FROM)]
