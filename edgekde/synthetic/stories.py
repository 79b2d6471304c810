"""Short scripted scenes in a front garden."""

import cv2
import numpy as np

from edgekde.synthetic import camera, clutter, light
from edgekde.synthetic.actors import Actor, Shadow, Waypoint
from edgekde.synthetic.backdrops import Backdrop
from edgekde.synthetic.figures import person
from edgekde.synthetic.scene import Footage, Scene, curve, frame_times, pulse
from edgekde.synthetic.textures import Random, glow, grain, tinted
from edgekde.types import Image, Size

DEMO_SCRIPT = (
    (0, "a quiet garden, with wind in the tree"),
    (3, "a visitor walks past, and crosses a line"),
    (13, "clouds drift over"),
    (18, "the light drops, and comes back"),
    (23, "a second visitor"),
    (32, "something covers the lens, and is taken away"),
)
_DEMO_S = 44
_SIZE = Size(320, 240)

# BGR colour, roughness, and corners in fractions of the picture, from back to front.
_GARDEN = (
    ((235, 205, 170), 0.01, ((0, 0), (1, 0), (1, 1), (0, 1))),
    ((70, 135, 95), 0.09, ((0, 0.52), (1, 0.5), (1, 1), (0, 1))),
    ((105, 130, 185), 0.06, ((0.42, 0.2), (0.95, 0.2), (0.95, 0.6), (0.42, 0.6))),
    ((75, 70, 80), 0.07, ((0.38, 0.21), (0.48, 0.04), (0.9, 0.04), (0.99, 0.21))),
    ((90, 60, 35), 0.02, ((0.64, 0.33), (0.73, 0.33), (0.73, 0.6), (0.64, 0.6))),
    ((225, 215, 200), 0.03, ((0.48, 0.3), (0.58, 0.3), (0.58, 0.45), (0.48, 0.45))),
    ((225, 215, 200), 0.03, ((0.79, 0.3), (0.89, 0.3), (0.89, 0.45), (0.79, 0.45))),
    ((160, 168, 172), 0.04, ((0.63, 0.6), (0.74, 0.6), (0.8, 0.8), (0.58, 0.8))),
    ((150, 155, 158), 0.04, ((0, 0.78), (1, 0.78), (1, 0.95), (0, 0.95))),
    ((40, 60, 80), 0.12, ((0.16, 0.3), (0.19, 0.3), (0.2, 0.66), (0.15, 0.66))),
)
_CLOTHES = ((50, 50, 190), (150, 70, 30), (40, 40, 45))


def visit(
    seed: int = 0, size: Size = _SIZE, fps: float = 10, duration_s: float = 12, enter_s: float = 3, leave_s: float = 7
) -> Footage:
    """One walker, in full view from `enter_s` to `leave_s`."""
    random = np.random.default_rng(seed)
    scene = garden(random, Size(*size))
    scene.actors.append(walker(random, scene, [Waypoint(enter_s, 0.1, 0.9, 0.42), Waypoint(leave_s, 0.9, 0.88, 0.4)]))
    return scene.film(frame_times(duration_s, fps))


def demo(size: Size = _SIZE, fps: float = 10) -> Footage:
    """The story that DEMO_SCRIPT tells."""
    random, size = np.random.default_rng(1), Size(*size)
    scene = garden(random, size)
    scene.actors.append(walker(random, scene, [Waypoint(3, -0.04, 0.9, 0.42), Waypoint(7.5, 1.04, 0.88, 0.4)]))
    path = [Waypoint(23, 1.04, 0.9, 0.44), Waypoint(24.5, 0.68, 0.88, 0.42), Waypoint(27, 0.68, 0.62, 0.27)]
    scene.actors.append(walker(random, scene, path))
    scene.over[:0] = [
        light.clouds(random, size, 0.4, 4, pulse(13, 17, 1)),
        light.lamp_off(random, scene.backdrop, 0.35, pulse(18, 20.5)),
        lambda image, time_s: tinted(70 + 40 * glow(size, 0.4, 0.4, 1, 1)) if 32 <= time_s < 39 else image,
    ]
    return scene.film(frame_times(_DEMO_S, fps))


def garden(random: Random, size: Size) -> Scene:
    """A house, a path and a tree in a light wind."""
    surfaces = np.zeros((size.height, size.width), np.uint8)
    for number, (_, _, corners) in enumerate(_GARDEN):
        cv2.fillConvexPoly(surfaces, np.rint(np.array(corners) * size).astype(np.int32), number)
    palette, roughness = (np.array([part[index] for part in _GARDEN], np.float32) for index in (0, 1))
    image = palette[surfaces] * tinted(np.exp(roughness[surfaces] * grain(random, size, max(1, size.height / 160))))
    crown = Size(max(1, size.width * 2 // 5), max(1, size.height * 9 // 20))
    shape = 1.4 * glow(crown, 0.45, 0.5, 0.5, 0.44, 2)
    leaves = clutter.foliage(random, crown, shape, 0.015, curve((0, 1)), colour=np.array([60, 120, 75]))

    def tree(image: Image, time_s: float) -> Image:
        image[: crown.height, : crown.width] = leaves(image[: crown.height, : crown.width], time_s)
        return image

    backdrop = Backdrop(cv2.GaussianBlur(image, (3, 3), 0.6), surfaces)
    return Scene(backdrop, behind=[tree], over=[camera.noise(random, size, curve((0, 1.5)))])


def walker(random: Random, scene: Scene, path: list[Waypoint], fidget: float = 0) -> Actor:
    """A plainly dressed person with a soft shadow."""
    height = max(12, round(max(point.height for point in path) * scene.backdrop.size.height))
    palette = np.full((16, 3), (70, 50, 40), np.float32)
    palette[3] = _CLOTHES[random.integers(len(_CLOTHES))]
    return Actor(person(random, min(height, 480), palette), path, Shadow(0.4, -0.12, (0.25, 0.3, 0.3), 0.02), fidget)
