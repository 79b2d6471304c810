"""Weather and wildlife close to the lens. Each effect follows `amount`, a curve from 0 (absent or still) to 1."""

import cv2
import numpy as np

from edgekde.synthetic.scene import Curve, Effect
from edgekde.synthetic.textures import Random, blurred, glow, grain, pixel_grid, spread, tinted, wander
from edgekde.types import Image, Size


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
        lit: Image = image + shine * tinted(glow(size, x, y, radius * random.uniform(1, 2), radius))
        return lit

    return effect


def flakes(random: Random, size: Size, count: int, speed: float, amount: Curve) -> Effect:
    """Snow, dust or drizzle that drifts by at about `speed` picture heights a second.

    The nearer a flake is, the larger and faster it is.
    """
    nearness = random.random(count) ** 3
    heading = random.normal(np.pi / 2, random.choice([0.3, 2])) + random.normal(0, spread(random, 0.05, 0.6), count)
    velocity = (speed * size.height * (0.5 + 2 * nearness) * [np.cos(heading), np.sin(heading)]).T
    starts, phases = random.uniform(0, size, (count, 2)), random.uniform(0, 2 * np.pi, (count, 2))
    widths = np.maximum(1, size.height * (0.005 + spread(random, 0.008, 0.06) * nearness)).astype(int)
    shines = spread(random, 30, 255) * random.uniform(0.4, 1, count)
    shutter_s, blur = spread(random, 0.005, 0.1), random.uniform(0.4, 1.6) * size.height / 240
    field = 1.2 * np.array(size)

    def effect(image: Image, time_s: float) -> Image:
        laps, places = np.divmod(starts + velocity * time_s + size.height / 30 * np.sin(1.7 * time_s + phases), field)
        places = (places + 0.382 * field * laps[:, ::-1]) % field - field / 12  # each lap takes another path
        ends = np.rint([places, places + velocity * shutter_s]).astype(int).tolist()
        layer = np.zeros((size.height, size.width), np.uint8)
        for index in range(round(count * amount(time_s))):
            cv2.line(layer, ends[0][index], ends[1][index], shines[index], int(widths[index]), cv2.LINE_AA)
        return _brightened(image, layer, blur)

    return effect


def moth(random: Random, size: Size, amount: Curve) -> Effect:
    """An insect in the glare of the camera's lamp, drawn out into a streak as it flits about."""
    hertz, reach = spread(random, 0.3, 1.5), random.uniform(0.12, 0.35, 2) * size
    across, down, nearness = wander(random, hertz), wander(random, hertz), wander(random, 1)
    middle, width = random.uniform(0.2, 0.8, 2) * size, size.height * spread(random, 0.008, 0.06)
    shine, shutter_s, blur = spread(random, 50, 255), spread(random, 0.01, 0.1), width * spread(random, 0.1, 0.4)

    def effect(image: Image, time_s: float) -> Image:
        if amount(time_s) < 0.5:
            return image
        path = [middle + reach * (across(t), down(t)) for t in time_s + np.linspace(0, shutter_s, 4)]
        layer = np.zeros((size.height, size.width), np.uint8)
        thickness = max(1, round(width * np.exp(0.3 * nearness(time_s))))
        cv2.polylines(layer, [np.array(path, np.int32)], False, shine, thickness, cv2.LINE_AA)
        return _brightened(image, layer, blur)

    return effect


def cobweb(random: Random, size: Size, amount: Curve) -> Effect:
    """Glowing threads, far out of focus, that belly in the wind."""
    threads = [
        (random.uniform(0, size), random.uniform(0, np.pi), wander(random, spread(random, 0.3, 1.5)))
        for _ in range(random.choice([1, 1, 2, 3]))
    ]
    width, shine = size.height * spread(random, 0.006, 0.06), spread(random, 20, 160)
    belly, along = size.height * spread(random, 0.01, 0.1), np.linspace(-1, 1, 24)[:, None]

    def effect(image: Image, time_s: float) -> Image:
        layer = np.zeros((size.height, size.width), np.uint8)
        for middle, angle, wind in threads:
            ahead, aside = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            path = middle + size.height * along * ahead + belly * amount(time_s) * wind(time_s) * (1 - along**2) * aside
            cv2.polylines(layer, [np.array(16 * path, np.int32)], False, shine, round(width + 1), cv2.LINE_AA, 4)
        return _brightened(image, layer, width / 2.5)

    return effect


def mist(random: Random, size: Size, density: float, amount: Curve) -> Effect:
    """Two layers of fog or steam that drift at different speeds, and so keep changing shape."""
    coarse = Size(80, 60)  # mist has no finer detail
    wind = random.normal(size=2) * spread(random, 1, 14)
    layers = [
        (grain(random, Size(240, 180), spread(random, 1.5, 7), 3), wind * pace + random.normal(0, 1, 2))
        for pace in (1, 1.6)
    ]
    reach = glow(coarse, *random.random(2).tolist(), *[spread(random, 0.25, 3)] * 2)
    onset, shine = random.uniform(-1.5, 0.8), random.uniform(110, 280)

    def effect(image: Image, time_s: float) -> Image:
        moves = [(layer, np.column_stack([np.eye(2), velocity * time_s])) for layer, velocity in layers]
        near, far = (cv2.warpAffine(layer, move, coarse, borderMode=cv2.BORDER_REFLECT) for layer, move in moves)
        veil = density * amount(time_s) * reach * ((near + 0.6 * far - onset) / 3).clip(0, 1)
        veiled: Image = image + tinted(cv2.resize(veil, size, interpolation=cv2.INTER_CUBIC)) * (shine - image)
        return veiled

    return effect


def drops(random: Random, size: Size, count: int, duration_s: float) -> Effect:
    """Beads of water on the glass, each with a small upturned picture in it. Some land, and some run down."""
    places = random.uniform(0, size, (count, 2))
    radii = size.height * spread(random, 0.005, 0.04) * np.exp(random.normal(0, 0.4, count))
    lands_s = random.uniform(-2 * duration_s, duration_s, count)
    runs_s = np.maximum(lands_s, random.uniform(0, duration_s * max(1, count / 12), count))
    speeds, field_of_view = size.height * np.exp(random.uniform(-3, -0.3, count)), spread(random, 2, 12)
    grid, blur, glint = pixel_grid(size), spread(random, 0.3, 3) * size.height / 240, spread(random, 5, 150)

    def effect(image: Image, time_s: float) -> Image:
        wet, run_s = np.zeros((size.height, size.width), np.uint8), np.maximum(time_s - runs_s, 0)
        falls = speeds * (run_s + 0.25 * np.sin(4 * run_s))  # by fits and starts
        for (x, y), radius, fall in zip(*(each[lands_s <= time_s] for each in (places, radii, falls)), strict=True):
            head = round(x + radius * np.sin(fall / radius / 4)), round(y + fall)
            cv2.line(wet, (round(x), round(y + fall / 2)), head, 255, max(1, round(radius / 2)))
            cv2.circle(wet, head, round(radius + 0.5), 255, -1)
        dome = blurred(wet / np.float32(255), blur + float(np.median(radii)) / 3)
        slope = cv2.merge([cv2.Sobel(dome, -1, 1, 0), cv2.Sobel(dome, -1, 0, 1)]) * np.float32(np.median(radii) / 4)
        bent = cv2.scaleAdd(slope, field_of_view * float(np.median(radii)), grid)
        seen = cv2.remap(image, bent, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return np.asarray(seen + tinted(glint * np.maximum(slope[..., 1], 0) ** 2))

    return effect


def _brightened(image: Image, layer: Image, blur: float) -> Image:
    return cv2.add(image, tinted(blurred(layer, blur)), dtype=cv2.CV_32F)
