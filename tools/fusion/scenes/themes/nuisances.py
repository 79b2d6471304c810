"""Scenes that dwell on one thing that fools motion sensors."""

from functools import partial

import numpy as np

from edgekde.synthetic import clutter, lens, light
from edgekde.synthetic.backdrops import littered
from edgekde.synthetic.scene import Curve, Effect, curve
from edgekde.synthetic.textures import blurred, colours, glow, patches, tinted
from tools.fusion.scenes.draw import ALWAYS, Draw
from tools.fusion.scenes.lighting import darken_if_night, flashes
from tools.fusion.scenes.visitors import add_actors


def blinds(draw: Draw) -> None:
    make = clutter.blinds if draw.chance(0.7) else clutter.curtain
    draw.scene.behind.append(make(draw.random, draw.size, draw.between(0.008, 0.08), draw.gusts()))
    _some_visitors(draw)


def wet_glass(draw: Draw) -> None:
    """The camera has focused on the drops, and so the scene and its lamps are blurred."""
    random, size, over = draw.random, draw.size, draw.scene.over
    _some_visitors(draw)
    if draw.night:
        over += [light.bulbs(random, size, int(draw.between(1, 8)), None) for _ in range(random.integers(3))]
    softness = size.height * draw.between(0.001, 0.03)
    over += [
        lambda image, _: blurred(image, softness),
        lens.drops(random, size, int(draw.between(20, 400)), draw.duration_s),
    ]


def at_the_lens(draw: Draw) -> None:
    random, size = draw.random, draw.size
    draw.night = draw.chance(0.85)
    _some_visitors(draw)
    effects = [
        lambda: lens.flakes(random, size, int(draw.between(3, 100)), draw.between(0.1, 1.2), draw.gusts()),
        lambda: lens.moth(random, size, draw.switching(0.1, 0.2)),
        lambda: lens.cobweb(random, size, draw.gusts()),
        lambda: lens.mist(random, size, random.uniform(0.15, 0.8), draw.gusts()),
    ]
    draw.scene.over.append(effects[random.integers(len(effects))]())


def hard_light(draw: Draw) -> None:
    random, size, scene = draw.random, draw.size, draw.scene
    _some_visitors(draw)
    strength = draw.between(0.5, 5)
    crown = patches(random, size, draw.between(0.3, 0.9), draw.between(0.2, 0.8), 1)
    effects = [
        lambda: light.patterned_light(random, size, strength, draw.switching(0.03, 1.5)),
        lambda: light.patterned_light(random, size, strength, draw.switching(0.2, 1.5), draw.between(0.1, 1.2)),
        lambda: light.television(random, size, strength),
        lambda: light.bulbs(random, size, int(draw.between(1, 30)), draw.between(0.3, 3)),
        lambda: clutter.foliage(
            random, size, crown, draw.between(0.005, 0.05), draw.gusts(), random.uniform(0.3, 0.65)
        ),
    ]
    if strength > 1.5 and not draw.night:
        scene.over.append(light.exposure(1.3 / strength, ALWAYS))
    scene.over.append(effects[random.integers(len(effects))]())


def lights_out(draw: Draw) -> None:
    """The only lamp goes off or on, and the camera's gain creeps after it."""
    random, size, over = draw.random, draw.size, draw.scene.over
    draw.night = False
    _some_visitors(draw)
    switch_s, left = random.uniform(0.15, 0.7) * draw.duration_s, draw.between(0.01, 0.2)
    dark = [1, 0] if draw.chance(0.35) else [0, 1]
    gain, settle_s = draw.between(1, max(1, min(10, 0.7 / left))), draw.between(0.5, 4)
    over.append(
        light.lamp_off(random, draw.scene.backdrop, left, curve((switch_s, dark[0]), (switch_s + 0.05, dark[1])))
    )
    over += [light.lit_gap(random, size, draw.between(8, 120)) for _ in range(random.integers(3))]
    over.append(light.exposure(gain, curve((switch_s, dark[0]), (switch_s + settle_s, dark[1]))))


def lightning(draw: Draw) -> None:
    """Flashes that show a scene which is otherwise all but black."""
    random, size, over = draw.random, draw.size, draw.scene.over
    draw.night = False
    add_actors(draw)
    del draw.scene.actors[draw.chance(0.3) :]
    dim = draw.between(0.003, 0.15)
    over.append(light.exposure(dim, ALWAYS))
    for _ in range(random.integers(1, 3)):
        sky = patches(random, size, draw.between(0.3, 1), random.uniform(0.3, 0.8), draw.between(0.02, 0.5))
        lit = (
            sky
            * glow(size, random.random(), random.uniform(0, 0.6), *random.uniform(0.2, 1, 2))
            * draw.between(20, 300)
        )
        over += (
            [light.relit(1 + tinted(lit / 250 / dim), flashes(draw))]
            if draw.chance(0.4)
            else [_veil(lit, flashes(draw))]
        )


def _veil(light_added: np.ndarray, amount: Curve) -> Effect:
    layer = tinted(light_added)
    return lambda image, time_s: image + amount(time_s) * layer


def blinking(draw: Draw) -> None:
    _some_visitors(draw)
    if not draw.night:
        draw.scene.over.append(light.exposure(draw.between(0.25, 0.8), ALWAYS))
    for _ in range(draw.random.integers(1, 3)):
        lamps = light.bulbs(draw.random, draw.size, int(draw.between(1, 40)), draw.between(0.3, 3))
        begins_s = draw.random.uniform(0, draw.duration_s / 2) * draw.chance(0.6)
        draw.scene.over.append(partial(_from_then_on, lamps, begins_s))


def _from_then_on(effect: Effect, begins_s: float, image: np.ndarray, time_s: float) -> np.ndarray:
    return effect(image, time_s) if time_s >= begins_s else image


def trees(draw: Draw) -> None:
    """Boughs that sway by themselves in an otherwise still scene."""
    random, size = draw.random, draw.size
    draw.night = draw.chance(0.2)
    crown = patches(random, size, draw.between(0.1, 0.7), draw.between(0.04, 0.6), draw.between(0.3, 1.5))
    draw.scene.behind.append(clutter.foliage(random, size, crown, draw.between(0.005, 0.06), draw.gusts()))
    _some_visitors(draw)


def boughs_against_sky(draw: Draw) -> None:
    """Dark or autumn leaves before a bright sky. A gust takes a bough where it has not been for a while."""
    random, size, scene = draw.random, draw.size, draw.scene
    draw.night = False
    sky = tinted(patches(random, size, 1.2, random.uniform(0.35, 0.95), 0.1))
    scene.backdrop.image[:] += sky * (colours(random, 1, 0.08, 170, 255)[0] - scene.backdrop.image)
    for _ in range(random.integers(1, 4)):
        crown = patches(random, size, draw.between(0.08, 0.5), draw.between(0.03, 0.4), draw.between(0.3, 1.5))
        colour = random.uniform((0.4, 0.8, 0.6), (0.9, 1, 1.8)) * draw.between(12, 110)
        scene.behind.append(clutter.foliage(random, size, crown, draw.between(0.008, 0.07), draw.gusts(), 0, colour))
    _some_visitors(draw)


def rough_water(draw: Draw) -> None:
    """Seen from close by, so that each wave is as large as a small visitor."""
    random, size = draw.random, draw.size
    draw.night = draw.chance(0.2)
    for _ in range(2):
        share, ripple = random.uniform(0.5, 0.999), draw.between(0.1, 0.45)
        draw.scene.behind.append(clutter.water(random, size, share, ripple, ALWAYS))
    _some_visitors(draw)
    if draw.chance(0.5):
        draw.scene.over.append(lens.drops(random, size, int(draw.between(5, 60)), draw.duration_s))


def _some_visitors(draw: Draw) -> None:
    """Few enough to leave the nuisance in plain view."""
    if draw.chance(0.4):
        draw.scene.backdrop = littered(draw.random, draw.scene.backdrop)
    add_actors(draw)
    del draw.scene.actors[draw.random.integers(3) :]
    darken_if_night(draw)
