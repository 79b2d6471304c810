"""What comes between the scene and the encoder: things at the lens, and the camera's own habits."""

import cv2
import numpy as np

from edgekde.synthetic import camera, lens
from edgekde.synthetic.scene import curve
from edgekde.synthetic.textures import blurred
from tools.fusion.scenes.draw import ALWAYS, Draw


def add_things_at_the_lens(draw: Draw) -> None:
    random, size, over = draw.random, draw.size, draw.scene.over
    if draw.chance(0.05, 0.08):
        over.append(lens.rain(random, size, int(draw.between(5, 120)), draw.gusts()))
    if draw.chance(0.03, 0.14):
        over.append(lens.flakes(random, size, int(draw.between(2, 150)), draw.between(0.1, 1.2), draw.gusts()))
    for _ in range(random.integers(1, 5) * draw.chance(0.02, 0.06)):
        over.append(lens.insect(random, size, random.uniform(0, draw.duration_s), draw.between(0.1, 1)))
    if draw.chance(0.01, 0.13):
        over.append(lens.moth(random, size, draw.switching(0.1, 0.2)))
    if draw.chance(0.01, 0.08):
        over.append(lens.cobweb(random, size, draw.gusts()))
    if draw.chance(0.04, 0.09):
        over.append(lens.mist(random, size, random.uniform(0.15, 0.8), draw.gusts()))
    if draw.chance(0.04, 0.06):
        over.append(lens.drops(random, size, int(draw.between(3, 200)), draw.duration_s))


def add_camera(draw: Draw) -> None:
    random, size, scene, over = draw.random, draw.size, draw.scene, draw.scene.over
    unit = size.height / 240
    if draw.chance(0.17, 0.08):
        gusts = ALWAYS if draw.chance(0.3) else draw.switching(0.2, 0.4)
        scene.shift = camera.shake(random, unit * draw.between(0.2, 9), gusts)
    elif draw.chance(0.03):
        pushed, (x, y) = draw.switching(0.1, 0.6), random.normal(0, unit * draw.between(1, 15), 2)
        scene.shift = lambda time_s: (x * pushed(time_s), y * pushed(time_s))
    if draw.chance(0.04):
        over.append(camera.defocus(draw.between(0.003, 0.015), draw.switching(0.3, 1.2)))
    if draw.chance(0.05, 0.08):
        over.append(camera.flicker(random, draw.between(0.02, 0.25), random.choice([0, draw.between(0.7, 7)])))
    softness = unit * draw.between(0.3, 1.6)
    over.append(lambda image, _: blurred(image, softness))
    _add_noise(draw)
    if draw.chance(0.3):
        sharpen = random.uniform(0.2, 1.2)
        over.append(lambda image, _: cv2.addWeighted(image, 1 + sharpen, cv2.blur(image, (5, 5)), -sharpen, 0))
    if draw.chance(0.18):
        over.append(camera.clock(random, size))


def _add_noise(draw: Draw) -> None:
    random, size, over = draw.random, draw.size, draw.scene.over
    sigma = draw.between(0.4, 4) if draw.chance(0.9, 0.75) else draw.between(4, 12)
    later, noisier = draw.between(0.3, 4), draw.switching(0.1, 5) if draw.chance(0.2) else curve((0, 0))

    def level(time_s: float) -> float:
        return sigma * later ** noisier(time_s)

    if draw.chance(0.15, 0.6):
        over.append(camera.coarse_noise(random, size, level, max(1, size.height / 240 * draw.between(0.7, 3))))
    else:
        over.append(camera.noise(random, size, level))
    if draw.chance(0.1, 0.35):
        over.append(camera.noise_reduction(random.uniform(0.3, 0.8), np.float32(sigma * random.uniform(1.5, 4) + 1)))
