"""Scenes that dwell on one hard case each. A plain random scene draws these too seldom for the graph to learn them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from edgekde.synthetic import camera, clutter, figures, lens, light
from edgekde.synthetic.actors import Actor, Shadow, Waypoint
from edgekde.synthetic.backdrops import littered
from edgekde.synthetic.scene import Curve, Effect, curve
from edgekde.synthetic.textures import blurred, colours, glow, patches, tinted
from tools.fusion.scenes.draw import ALWAYS, Draw
from tools.fusion.scenes.lighting import darken, flashes
from tools.fusion.scenes.plain import plain_backdrop
from tools.fusion.scenes.surroundings import add_twigs
from tools.fusion.scenes.visitors import add_actors

Theme = Callable[[Draw], None]


def lingerers(draw: Draw) -> None:
    """As a trail camera records them: in view from the first frame, or just at its edge, and going nowhere much."""
    random, scene = draw.random, draw.scene
    draw.night = draw.chance(0.75)
    if draw.chance(0.7):
        scene.backdrop = littered(random, scene.backdrop)
    if draw.chance(0.35):
        add_twigs(draw)
    add_actors(draw)
    scene.actors = [
        replace(actor, path=_shuffling(draw, actor.path[0].height), fidget=draw.between(0.05, 0.8), scenery_until_s=-1)
        for actor in scene.actors[: random.integers(1, 5)]
    ]
    _night(draw)


def _shuffling(draw: Draw, height: float) -> list[Waypoint]:
    random, height = draw.random, min(height, 0.7)
    x, y = random.uniform(0, 1), random.uniform(height / 2, 1 + height / 2)
    if draw.chance(0.2):
        y = 1 + height * random.uniform(0.4, 0.9)
    path = [Waypoint(random.uniform(0, draw.duration_s / 2) * draw.chance(0.25), x, y, height)]
    stride, leaves_s = height * draw.between(0.03, 0.6), draw.duration_s * random.uniform(0.2, 2)
    while path[-1].time_s < leaves_s:
        x, y = np.array([x, y]) + draw.chance(0.75) * random.normal(0, stride, 2) * (1, 0.5)
        path.append(Waypoint(path[-1].time_s + draw.between(0.4, 3), x, y, height * draw.between(0.95, 1.05)))
    side = -height if x < 0.5 else 1 + height
    return [*path, Waypoint(path[-1].time_s + abs(side - x) / height / draw.between(0.5, 3) + 0.1, side, y, height)]


def dim_visitors(draw: Draw) -> None:
    """A calm night, with visitors far from the lamp."""
    draw.night = True
    if draw.chance(0.6):
        draw.scene.backdrop = littered(draw.random, draw.scene.backdrop)
    add_actors(draw, draw.between(0.05, 0.3))
    _night(draw)
    if draw.chance(0.5):
        contrast = draw.between(0.2, 0.8)
        draw.scene.over.append(light.exposure(contrast, ALWAYS, (1 - contrast) * draw.between(15, 130)))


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


def sunny_road(draw: Draw) -> None:
    """Vehicles and walkers with long, hard shadows on plain ground."""
    random, scene = draw.random, draw.scene
    draw.night = False
    road = patches(random, draw.size, 1.2, random.uniform(0.5, 0.95), 0.1)
    asphalt = plain_backdrop(random, scene.backdrop).image.mean(axis=2).clip(70, 190)
    scene.backdrop.image[:] += tinted(road) * (tinted(asphalt) - scene.backdrop.image)
    add_actors(draw, draw.between(0.1, 0.55), traffic=draw.chance(0.7))
    depth, blue = random.uniform(0.35, 0.75), random.uniform(0.85, 1.03)
    across, down = random.choice([-1, 1]) * random.uniform(0.4, 2.2), random.choice([-1, -1, 1]) * draw.between(0.25, 1)
    shadow = Shadow(across, down, (depth * blue, depth * (1 + blue) / 2, depth), draw.between(0.004, 0.03))
    scene.actors = [replace(actor, shadow=shadow) for actor in scene.actors]
    if draw.chance(0.3):
        scene.shift = camera.shake(random, draw.size.height * draw.between(0.004, 0.03), draw.gusts())


def sun_and_cloud(draw: Draw) -> None:
    """People who walk on while the light keeps changing."""
    random, scene = draw.random, draw.scene
    draw.night = False
    add_actors(draw, draw.between(0.08, 0.6))
    scene.over.append(light.sunshine(random, scene.backdrop, draw.between(0.4, 1.8), draw.switching(0.1, 2, True)))
    if draw.chance(0.6):
        scene.over.append(light.clouds(random, draw.size, random.uniform(0.25, 0.65), draw.between(0.7, 8), ALWAYS))


def loiterers(draw: Draw) -> None:
    """Several people who mill about in one place, and keep hiding and showing the same ground."""
    random, scene = draw.random, draw.scene
    if draw.chance(0.5):
        scene.backdrop = littered(random, scene.backdrop)
    height = draw.between(0.08, 0.6)
    while len(scene.actors) < 2:
        add_actors(draw, height, traffic=False)
    middle, stride = random.uniform((0.1, height), (0.9, 1)), height * draw.between(0.08, 0.5)

    def milling() -> list[Waypoint]:
        times_s = np.cumsum([0, *np.exp(random.uniform(-0.7, 1.2, round(draw.duration_s)))])
        return [Waypoint(time_s, *(middle + random.normal(0, stride, 2) * (1, 0.4)), height) for time_s in times_s]

    scene.actors = [
        replace(actor, path=milling(), fidget=draw.between(0.1, 1), scenery_until_s=-1)
        for actor in scene.actors[: random.integers(1, 4)]
    ]
    _night(draw)
    if draw.chance(0.5):
        contrast = draw.between(0.3, 0.8)
        scene.over.append(light.exposure(contrast, ALWAYS, (1 - contrast) * draw.between(30, 130)))


def at_work(draw: Draw) -> None:
    """People who stand at a desk or a counter, and move little but their arms."""
    random, scene = draw.random, draw.scene
    draw.night = draw.chance(0.4)
    for _ in range(random.integers(1, 3)):
        height = draw.between(0.15, 1.1)
        poses = figures.person(random, min(200, round(height * draw.size.height)), walking=False)
        place = random.uniform((0.1, 0.7 * height), (0.9, 1 + 0.4 * height))
        times_s = np.arange(0, draw.duration_s + 3, draw.between(0.7, 3))
        sway = height * draw.between(0.002, 0.04)
        path = [Waypoint(time_s, *(place + random.normal(0, sway, 2) * (1, 0.3)), height) for time_s in times_s]
        scene.actors.append(Actor(poses, path, fidget=draw.between(0.15, 0.9)))
    _night(draw)


def pale_figures(draw: Draw) -> None:
    """Under infrared most clothes have one light tone, and a cheap camera smooths away what pattern is left."""
    random, scene = draw.random, draw.scene
    draw.night = True
    if draw.chance(0.6):
        scene.backdrop = littered(random, scene.backdrop)
    typical = draw.between(0.1, 0.6)
    for _ in range(random.integers(1, 5)):
        height = typical * draw.between(0.8, 1.25)
        palette = np.repeat(random.uniform(90, 240) * random.uniform(0.85, 1.15, (16, 1)), 3, axis=1)
        poses = figures.person(random, round(height * draw.size.height), palette.astype(np.float32))
        poses = [blurred(pose, len(pose) * draw.between(0.004, 0.02)) for pose in poses]
        scene.actors.append(Actor(poses, _shuffling(draw, height), fidget=draw.between(0.1, 0.8)))
    scene.over.append(light.infrared(random, scene.backdrop, ALWAYS))
    contrast = draw.between(0.4, 1)
    scene.over.append(light.exposure(contrast, ALWAYS, (1 - contrast) * draw.between(30, 130)))


def busy_road(draw: Draw) -> None:
    """Dense, quick traffic from the first frame, whose shadows keep much of the road dark."""
    random, scene = draw.random, draw.scene
    sunny_road(draw)
    looks = [figures.vehicle(random, int(0.3 * draw.size.height)) for _ in range(6)]
    shadow = scene.actors[0].shadow if scene.actors else None
    near, crossing_s = draw.between(0.15, 0.5), draw.between(0.7, 4)
    far, slant, sideways = near * draw.between(0.25, 1), random.normal(0, 0.3), draw.chance(0.3)
    scene.actors = []
    for lane in np.linspace(0.2, 0.9, random.integers(2, 4)):
        ends = [(0.5 + (lane - 0.5) * far / near + slant, 0, far), (lane - slant / 2, 1 + near, near)]
        ends = [(x, lane + near / 2, near) for x in (-near, 1 + near)] if sideways else ends
        ends, time_s = ends[:: random.choice([-1, 1])], -crossing_s
        while (time_s := time_s + crossing_s * draw.between(0.3, 1.5)) < draw.duration_s:
            path = [Waypoint(time_s, *ends[0]), Waypoint(time_s + crossing_s, *ends[1])]
            scene.actors.append(Actor(looks[random.integers(len(looks))], path, shadow, shutter_s=0.005))


def undergrowth(draw: Draw) -> None:
    """Small animals that creep about behind twigs, which glare in the camera's lamp."""
    random, scene, size = draw.random, draw.scene, draw.size
    draw.night = True
    scene.backdrop = littered(random, scene.backdrop)
    twigs = np.zeros((size.height, size.width), np.uint8)
    for _ in range(int(draw.between(30, 250))):
        steps = random.normal(0, size.height / 25, (4, 2)) + random.normal(0, size.height / 25, 2)
        path = random.uniform((0, 0.3), (1, 1)) * size + steps.cumsum(axis=0)
        cv2.polylines(twigs, [path.astype(np.int32)], False, 255, int(random.choice([1, 1, 2, 3])), cv2.LINE_AA)
    cover = twigs / np.float32(255)
    scene.backdrop.image[:] += tinted(cover) * (draw.between(120, 500) - scene.backdrop.image)
    scene.visible = cv2.merge([1 - cover] * 4)
    for _ in range(random.integers(1, 4)):
        height = draw.between(0.05, 0.25)
        poses = figures.animal(random, round(height * size.height))
        scene.actors.append(Actor(poses, _shuffling(draw, height), fidget=draw.between(0.1, 0.8)))
    darken(draw)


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


def shaken_road(draw: Draw) -> None:
    """A camera on a pole or a bridge, which every lorry shakes."""
    sunny_road(draw)
    amount = ALWAYS if draw.chance(0.6) else draw.gusts()
    draw.scene.shift = camera.shake(draw.random, draw.size.height * draw.between(0.008, 0.05), amount)


def doors(draw: Draw) -> None:
    """A plain door or gate that has been scenery, and starts to slide slowly."""
    random, height = draw.random, draw.between(0.2, 0.8)
    poses = figures.panel(random, round(height * draw.size.height), draw.between(0.4, 1.8))
    place, starts_s = random.uniform((0.2, height), (0.8, 1)), draw.duration_s * random.uniform(0.2, 0.6)
    travel = random.permutation([0, random.choice([-1, 1])]) * draw.between(0.01, 0.15) * draw.duration_s
    path = [Waypoint(0, *place, height), Waypoint(starts_s, *place, height)]
    path.append(Waypoint(starts_s + draw.duration_s, *(place + travel), height))
    draw.scene.actors.append(Actor(poses, path, scenery_until_s=starts_s))
    _night(draw)


def plain_things(draw: Draw) -> None:
    """Boxes and poles of one flat tone, often before a bare wall, as in a test pattern. Many stop and stay."""
    random, scene = draw.random, draw.scene
    is_grey, draw.night = draw.chance(0.5), False
    if draw.chance(0.6):
        scene.backdrop.image[:] = random.uniform(0, 240) * draw.chance(0.85) * random.uniform(0.85, 1.1, 3)
    for _ in range(random.integers(1, 3)):
        height, aspect = draw.between(0.06, 0.6), draw.between(0.03, 0.15) if draw.chance(0.3) else draw.between(0.4, 2)
        pose = np.zeros((102, max(2, round(100 * aspect)) + 2, 4), np.float32)
        pose[1:-1, 1:-1] = *colours(random, 1, 0.4, 5, 255)[0], 1
        pose[1:-1, 1:-1, :3] = random.uniform(0, 300) if is_grey or draw.chance(0.4) else pose[1, 1, :3]
        start, end = random.uniform((0, height), (1, 1), (2, 2))
        enters_s = draw.duration_s * random.uniform(0.05, 0.5)
        stops_s = enters_s + max(0.5, np.hypot(*(end - start)) / draw.between(0.04, 0.5))
        path = [Waypoint(enters_s, *start, height), Waypoint(stops_s, *end, height), Waypoint(999, *end, height)]
        scene.actors.append(Actor([pose], path))
    if is_grey:
        scene.over.append(lambda image, _: tinted(image.mean(axis=2)))
    draw.has_camera = draw.chance(0.4)
    if not draw.has_camera and draw.chance(0.6):
        scene.over.append(camera.noise(random, draw.size, curve((0, draw.between(0.5, 3)))))


def _some_visitors(draw: Draw) -> None:
    """Few enough to leave the nuisance in plain view."""
    if draw.chance(0.4):
        draw.scene.backdrop = littered(draw.random, draw.scene.backdrop)
    add_actors(draw)
    del draw.scene.actors[draw.random.integers(3) :]
    _night(draw)


def _night(draw: Draw) -> None:
    if draw.night:
        darken(draw)


# Each series of scenes, by its first seed. Its themes are taken in turn, so one that stands twice is twice as common.
SERIES: dict[int, tuple[Theme | None, ...]] = {
    0: (None,),
    100_000: (
        *(lingerers, blinds, hard_light, lingerers, at_the_lens, wet_glass),
        *(dim_visitors, hard_light, lingerers, at_the_lens, lights_out, dim_visitors),
    ),
    200_000: (
        *(sunny_road, loiterers, sun_and_cloud, sunny_road, loiterers),
        *(lightning, sunny_road, loiterers, wet_glass, hard_light),
    ),
    300_000: (busy_road, undergrowth, trees, busy_road, blinking, undergrowth, trees, blinds),
    400_000: (pale_figures, at_work, pale_figures, blinking, loiterers, pale_figures, at_work, blinking),
    500_000: (
        *(boughs_against_sky, shaken_road, boughs_against_sky, rough_water, blinds),
        *(boughs_against_sky, shaken_road, boughs_against_sky, rough_water, doors),
    ),
    600_000: (plain_things,),
}


def theme_of(seed: int) -> Theme | None:
    themes = SERIES[max(first for first in SERIES if first <= seed)]
    return themes[seed % len(themes)]
