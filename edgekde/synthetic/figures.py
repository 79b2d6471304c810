"""What visitors look like. A figure is a cycle of poses: float32 BGRA, premultiplied, with the feet at the bottom."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgekde.synthetic.textures import Random, colours, grain, spread, tinted, waves
from edgekde.types import Image, Size

_PARTS = 16
_POSES = 8
_SKIN = np.array([0.62, 0.74, 1.0], np.float32)

_Point = tuple[float, float]


class _Canvas:
    """Numbered parts, drawn in units of the figure's height: x from its middle, y from its top."""

    def __init__(self, size: Size) -> None:
        self.parts = np.zeros((size.height, size.width), np.uint8)
        self._unit, self._middle = size.height, size.width / 2

    def polygon(self, part: int, points: Sequence[_Point] | Image) -> None:
        cv2.fillPoly(self.parts, [self._pixels(points)], part)

    def limb(self, part: int, points: Sequence[_Point], width: float) -> None:
        cv2.polylines(self.parts, [self._pixels(points)], False, int(part), max(1, round(width * self._unit)))

    def oval(self, part: int, x: float, y: float, across: float, down: float, tilt: float = 0) -> None:
        centre, axes = self._pixels([(x, y)])[0].tolist(), (2 * across * self._unit, 2 * down * self._unit)
        cv2.ellipse(self.parts, (centre, axes, float(tilt)), part, -1)

    def _pixels(self, points: Sequence[_Point] | Image) -> Image:
        return np.asarray(np.rint(np.array(points) * self._unit + (self._middle, 0)), np.int32)


def person(random: Random, height: int, palette: Image | None = None, walking: bool = True) -> list[Image]:
    """One who is not `walking` moves only the arms."""
    size = _canvas_size(height, 0.7)
    palette = _palette(random) if palette is None else palette
    palette[1] = _SKIN * random.uniform(70, 220)
    palette[2] = _SKIN * spread(random, 12, 130)
    if random.random() < 0.3:
        palette[4] = palette[3] * random.uniform(0.7, 1.2)
    build, stride = random.uniform(0.07, 0.14), random.uniform(0.04, 0.22)
    hem, hips, lean = random.choice([0.52, 0.55, 0.6, 0.75]), random.uniform(0, 0.05), random.normal(0, 0.025)
    forearm, bag, badge, reach = (
        random.choice([1, 3, 3]),
        random.random() < 0.3,
        random.random() < 0.35,
        random.random(),
    )
    canvases = []
    for swing in np.sin(2 * np.pi * np.arange(_POSES) / _POSES) * stride:
        canvas = _Canvas(size)
        for side in (-1, 1):
            hip, step = side * hips, side * swing * walking
            canvas.limb(4, [(hip, 0.52), (hip + 0.6 * step + 0.02, 0.74), (hip + step, 0.94)], 0.045 + build / 3)
            canvas.oval(5, hip + step + 0.015, 0.975, 0.055, 0.025)
        canvas.polygon(3, [(lean - build, 0.21), (lean, 0.15), (lean + build, 0.21), (build, hem), (-build, hem)])
        if badge:
            canvas.oval(7, lean / 2, 0.32, build / 2, 0.07)
        for side in (-1, 1):
            shoulder = lean + side * build * 0.85
            elbow = (shoulder + side * 0.02 - side * swing / 3, 0.37)
            hand = (elbow[0] + 0.12, 0.3 + swing) if reach < 0.2 else (shoulder - side * swing * 0.8, 0.5)
            canvas.limb(3, [(shoulder, 0.22), elbow], 0.06)
            canvas.limb(int(forearm), [elbow, hand], 0.045)
            canvas.oval(1, hand[0], hand[1], 0.025, 0.03)
        if bag:
            canvas.oval(6, lean - build, 0.3 + reach / 4, 0.07, 0.11)
        canvas.oval(2, lean * 1.3, 0.07, 0.058, 0.068)
        canvas.oval(1, lean * 1.3 + 0.012, 0.105, 0.043, 0.06)
        canvases.append(canvas)
    return _painted(random, canvases, palette, spread(random, 0.03, 0.25))


def vehicle(random: Random, height: int) -> list[Image]:
    """Seen from anywhere between the front and the side, and from above."""
    length = spread(random, 0.5, 1.3)
    canvas, palette = _Canvas(_canvas_size(height, 2 * length + 0.3)), _palette(random)
    palette[2:4] = colours(random, 2, 0.1, 8, 70) * [[0.5], [1]]
    palette[4] = palette[1] * random.uniform(0.8, 1.4)
    waist, roof, shift = random.uniform(0.3, 0.5), length * random.uniform(0.45, 0.85), random.normal(0, 0.08) * length
    canvas.oval(2, 0, 0.82, length * 0.9, random.uniform(0.03, 0.1))
    outline = [(-roof, 0.03), (roof, 0.03), (length * 0.9, waist), (length, waist + 0.15), (length * 0.97, 0.84)]
    outline += [(-length * 0.97, 0.84), (-length, waist + 0.15), (-length * 0.9, waist)]
    canvas.polygon(1, np.array(outline) + random.normal(0, 0.025, (8, 2)))
    top = random.uniform(0.08, 0.25)
    canvas.polygon(4, [(-roof, 0.03), (roof, 0.03), (roof, top), (-roof, top)])
    glass = (roof + length * 0.8) / 2
    canvas.polygon(3, [(shift - roof * 0.9, top), (shift + roof * 0.9, top), (glass, waist + 0.04), (-glass, waist)])
    canvas.limb(1, [(shift * 4, top), (shift * 5, waist)], 0.04)
    canvas.limb(
        int(random.choice([1, 2, 5])), [(-length * 0.8, 0.74), (length * 0.8, 0.74)], random.uniform(0.03, 0.12)
    )
    for side in (-1, 1):
        canvas.oval(2, side * length * 0.65, 0.86, 0.08 + length / 14, 0.14)
        canvas.oval(6, side * length * 0.75, waist + 0.2, 0.1, 0.045)
    return _painted(random, [canvas], palette, spread(random, 0.02, 0.2))


def creature(random: Random, height: int) -> list[Image]:
    """A heap of ovals that wobbles: an animal, a parcel, a pram."""
    aspect = spread(random, 0.5, 2)
    count = random.integers(2, 9)
    ovals = random.uniform([-aspect / 4, 0.3, 0.06 * aspect, 0.08], [aspect / 4, 0.7, aspect / 4, 0.3], (count, 4))
    parts, sway = random.integers(1, random.integers(2, 7), count), random.normal(0, 0.02, (count, 4))
    canvases = []
    for swing in np.sin(2 * np.pi * np.arange(4) / 4):
        canvas = _Canvas(_canvas_size(height, aspect * 1.1))
        canvas.oval(1, 0, 0.6, aspect / 4, 0.4)
        for part, oval in zip(parts.tolist(), np.abs(ovals + swing * sway) * np.sign(ovals), strict=True):
            canvas.oval(part, *oval.tolist())
        canvases.append(canvas)
    return _painted(random, canvases, _palette(random), spread(random, 0.03, 0.35))


def animal(random: Random, height: int) -> list[Image]:
    """Four legs, a tail and a head that bobs, in a coat of one colour."""
    length, legs, facing = random.uniform(0.45, 0.9), random.uniform(0.1, 0.5), random.choice([-1, 1])
    body, head, tail = (1 - legs) / 2.3, random.uniform(0.15, 0.75), random.uniform(0.15, 0.8)
    palette = _palette(random)
    palette[2:4] = palette[1] * random.uniform(0.75, 1.25, (2, 1))
    canvases = []
    for swing in np.sin(2 * np.pi * np.arange(_POSES) / _POSES):
        canvas, back = _Canvas(_canvas_size(height, 2 * length + 0.9)), 1 - legs - body * 0.8
        for hip, side in ((-0.7, 1), (-0.55, -1), (0.55, 1), (0.7, -1)):
            canvas.limb(2, [(hip * length, back), (hip * length + side * swing * legs / 2, 0.97)], 0.09)
        canvas.limb(3, [(-facing * length * 0.8, back), (-facing * (length + 0.35), tail + 0.1 * swing)], 0.1)
        canvas.oval(1, 0, back, length, body)
        canvas.limb(1, [(facing * length * 0.7, back), (facing * (length + 0.1), head)], 0.22)
        canvas.oval(3, facing * (length + 0.15 + 0.04 * swing), head + 0.06 * swing, 0.2, 0.13, float(30 * facing))
        canvases.append(canvas)
    return _painted(random, canvases, palette, spread(random, 0.03, 0.25))


def panel(random: Random, height: int, aspect: float) -> list[Image]:
    """A door, a box or a pole: a rigid rectangle that may have ribs."""
    canvas, palette = _Canvas(_canvas_size(height, aspect + 0.1)), _palette(random)
    palette[2] = palette[1] * random.uniform(0.6, 1.2)
    canvas.limb(1, [(0, 0.01), (0, 0.99)], 0)
    canvas.polygon(1, [(-aspect / 2, 0.01), (aspect / 2, 0.01), (aspect / 2, 0.99), (-aspect / 2, 0.99)])
    for y in np.linspace(0, 1, random.choice([2, 2, 5, 9]))[1:-1]:
        canvas.limb(2, [(-aspect / 2, y), (aspect / 2, y)], 0.02)
    return _painted(random, [canvas], palette, spread(random, 0.01, 0.1))


def _canvas_size(height: int, aspect: float) -> Size:
    return Size(2 * max(2, round(height * aspect)), 2 * height)


def _palette(random: Random) -> Image:
    lightest = int(random.choice([70, 160, 255, 255]))
    return colours(random, _PARTS, spread(random, 0.05, 0.6), 6, lightest)


def _painted(random: Random, canvases: list[_Canvas], palette: Image, roughness: float) -> list[Image]:
    size = Size(*canvases[0].parts.shape[::-1])
    folds = roughness * grain(random, size, max(2, size.height * spread(random, 0.015, 0.08)), 3)
    shade = tinted(np.exp(folds + random.uniform(0.05, 0.25) * waves(random, size, size.height / 3)))
    palette[0] = 0
    poses = []
    for canvas in canvases:
        pose = np.dstack([palette[canvas.parts] * shade, canvas.parts > 0]).astype(np.float32)
        poses.append(cv2.resize(pose, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return poses
