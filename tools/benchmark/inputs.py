"""Footage for the benchmarks, from a seed that nothing else uses."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edgekde.pictures.drawing import fitted
from edgekde.synthetic import camera
from edgekde.synthetic.actors import Waypoint
from edgekde.synthetic.backdrops import backdrop
from edgekde.synthetic.scene import Scene, curve, frame_times
from edgekde.synthetic.stories import walker
from edgekde.types import Size
from tests.support.videos import write_video

SIZES = (Size(160, 120), Size(320, 240), Size(640, 360), Size(1920, 1080), Size(3840, 2160))
FPS, LOOP_S = 10, 6


@cache
def _drawn(size: Size, walkers: int, visit_s: float, loop_s: float) -> list[np.ndarray]:
    random = np.random.default_rng(20_270_000)
    scene = Scene(backdrop(random, size), over=[camera.noise(random, size, curve((0, 2)))])
    for number in range(walkers):
        feet, height, reach = 0.9 - 0.2 * number, 0.35 - 0.06 * number, 0.6 * visit_s / LOOP_S * (-1) ** number
        for start_s in np.array([-loop_s, 0]) + (number * loop_s / walkers or loop_s - visit_s):
            path = [
                Waypoint(start_s, 0.5 - reach, feet, height),
                Waypoint(start_s + visit_s, 0.5 + reach, feet, height),
            ]
            scene.actors.append(walker(np.random.default_rng(number), scene, path))
    return [image for image, _ in scene.film(frame_times(loop_s, FPS))]


def images(size: Size, walkers: int, visit_s: float = LOOP_S, loop_s: float = LOOP_S) -> list[np.ndarray]:
    """One loop, drawn at 640 pixels or less and enlarged. By default the walkers are always in view."""
    return [cv2.resize(image, size) for image in _drawn(fitted(size, 640), walkers, visit_s, loop_s)]


def video(folder: Path, size: Size, walkers: int, **timing: float) -> Path:
    """H.264 as a camera sends it: no B-frames, and a key frame every two seconds."""
    path = folder / f"{shown(size)}-{walkers}-{len(timing)}.mp4"
    options = {"preset": "veryfast", "crf": "23", "bf": "0", "g": str(2 * FPS)}
    return path if path.exists() else write_video(path, images(size, walkers, **timing), FPS, options=options)


def shown(size: Size) -> str:
    return f"{size.width}x{size.height}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")
