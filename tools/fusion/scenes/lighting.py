"""How the scene is lit, and how that changes."""

import numpy as np

from edgekde.synthetic import camera, light
from edgekde.synthetic.scene import Curve
from edgekde.synthetic.textures import colours, glow, tinted
from tools.fusion.scenes.draw import ALWAYS, Draw


def add_light(draw: Draw) -> None:
    random, size, place, over = draw.random, draw.size, draw.scene.backdrop, draw.scene.over
    if draw.chance(0.22, 0):
        sun = light.sunshine(random, place, draw.between(0.2, 1.4), draw.switching(0.15, 4, True))
        (over if draw.chance(0.4) else draw.scene.behind).append(sun)
    if draw.chance(0.15, 0.02):
        over.append(light.clouds(random, size, random.uniform(0.15, 0.65), draw.between(0.7, 15), ALWAYS))
    if draw.chance(0.14, 0.06):
        over.append(light.lamp_off(random, place, draw.between(0.02, 0.8), draw.switching(0.03, 1)))
    if draw.chance(0.08, 0):
        over.append(light.white_balance(random, draw.switching(0.05, 2, True)))
    if draw.chance(0.08, 0):
        over.append(light.infrared(random, place, draw.switching(0.01, 0.02)))
    _add_lamps(draw)
    if draw.night:
        darken(draw)
    if draw.chance(0.07, 0.25):
        period_s = draw.between(0.3, 4) if draw.chance(0.6) else None
        over.append(light.bulbs(random, size, int(draw.between(1, 30)), period_s))
    if draw.chance(0.08, 0.3):  # fog, or glare in a dirty dome
        over.append(light.exposure(contrast := draw.between(0.15, 0.8), ALWAYS, (1 - contrast) * draw.between(15, 170)))
    if draw.chance(0.22):
        over.append(light.exposure(draw.between(0.5, 1.9), draw.switching(0.03, 5, True), random.normal(0, 8)))
    if draw.chance(0.02):
        over.append(light.exposure(draw.between(0.02, 0.2), draw.switching(4, 12)))
    if draw.chance(0.25):
        over.append(camera.auto_exposure(random.uniform(0.3, 1), draw.between(0.2, 2)))


def _add_lamps(draw: Draw) -> None:
    """Lamps stand out by night, and are faint by day."""
    random, size, over = draw.random, draw.size, draw.scene.over

    def strength() -> float:
        return draw.between(0.4, 5) if draw.night else draw.between(0.2, 1.5)

    if draw.chance(0.05, 0.08):
        over.append(light.spotlight(random, size, strength(), draw.switching(0.03, 0.6)))
    if draw.chance(0.08, 0.12):
        over.append(light.patterned_light(random, size, strength(), draw.switching(0.03, 1.5)))
    if draw.chance(0.04, 0.1):
        over.append(light.patterned_light(random, size, strength(), draw.switching(0.2, 1.5), draw.between(0.05, 1.2)))
    if draw.chance(0.02, 0.07):
        over.append(light.television(random, size, strength()))
    if draw.chance(0.01, 0.04):
        over.append(light.patterned_light(random, size, strength(), flashes(draw)))
    for _ in range(random.integers(1, 4) * draw.chance(0.05, 0.14)):
        over.append(light.beam(random, size, strength(), random.uniform(0, draw.duration_s), draw.between(1, 7)))
    if draw.chance(0, 0.12):
        over += [light.carried_lamp(random, size, actor) for actor in draw.scene.actors[:2]]


def flashes(draw: Draw) -> Curve:
    """Lightning, or a failing tube."""
    levels = draw.random.random(256) * (draw.random.random(256) < draw.between(0.05, 0.6))
    return lambda time_s: float(levels[int(time_s * 7) % len(levels)])


def darken(draw: Draw) -> None:
    """Infrared that falls off with distance from the camera, or the dim pools of street lamps."""
    random, size = draw.random, draw.size
    if draw.chance(0.7):
        draw.scene.over.append(light.infrared(random, draw.scene.backdrop, ALWAYS))
        pool = glow(size, random.uniform(0.3, 0.7), random.uniform(0.6, 1.1), *random.uniform(0.3, 1, 2))
        gain = tinted(draw.between(0.12, 0.8) + draw.between(0.1, 1.8) * pool)
    else:
        pools = sum(glow(size, *random.random(2), *random.uniform(0.15, 0.7, 2)) for _ in range(3))
        gain = tinted(draw.between(0.08, 0.5) + draw.between(0.1, 0.7) * pools, colours(random, 1, 0.2, 1, 1)[0])
    draw.scene.over.append(lambda image, _: np.multiply(image, gain, out=image))


def darken_if_night(draw: Draw) -> None:
    if draw.night:
        darken(draw)
