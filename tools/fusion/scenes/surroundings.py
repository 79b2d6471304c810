"""Scenery that moves, and scenery that hides the visitors."""

import cv2
import numpy as np

from edgekde.synthetic import clutter
from edgekde.synthetic.backdrops import LARGE_SURFACES, SURFACES
from edgekde.synthetic.textures import grain, patches
from tools.fusion.scenes.draw import Draw


def add_clutter(draw: Draw) -> None:
    random, scene, size = draw.random, draw.scene, draw.size
    for _ in range(draw.chance(0.33, 0.17) + draw.chance(0.04)):
        crown = patches(random, size, draw.between(0.2, 0.9), draw.between(0.05, 0.8), draw.between(0.3, 1.5))
        shade = random.uniform(0.2, 0.65) * draw.chance(0.25)
        scene.behind.append(clutter.foliage(random, size, crown, draw.between(0.002, 0.07), draw.gusts(), shade))
    if draw.chance(0.11, 0.04):
        scene.behind.append(
            clutter.water(random, size, draw.between(0.02, 0.95), draw.between(0.03, 0.35), draw.gusts())
        )
    if draw.chance(0.13, 0.05):
        scene.behind.append(clutter.curtain(random, size, draw.between(0.004, 0.05), draw.gusts()))
    if draw.chance(0.25):
        in_front = (random.random(SURFACES) < 0.1) & (np.arange(SURFACES) >= LARGE_SURFACES)
        scene.visible = cv2.merge([1 - scene.backdrop.per_surface(in_front)] * 4)
    elif draw.chance(0.05, 0.15):
        add_twigs(draw)


def add_twigs(draw: Draw) -> None:
    """A tangle in front of the visitors, brighter or darker than what is behind it."""
    random, scene, size = draw.random, draw.scene, draw.size
    twigs = abs(grain(random, size, size.height * draw.between(0.015, 0.05), 2)) < random.uniform(0.1, 0.45)
    scene.visible = cv2.merge([1 - cv2.GaussianBlur(twigs.astype(np.float32), (3, 3), 0.6)] * 4)
    scene.backdrop.image[:] *= 1 + (draw.between(0.5, 2.5) - 1) * (1 - scene.visible[..., :3])
