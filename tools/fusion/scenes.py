"""The random scenes that the fusion graph is fitted on. Each seed draws its own mix of visitors and nuisances."""

import cv2
import numpy as np

from edgekde.synthetic import camera, clutter, figures, light
from edgekde.synthetic.actors import Actor, Shadow, Waypoint
from edgekde.synthetic.backdrops import LARGE_SURFACES, SURFACES, backdrop
from edgekde.synthetic.scene import Curve, Scene, curve
from edgekde.synthetic.textures import Random, blurred, patches, spread
from edgekde.types import Size
from tools.fusion.plain import plain_actor, plain_backdrop

SIZE = Size(160, 120)
ALWAYS = curve((0, 1))


def random_scene(random: Random, duration_s: float, plain_share: float = 0) -> Scene:
    """`plain_share` of the scenes have featureless visitors, as glare, infrared or backlight makes them."""
    plain = plain_share and random.random() < plain_share
    scene = Scene(backdrop(random, SIZE))
    if plain and random.random() < 0.65:
        scene.backdrop = plain_backdrop(random, scene.backdrop)
    _add_clutter(random, scene, duration_s)
    _add_actors(random, scene, duration_s)
    if plain:
        scene.actors = [plain_actor(random, actor) for actor in scene.actors]
        if random.random() < 0.5:
            sigma = spread(random, 0.3, 3) * (random.random() < 0.6)
            return Scene(scene.backdrop, scene.actors, over=[camera.noise(random, SIZE, curve((0, sigma)))])
    _add_light(random, scene, duration_s)
    _add_camera(random, scene, duration_s)
    return scene


def _switching(random: Random, duration_s: float, settle_s: float, levels: bool = False) -> Curve:
    """Between 0 and 1, or between any levels, at one to four random times."""
    value = float(random.random() < 0.4)
    points = [(0.0, value)]
    for time_s in np.sort(random.uniform(0.3, duration_s, random.integers(1, 5))):
        start_s = max(time_s, points[-1][0] + 0.2)
        new = random.random() if levels else 1 - value
        points += [(start_s, value), (start_s + settle_s * random.uniform(0.5, 1.5), new)]
        value = new
    return curve(*points)


def _gusts(random: Random, duration_s: float) -> Curve:
    if random.random() < 0.35:
        return ALWAYS
    gusts, least = _switching(random, duration_s, spread(random, 0.3, 3), random.random() < 0.5), random.uniform(0, 0.4)
    return lambda time_s: max(least, gusts(time_s))


def _add_clutter(random: Random, scene: Scene, duration_s: float) -> None:
    for _ in range(random.choice([0, 1, 2], p=[0.62, 0.28, 0.1])):
        crown = patches(random, SIZE, spread(random, 0.2, 0.9), spread(random, 0.05, 0.8), spread(random, 0.3, 1.5))
        sway = spread(random, 0.004, 0.08)
        shade = random.uniform(0.2, 0.6) * (random.random() < 0.2)
        scene.behind.append(clutter.foliage(random, SIZE, crown, sway, _gusts(random, duration_s), shade))
    if random.random() < 0.15:
        share, ripple = spread(random, 0.02, 0.7), spread(random, 0.03, 0.35)
        scene.behind.append(clutter.water(random, SIZE, share, ripple, _gusts(random, duration_s)))
    if random.random() < 0.3:
        in_front = (random.random(SURFACES) < 0.1) & (np.arange(SURFACES) >= LARGE_SURFACES)
        scene.visible = cv2.merge([1 - scene.backdrop.per_surface(in_front)] * 4)


def _add_actors(random: Random, scene: Scene, duration_s: float) -> None:
    traffic = random.random() < 0.3
    typical = spread(random, 0.06, 0.4) if traffic else spread(random, 0.07, 1.1)
    if random.random() < 0.06:
        typical = random.uniform(1.2, 2.4)
    shadow = _shadow(random, traffic)
    reflection = random.uniform(0.05, 0.25) * (random.random() < 0.15)
    shutter_s, tilt = spread(random, 0.002, 0.04), random.normal(0, 0.25 if traffic else 0.04)
    crowd = random.uniform(0.5, 1.5) * (duration_s / 8) * (2.5 if traffic else 1) / typical**0.6
    for _ in range(0 if random.random() < 0.12 else min(14, 1 + random.poisson(crowd))):
        height = typical * spread(random, 0.6, 1.5)
        is_vehicle = random.random() < (0.85 if traffic else 0.05)
        make = figures.vehicle if is_vehicle else figures.person if random.random() < 0.82 else figures.creature
        height *= 0.6 if make is not figures.person and not traffic else 1
        poses = make(random, int(np.clip(height * SIZE.height * 1.2, 10, 140)))
        if random.random() < 0.15:
            poses = _camouflaged(random, scene, poses)
        path, scenery_until_s = _path(random, duration_s, height, 3 if is_vehicle else 1)
        fidget = 0 if is_vehicle or scenery_until_s > 0 or random.random() < 0.25 else spread(random, 0.02, 0.6)
        scene.actors.append(Actor(poses, path, shadow, fidget, tilt, reflection, shutter_s, scenery_until_s))


def _camouflaged(random: Random, scene: Scene, poses: list[np.ndarray]) -> list[np.ndarray]:
    colour = np.append(scene.backdrop.image[random.integers(SIZE.height), random.integers(SIZE.width)], 1)
    likeness = random.uniform(0.4, 0.8)
    return [(pose + likeness * (colour * pose[..., 3:] - pose)).astype(np.float32) for pose in poses]


def _shadow(random: Random, traffic: bool) -> Shadow | None:
    if random.random() < 0.2:
        return None
    hard = random.random() < (0.7 if traffic else 0.4)
    depth = random.uniform(0.3, 0.68) if hard else random.uniform(0.08, 0.4)
    blue = random.uniform(0.8, 1.03)
    across = random.normal(0, 1.5 if traffic else 0.8)
    down = random.choice([-1, -1, 1]) * spread(random, 0.2, 1)
    softness = spread(random, 0.004, 0.03) if hard else spread(random, 0.02, 0.12)
    return Shadow(across, down, (depth * blue, depth * (1 + blue) / 2, depth), softness)


def _path(random: Random, duration_s: float, height: float, pace: float) -> tuple[list[Waypoint], float]:
    """Enters from an edge, appears, or is there from the start; may pause, approach, or stay."""
    speed = float(np.clip(height * pace * spread(random, 0.25, 1.6), 0.02, 1.5))
    if random.random() < 0.06:
        speed = spread(random, 0.3, 2)  # a slow camera sees a fast visitor

    def inside() -> tuple[float, float]:
        return random.uniform(0.03, 0.97), random.uniform(min(height, 1) * 0.7, 1 + height * 0.4)

    def outside() -> tuple[float, float]:
        x, y = inside()
        if height < 0.6 and random.random() < 0.3:
            return x, random.choice([0, 1 + height])
        return random.choice([-height / 2, 1 + height / 2]), y

    entrance = random.choice(["edge", "appear", "present", "parked"], p=[0.45, 0.25, 0.22, 0.08])
    x, y = outside() if entrance == "edge" else inside()
    time_s = random.uniform(0, duration_s * 0.85) if entrance in ("edge", "appear") else 0
    path, scenery_until_s = [Waypoint(time_s, x, y, height)], -1.0
    if entrance == "parked":
        time_s = scenery_until_s = random.uniform(0.3, duration_s * 0.7)
        path.append(Waypoint(time_s, x, y, height))
    for leg in range(legs := random.integers(1, 4)):
        new_x, new_y = outside() if leg == legs - 1 and random.random() < 0.8 else inside()
        new_height = height * spread(random, 0.7, 1.4)
        if random.random() < 0.1:
            new_x, new_y, new_height = x, y + height / 4, height * spread(random, 1.1, 2)
        time_s += min(10, max(0.4, (np.hypot(new_x - x, new_y - y) + abs(new_height - height)) / speed))
        x, y, height = new_x, new_y, new_height
        path.append(Waypoint(time_s, x, y, height))
        if random.random() < 0.5 / pace:
            time_s += spread(random, 0.5, 20)
            path.append(Waypoint(time_s, x, y, height))
    return path, scenery_until_s


def _add_light(random: Random, scene: Scene, duration_s: float) -> None:
    def switching(low_s: float, high_s: float, levels: bool = False) -> Curve:
        return _switching(random, duration_s, spread(random, low_s, high_s), levels)

    place, over = scene.backdrop, scene.over
    if random.random() < 0.2:
        scene.behind.append(light.sunshine(random, place, spread(random, 0.2, 1.4), switching(0.15, 4, True)))
    if random.random() < 0.15:
        over.append(light.clouds(random, SIZE, random.uniform(0.15, 0.65), spread(random, 0.7, 15), ALWAYS))
    lamp = random.random() < 0.15
    if lamp:
        over.append(light.lamp_off(random, place, spread(random, 0.06, 0.8), switching(0.03, 1)))
    if random.random() < 0.07:
        over.append(light.spotlight(random, SIZE, spread(random, 0.3, 3), switching(0.03, 0.6)))
    if random.random() < 0.08:
        over.append(light.white_balance(random, switching(0.05, 2, True)))
    if random.random() < 0.17:
        over.append(light.infrared(random, place, ALWAYS if random.random() < 0.45 else switching(0.01, 0.02)))
    beams = random.random() < 0.13
    if not lamp and random.random() < (0.7 if beams else 0.12):
        over.append(light.exposure(spread(random, 0.2, 0.7), ALWAYS))
    for _ in range(random.integers(1, 5) * beams):
        start_s = random.uniform(0, duration_s)
        over.append(light.beam(random, SIZE, spread(random, 0.5, 6), start_s, spread(random, 1, 7)))
    if random.random() < 0.25:
        over.append(light.exposure(spread(random, 0.5, 1.9), switching(0.03, 5, True), random.normal(0, 8)))
    if random.random() < 0.02:
        over.append(light.exposure(spread(random, 0.02, 0.2), switching(4, 12)))
    if random.random() < 0.25:
        over.append(camera.auto_exposure(random.uniform(0.3, 1), spread(random, 0.2, 2)))


def _add_camera(random: Random, scene: Scene, duration_s: float) -> None:
    over = scene.over
    if random.random() < 0.17:
        gusts = ALWAYS if random.random() < 0.3 else _switching(random, duration_s, 0.3)
        scene.shift = camera.shake(random, spread(random, 0.3, 4.5), gusts)
    if random.random() < 0.1:
        over.append(clutter.rain(random, SIZE, int(spread(random, 5, 120)), _gusts(random, duration_s)))
    for _ in range(random.integers(1, 5) * (random.random() < 0.06)):
        over.append(clutter.insect(random, SIZE, random.uniform(0, duration_s), spread(random, 0.1, 1)))
    softness, sharpen = random.uniform(0, 0.8), random.uniform(0, 0.8) * (random.random() < 0.4)
    over.append(
        lambda image, _: cv2.addWeighted(blurred(image, softness), 1 + sharpen, blurred(image, 1.1), -sharpen, 0)
    )
    sigma, later = spread(random, 0.3, 3) if random.random() < 0.85 else spread(random, 3, 8), spread(random, 0.4, 3)
    noisier = _switching(random, duration_s, spread(random, 0.1, 5)) if random.random() < 0.2 else curve((0, 0))
    over.append(camera.noise(random, SIZE, lambda time_s: sigma * later ** noisier(time_s)))
    if random.random() < 0.1:
        over.append(camera.clock(random, SIZE))
    if random.random() < 0.2:
        over.append(camera.jpeg(int(random.integers(55, 95))))
    if random.random() < 0.25:
        over.append(camera.skipped_blocks(SIZE, sigma * random.uniform(0.8, 1.5) + 1, random.uniform(0.5, 4)))
