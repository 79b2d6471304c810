"""Things that move and are not visitors. Each effect follows `amount`, a curve from 0 (still) to 1."""

import cv2
import numpy as np

from edgekde.synthetic.scene import Curve, Effect
from edgekde.synthetic.textures import Random, blurred, colours, glow, grain, patches, spread, tinted, waves
from edgekde.types import Image, Size


def foliage(
    random: Random, size: Size, crown: Image, sway: float, amount: Curve, shade: float = 0, colour: Image | None = None
) -> Effect:
    """Leaves wherever `crown` nears 1, which wind moves by about `sway` picture heights; with `shade`, their shadow.

    Without a `colour` they take a random one, and may have a patch of sky behind them.
    """
    unit = size.height / 120
    gaps = grain(random, size, unit * spread(random, 1.2, 7), 3) + 4 * crown - random.uniform(3, 4.8)
    cover = (gaps * spread(random, 0.8, 4)).clip(0, 1) * (crown > 0)
    green = np.array([random.uniform(0.4, 0.9), 1, random.uniform(0.6, 1.6)]) * spread(random, 20, 170)
    green = green if colour is None else colour
    leaves = tinted(np.exp(random.uniform(0.15, 0.55) * grain(random, size, unit * spread(random, 1, 3), 3)), green)
    layer = np.dstack([leaves * tinted(cover), cover]).astype(np.float32)
    sky = tinted((3 * crown).clip(0, 1)) * float(random.random() < 0.45 and colour is None)
    sky_colour = sky * colours(random, 1, 0.05, 190, 255)[0]
    grid: Image = np.dstack(np.meshgrid(np.arange(size.width), np.arange(size.height))).astype(np.float32)
    # Whole boughs swing far and slowly, twigs a little and fast.
    modes = [
        (
            np.dstack([waves(random, size, scale * size.height) * weight for weight in (reach, reach / 2)]),
            random.uniform(0.6, 1.6) * hertz * 2 * np.pi,
            random.uniform(0, 2 * np.pi),
        )
        for scale, reach, hertz in ((1, 0.8, 0.25), (0.6, 0.7, 0.5), (0.2, 0.5, 0.9), (0.05, 0.2, 2.3))
    ]

    def effect(image: Image, time_s: float) -> Image:
        gust = 1 + 0.8 * np.sin(modes[0][1] * time_s / 3.7 + modes[1][2]) ** 3
        moved, wind = grid, amount(time_s) * gust * sway * size.height
        for shape, rate, phase in modes:
            moved = cv2.scaleAdd(shape, float(wind * np.sin(rate * time_s + phase + np.sin(rate * time_s / 3))), moved)
        bent = cv2.remap(layer, moved, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        if shade:
            return image * tinted(1 - shade * blurred(np.ascontiguousarray(bent[..., 3]), 0.7 * unit))
        return np.asarray((image * (1 - sky) + sky_colour) * tinted(1 - bent[..., 3]) + bent[..., :3])

    return effect


def water(random: Random, size: Size, share: float, ripple: float, amount: Curve) -> Effect:
    """Ripples and glints over `share` of the picture; with a small share, a fountain or a flickering screen."""
    pool = patches(random, size, spread(random, 0.3, 1.5) * share**0.5, share, 0.2)
    scale, stretch = size.height * spread(random, 0.008, 0.04), spread(random, 1, 5)
    swells = [pool * waves(random, size, scale * stretch * (1 + n % 2), scale * (1 + n % 2)) for n in range(6)]
    rates = 2 * np.pi * spread(random, 0.3, 2) * random.uniform(0.5, 1.5, 6)
    glint = 150.0 * (random.random() < 0.33)

    def effect(image: Image, time_s: float) -> Image:
        height = np.tensordot(np.sin(rates * time_s + rates**2).astype(np.float32), swells, 1) * (amount(time_s) / 1.7)
        return np.asarray(image * tinted(np.exp(ripple * height)) + tinted((height - 1.6).clip(0, 1) * glint))

    return effect


def rain(random: Random, size: Size, drops: int, amount: Curve) -> Effect:
    """Bright streaks, or flakes when they are short, new in each frame."""
    slant, length = random.normal(0, 0.25), spread(random, 0.015, 0.25) * size.height
    brightest, blur = random.uniform(50, 255), random.uniform(0.2, 0.8) * size.height / 120
    widest = random.choice([1, 1, 2, 3]) * size.height / 120

    def effect(image: Image, time_s: float) -> Image:
        streaks = np.zeros((size.height, size.width), np.uint8)
        for x, y, scale, shine in random.random((round(drops * amount(time_s)), 4)).tolist():
            start, fall = (int(x * size.width), int(y * size.height * 1.1 - length)), length * (0.4 + scale)
            end = int(start[0] + slant * fall), int(start[1] + fall)
            width = max(1, round(widest * scale))
            cv2.line(streaks, start, end, brightest * (0.2 + 0.8 * shine), width, cv2.LINE_AA)
        return image + tinted(blurred(streaks.astype(np.float32), blur))

    return effect


def insect(random: Random, size: Size, start_s: float, stay_s: float) -> Effect:
    """An out-of-focus glare that darts about close to the lens."""
    radius, shine = spread(random, 0.015, 0.09), random.uniform(80, 350)

    def effect(image: Image, time_s: float) -> Image:
        if not 0 <= time_s - start_s < stay_s:
            return image
        x, y = random.random(2).tolist()
        return image + shine * tinted(glow(size, x, y, radius * random.uniform(1, 2), radius))

    return effect
