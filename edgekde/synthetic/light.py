"""Changes of light. Each effect follows `amount`, a curve from 0 (absent) to 1."""

import cv2
import numpy as np

from edgekde.synthetic.backdrops import SURFACES, Backdrop
from edgekde.synthetic.scene import Curve, Effect
from edgekde.synthetic.textures import Random, colours, glow, patches, spread, tinted, waves
from edgekde.types import Image, Size


def relit(gain: Image, amount: Curve) -> Effect:
    change = gain - 1

    def effect(image: Image, time_s: float) -> Image:
        return image * (1 + amount(time_s) * change) if amount(time_s) else image

    return effect


def exposure(gain: float, amount: Curve, offset: float = 0) -> Effect:
    return lambda image, time_s: image * (1 + (gain - 1) * amount(time_s)) + offset * amount(time_s)


def lamp_off(random: Random, backdrop: Backdrop, left: float, amount: Curve) -> Effect:
    """About `left` of the light remains, from another direction and of another colour."""
    size = backdrop.size
    slope = random.uniform(0, 0.45) * waves(random, size, size.height * random.uniform(0.4, 1.2))
    facets = backdrop.per_surface(random.normal(0, spread(random, 0.01, 0.2), SURFACES))
    cast = patches(random, size, spread(random, 0.15, 0.6), 0.2, spread(random, 0.2, 2)) * random.normal(0, 0.2)
    return relit(tinted(left * np.exp(slope + facets + cast), _tint(random, 0.15)), amount)


def spotlight(random: Random, size: Size, strength: float, amount: Curve) -> Effect:
    """A lamp that lights one part of the scene."""
    x, y, radius = random.random(), random.random(), spread(random, 0.12, 0.8)
    pool = glow(size, x, y, radius * spread(random, 0.7, 2), radius, spread(random, 0.6, 3))
    return relit(1 + tinted(pool, strength * _tint(random, 0.15)), amount)


def white_balance(random: Random, amount: Curve) -> Effect:
    return relit(_tint(random, 0.1), amount)


def sunshine(random: Random, backdrop: Backdrop, strength: float, amount: Curve) -> Effect:
    """The sun comes out: some surfaces catch it, and sharp shadows appear."""
    facing = backdrop.per_surface(1 - random.random(SURFACES) ** 2 * random.uniform(0.2, 1.1))
    shade = patches(random, backdrop.size, spread(random, 0.06, 0.5), random.uniform(0, 0.3), spread(random, 0.1, 1))
    warm = np.array([random.uniform(0.5, 1), random.uniform(0.9, 1), 1])
    return relit((1 + tinted(strength * facing * (1 - shade), warm)) / (1 + strength * random.uniform(0, 0.6)), amount)


def clouds(random: Random, size: Size, depth: float, crossing_s: float, amount: Curve) -> Effect:
    """Soft shade that takes `crossing_s` to drift across the picture."""
    sky = Size(4 * size.width, size.height)
    shade = patches(random, sky, spread(random, 0.4, 1.6), 0.45, spread(random, 0.7, 3))
    gain = tinted(np.hstack([shade, shade[:, ::-1], shade]), -depth * np.array([random.uniform(0.75, 1), 0.95, 1]))
    speed = random.choice([-1, 1]) * size.width / crossing_s

    def effect(image: Image, time_s: float) -> Image:
        x = round(time_s * speed) % (2 * sky.width)
        return image * (1 + amount(time_s) * gain[:, x : x + size.width])

    return effect


def beam(random: Random, size: Size, strength: float, start_s: float, crossing_s: float) -> Effect:
    """A pool of light, from headlights or a torch, that sweeps across once."""
    across, hardness = spread(random, 0.1, 0.6), random.uniform(0.8, 2)
    down, tint = across * spread(random, 0.4, 1.3), strength * _tint(random, 0.1)
    ends = np.array([-1.6 * across, 1 + 1.6 * across])[:: random.choice([-1, 1])]
    heights, haze = random.uniform(0.2, 0.95, 2), 8.0 * (random.random() < 0.33)

    def effect(image: Image, time_s: float) -> Image:
        progress = (time_s - start_s) / crossing_s
        if not 0 < progress < 1:
            return image
        x, y = (float(np.interp(progress, (0, 1), values)) for values in (ends, heights))
        return image + (image + haze) * tinted(glow(size, x, y, across, down, hardness), tint)

    return effect


def infrared(random: Random, backdrop: Backdrop, amount: Curve) -> Effect:
    """Grey, lit from the camera, with materials that reflect unlike they do by day."""
    mix = np.tile(random.dirichlet([1, 1.5, 2]), (3, 1))
    radius, floor = random.uniform(0.4, 1.1), random.uniform(0.15, 0.7)
    x, y = random.uniform(0.35, 0.65, 2).tolist()
    lit = floor + random.uniform(0.3, 1) * glow(backdrop.size, x, y, radius * 1.2, radius)
    gain = tinted(lit * np.exp(backdrop.per_surface(random.normal(0, spread(random, 0.01, 0.25), SURFACES))))

    def effect(image: Image, time_s: float) -> Image:
        return cv2.transform(image, mix) * gain if amount(time_s) > 0.5 else image

    return effect


def _tint(random: Random, saturation: float) -> Image:
    return colours(random, 1, saturation, 1, 1).reshape(3)
