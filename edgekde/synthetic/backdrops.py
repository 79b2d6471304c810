"""Empty scenes: a few large surfaces, with smaller things piled on part of them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgekde.synthetic.textures import Random, blurred, colours, grain, patches, pixel_grid, spread, tinted, waves
from edgekde.types import Image, Size

SURFACES, LARGE_SURFACES = 256, 6


@dataclass(frozen=True)
class Backdrop:
    """`surfaces` numbers the flat pieces of `image`, so that light can treat each in its own way."""

    image: Image
    surfaces: Image

    @property
    def size(self) -> Size:
        return Size(self.image.shape[1], self.image.shape[0])

    def per_surface(self, values: Image) -> Image:
        return cv2.GaussianBlur(values.astype(np.float32)[self.surfaces], (3, 3), 0.6)


def backdrop(random: Random, size: Size) -> Backdrop:
    large = Size(2 * size.width, 2 * size.height)
    surfaces = _surfaces(random, large)
    saturation = spread(random, 0.05, 0.4)
    palette = colours(random, SURFACES, saturation)
    palette[:LARGE_SURFACES] = colours(random, LARGE_SURFACES, saturation * 0.7, 50, 220)
    palette += random.uniform(0, 0.5) * (palette[random.integers(LARGE_SURFACES, size=SURFACES)] - palette)
    palette *= colours(random, 1, 0.08, 100, 100) / 100
    shade = 0.12 * waves(random, large, large.height * random.uniform(0.2, 0.8))
    for finest in (1.5, 3, 8):
        roughness = random.exponential(size=SURFACES) ** 1.5 * spread(random, 0.003, 0.05)
        shade += roughness.clip(0, 0.35).astype(np.float32)[surfaces] * grain(random, large, finest * size.height / 120)
    if random.random() < 0.4:
        cast = patches(random, large, spread(random, 0.05, 0.5), random.uniform(0.05, 0.4), spread(random, 0.1, 1))
        shade -= random.uniform(0.2, 0.8) * cast
    image = cv2.resize(palette[surfaces] * tinted(np.exp(shade)), size, interpolation=cv2.INTER_AREA)
    return Backdrop(image, np.ascontiguousarray(surfaces[::2, ::2]))


def littered(random: Random, plain: Backdrop) -> Backdrop:
    """With fine texture over part of it: fallen leaves, twigs or grass, and paving or railings."""
    size = plain.size
    shade = np.full((size.height, size.width), 128, np.uint8)
    length, slenderness = size.height * spread(random, 0.008, 0.08), spread(random, 0.05, 0.7)
    lean, count = spread(random, 10, 180), int(min(2500, spread(random, 0.2, 3) * size.height**2 / length**2))
    for x, y, scale, tone, tilt in random.random((count, 5)).tolist():
        long = length * (0.3 + scale) * (0.5 + y)
        leaf = (x * size.width, y * size.height), (long, max(1, long * slenderness)), 90 + lean * (tilt - 0.5)
        cv2.ellipse(shade, leaf, 255 * tone, -1)
    where = patches(random, size, 0.7, random.uniform(0.2, 0.99), 0.7)
    texture = (shade / np.float32(128) - 1) * where * spread(random, 0.15, 1)
    texture += spread(random, 0.01, 0.15) * grain(random, size, max(1, size.height / 200), 3) * where
    x, y = np.moveaxis(pixel_grid(size), 2, 0)
    for _ in range(random.integers(4)):
        angle, pitch = math.radians(_tilt(random)), size.height * spread(random, 0.012, 0.1)
        lines = (x * math.cos(angle) + y * math.sin(angle)) / pitch % 1 < random.uniform(0.1, 0.5)
        texture += np.float32(random.normal(0, 0.35)) * (lines & (plain.surfaces == random.integers(LARGE_SURFACES)))
    return Backdrop(plain.image * tinted(np.exp(blurred(texture, 0.5))), plain.surfaces)


def _surfaces(random: Random, size: Size) -> Image:
    surfaces = np.zeros((size.height, size.width), np.uint8)
    for number in range(1, random.integers(1, LARGE_SURFACES + 1)):
        _slab(surfaces, number, random.uniform(0, size), random.uniform(0.3, 2, 2) * size.height, _tilt(random))
    clear = patches(random, size, 0.8, random.uniform(0, 0.85), 0.1)
    perspective = random.uniform(0, 180, 2)
    for number in range(LARGE_SURFACES, int(spread(random, 15, SURFACES))):
        x, y = random.uniform(0, size).tolist()
        if clear[int(y), int(x)] > 0.5 and random.random() < 0.95:
            continue
        length = size.height * spread(random, 0.02, 0.7 if number < 60 else 0.25)
        tilt = float(random.choice(perspective)) if random.random() < 0.3 else _tilt(random)
        if random.random() < 0.2:
            cv2.ellipse(surfaces, ((x, y), (length / 2, length * spread(random, 0.1, 0.5)), tilt), number, -1)
            continue
        sides = np.array([length, max(1, length * spread(random, 0.02, 1))])
        step = random.normal(size=2) * length * 0.4
        for repeat in range(random.choice([1, 1, 1, 1, 3, 6])):
            _slab(surfaces, number, np.array([x, y]) + repeat * step, sides, tilt)
    return surfaces


def _tilt(random: Random) -> float:
    return float(random.choice([0, 90]) + random.normal(0, random.choice([2, 25])))


def _slab(surfaces: Image, number: int, centre: Image, sides: Image, tilt: float) -> None:
    corners = cv2.boxPoints((centre.tolist(), sides.tolist(), tilt))
    cv2.fillConvexPoly(surfaces, corners.round().astype(np.int32), number)
