"""Who comes, what they look like, and where they go."""

import cv2
import numpy as np

from edgekde.synthetic import figures
from edgekde.synthetic.actors import Actor, Shadow, Waypoint
from tools.fusion.scenes.draw import Draw


def add_actors(draw: Draw, height: float | None = None, traffic: bool | None = None) -> None:
    """`height` is their typical one, as a share of the picture's."""
    random = draw.random
    traffic = draw.chance(0.3, 0.12) if traffic is None else traffic
    typical = draw.between(0.05, 0.4) if traffic else draw.between(0.05, 0.6 if draw.night else 1.1)
    if draw.chance(0.06, 0.03):
        typical = random.uniform(1.2, 2.4)
    typical = height or typical
    shadow, reflection = _shadow(draw, traffic), random.uniform(0.05, 0.25) * draw.chance(0.12)
    shutter_s = draw.between(0.002, 0.12 if draw.night else 0.04)
    tilt = random.normal(0, 0.25 if traffic else 0.04)
    crowd = random.uniform(0.3, 1.3) * (min(draw.duration_s, 16) / 8) * (2.5 if traffic else 1) / typical**0.5
    for _ in range(0 if draw.chance(0.14) else min(12, 1 + random.poisson(crowd))):
        kinds = [0.85, 0.13, 0.01, 0.01, 0] if traffic else [0.06, 0.6, 0.19, 0.08, 0.07]
        kind = random.choice(["vehicle", "person", "animal", "creature", "panel"], p=kinds)
        height = typical * draw.between(0.6, 1.5) * (1 if kind in ("person", "panel") or traffic else 0.55)
        path, scenery_until_s = _path(draw, height, 3 if kind == "vehicle" else 1)
        poses = _poses(draw, kind, int(np.clip(height * draw.size.height * 1.1, 8, 200)))
        if draw.chance(0.15, 0.5):
            poses = _camouflaged(draw, poses, path)
        rigid = kind in ("vehicle", "panel") or scenery_until_s > 0 or draw.chance(0.25)
        fidget = 0 if rigid else draw.between(0.02, 0.8)
        draw.scene.actors.append(Actor(poses, path, shadow, fidget, tilt, reflection, shutter_s, scenery_until_s))


def _poses(draw: Draw, kind: str, pixels: int) -> list[np.ndarray]:
    if kind == "panel":
        return figures.panel(draw.random, pixels, draw.between(0.03, 1.6))
    poses = getattr(figures, kind)(draw.random, pixels)
    return poses[:1] if draw.chance(0.05) else poses


def _camouflaged(draw: Draw, poses: list[np.ndarray], path: list[Waypoint]) -> list[np.ndarray]:
    """Nearly as bright as the ground at one point of the path, as under infrared."""
    point, image = path[draw.random.integers(len(path))], draw.scene.backdrop.image
    centre = np.clip([point.x, point.y - point.height / 2], 0, 1) * draw.size
    ground = cv2.getRectSubPix(
        cv2.resize(image, None, fx=0.125, fy=0.125, interpolation=cv2.INTER_AREA), (1, 1), centre / 8
    )
    colour = np.append(ground.ravel() * np.exp(draw.random.normal(0, 0.22)), 1)
    likeness = draw.random.uniform(0.45, 0.92)
    return [(pose + likeness * (colour * pose[..., 3:] - pose)).astype(np.float32) for pose in poses]


def _shadow(draw: Draw, traffic: bool) -> Shadow | None:
    random = draw.random
    if draw.chance(0.2, 0.6):
        return None
    hard = draw.chance(0.7 if traffic else 0.4)
    depth = random.uniform(0.3, 0.68) if hard else random.uniform(0.08, 0.4)
    blue = random.uniform(0.8, 1.03)
    across, down = random.normal(0, 1.5 if traffic else 0.8), random.choice([-1, -1, 1]) * draw.between(0.2, 1)
    softness = draw.between(0.004, 0.03) if hard else draw.between(0.02, 0.12)
    return Shadow(across, down, (depth * blue, depth * (1 + blue) / 2, depth), softness)


def _path(draw: Draw, height: float, pace: float) -> tuple[list[Waypoint], float]:
    """Enters from an edge, appears, or is there from the start; may pause, approach, or stay.

    The second value is the time until which a parked object counts as scenery.
    """
    random, duration_s = draw.random, draw.duration_s
    speed = float(np.clip(height * pace * draw.between(0.2, 1.6), 0.015, 1.5))
    if draw.chance(0.06):
        speed = draw.between(0.3, 2) if height > 0.15 else speed  # a cyclist, or a slow camera
    elif draw.chance(0.1):
        speed = draw.between(0.006, 0.04)

    def inside() -> tuple[float, float]:
        return random.uniform(0.03, 0.97), random.uniform(min(height, 1) * 0.7, 1 + height * 0.4)

    def outside() -> tuple[float, float]:
        x, y = inside()
        if height < 0.6 and draw.chance(0.3):
            return x, random.choice([0, 1 + height])
        return random.choice([-height / 2, 1 + height / 2]), y

    entrance = random.choice(["edge", "appear", "present", "parked"], p=[0.42, 0.28, 0.22, 0.08])
    x, y = outside() if entrance == "edge" else inside()
    time_s = random.uniform(0, duration_s * 0.85) if entrance in ("edge", "appear") else 0
    path, scenery_until_s = [Waypoint(time_s, x, y, height)], -1.0
    if entrance == "parked":
        time_s = scenery_until_s = random.uniform(0.3, duration_s * 0.7)
        path.append(Waypoint(time_s, x, y, height))
    for leg in range(legs := random.integers(1, 4)):
        new_x, new_y = outside() if leg == legs - 1 and draw.chance(0.8) else inside()
        new_height = height * draw.between(0.7, 1.4)
        if draw.chance(0.1):
            new_x, new_y, new_height = x, y + height / 4, height * draw.between(1.1, 2)
        needed_s = max(0.4, (np.hypot(new_x - x, new_y - y) + abs(new_height - height)) / speed)
        done = min(1, random.uniform(2, 12) / needed_s)  # a slow visitor stops part of the way
        time_s += needed_s * done
        x, y, height = (old + done * (new - old) for old, new in ((x, new_x), (y, new_y), (height, new_height)))
        path.append(Waypoint(time_s, x, y, height))
        if draw.chance(0.5 / pace):
            time_s += draw.between(0.5, 20)
            path.append(Waypoint(time_s, x, y, height))
    return path, scenery_until_s
