"""Things that move and are not visitors. Each effect follows `amount`, a curve from 0 (still) to 1."""

import cv2
import numpy as np

from edgekde.synthetic.scene import Curve, Effect
from edgekde.synthetic.textures import (
    Random,
    blurred,
    colours,
    grain,
    patches,
    pixel_grid,
    spread,
    tinted,
    wander,
    waves,
)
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
    grid, behind_sky = pixel_grid(size), 1 - sky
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
        image *= behind_sky
        image += sky_colour
        image *= tinted(1 - bent[..., 3])
        return cv2.add(image, cv2.cvtColor(bent, cv2.COLOR_BGRA2BGR))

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


def blinds(random: Random, size: Size, sway: float, amount: Curve) -> Effect:
    """Upright slats that swing and turn in a draught, and so open gaps on what is behind them."""
    pitch, count = size.height * spread(random, 0.03, 0.12), int(spread(random, 4, 24))
    left, top = random.uniform(-0.2, 0.6) * size.width, random.uniform(-0.1, 0.25) * size.height
    bottom, colour = random.uniform(0.6, 1.1) * size.height, colours(random, 1, 0.1, 60, 240)[0]
    tones = np.exp(random.normal(0, spread(random, 0.02, 0.15), count))
    # Neighbours move together, and each also a little by itself.
    swings, turns = ([wander(random, spread(random, 0.1, 0.7)) for _ in range(count)] for _ in range(2))
    coupling = np.exp(-((np.subtract.outer(*[np.arange(count)] * 2) / spread(random, 0.7, 5)) ** 2))
    coupling /= np.linalg.norm(coupling, axis=1, keepdims=True)
    turning, shading = spread(random, 0.1, 0.8), random.uniform(0.05, 0.4)

    def effect(image: Image, time_s: float) -> Image:
        swing, turn = (amount(time_s) * coupling @ [signal(time_s) for signal in each] for each in (swings, turns))
        for index, (shift, angle) in enumerate(zip(sway * size.height * swing, turning * turn, strict=True)):
            x, half = left + index * pitch, 0.6 * pitch * abs(np.cos(0.3 + angle))
            corners = [(x - half, top), (x + half, top), (x + shift + half, bottom), (x + shift - half, bottom)]
            shade = colour * tones[index] * np.exp(shading * np.sin(angle))
            cv2.fillConvexPoly(image, np.array(corners, np.int32), shade.tolist())
        return image

    return effect


def curtain(random: Random, size: Size, sway: float, amount: Curve) -> Effect:
    """Slats or folds that hang from a rail, and swing by about `sway` picture heights at their lower end.

    As they turn, they catch more or less of the light.
    """
    part = Size(*np.maximum(random.uniform(0.15, 0.8, 2) * size, 4).astype(int).tolist())
    left, top = (int(random.uniform(0, room)) for room in np.subtract(size, part))
    pitch = size.height * spread(random, 0.015, 0.14)
    saw = np.arange(part.width, dtype=np.float32) / pitch % 1
    folds = waves(random, part, pitch / 2, 3 * size.height) if random.random() < 0.5 else 3 * saw**2 - 1
    shade = spread(random, 0.03, 0.4) * folds + 0.1 * waves(random, part, size.height / 3)
    cover = np.zeros(shade.shape, np.float32)
    cover[:, part.width // 10 : -part.width // 10] = 1
    cover *= saw > random.choice([-1, -1, random.uniform(0.05, 0.4)])
    layer = np.dstack([tinted(np.exp(shade) * cover, colours(random, 1, 0.1, 60, 240)[0]), cover])
    hang = np.linspace(random.uniform(0, 0.5), 1, part.height, dtype=np.float32)[:, None]
    modes = [
        (hang * waves(random, part, width, 2 * size.height), wander(random, spread(random, 0.12, 0.9)))
        for width in (size.height, 3 * pitch, pitch)
    ]
    grid, turning = pixel_grid(part), spread(random, 0.02, 0.25)

    def effect(image: Image, time_s: float) -> Image:
        swing = sum(shape * (0.6 * amount(time_s) * signal(time_s)) for shape, signal in modes)
        bent = cv2.remap(layer, grid[..., 0] + sway * size.height * swing, grid[..., 1], cv2.INTER_LINEAR)
        behind = image[top : top + part.height, left : left + part.width]
        behind *= tinted(1 - bent[..., 3])
        behind += cv2.cvtColor(bent, cv2.COLOR_BGRA2BGR) * tinted(np.asarray(np.exp(turning * swing)))
        return image

    return effect
