"""Scenes that dwell on one kind of visitor that is hard to find, or to outline."""

from dataclasses import replace

import cv2
import numpy as np

from edgekde.synthetic import camera, figures, light
from edgekde.synthetic.actors import Actor, Shadow, Waypoint
from edgekde.synthetic.backdrops import littered
from edgekde.synthetic.scene import curve
from edgekde.synthetic.textures import blurred, colours, patches, tinted
from tools.fusion.scenes.draw import ALWAYS, Draw
from tools.fusion.scenes.lighting import darken, darken_if_night
from tools.fusion.scenes.plain import plain_backdrop
from tools.fusion.scenes.surroundings import add_twigs
from tools.fusion.scenes.visitors import add_actors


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
    darken_if_night(draw)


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
    darken_if_night(draw)
    if draw.chance(0.5):
        contrast = draw.between(0.2, 0.8)
        draw.scene.over.append(light.exposure(contrast, ALWAYS, (1 - contrast) * draw.between(15, 130)))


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
    darken_if_night(draw)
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
    darken_if_night(draw)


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
    darken_if_night(draw)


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
