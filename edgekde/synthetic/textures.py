"""Random colours and fields. Images here are float32 BGR, from 0 to 255."""

from collections.abc import Callable

import cv2
import numpy as np

from edgekde.types import Image, Size

Random = np.random.Generator


def spread(random: Random, low: float, high: float) -> float:
    """Uniform in the logarithm: as many values from 1 to 10 as from 10 to 100."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def colours(random: Random, count: int, saturation: float, darkest: float = 15, lightest: float = 235) -> Image:
    """[count, 3]. As in real scenes, most are dull, and vary more from blue to yellow than from green to magenta."""
    value = random.uniform(darkest**0.7, lightest**0.7, (count, 1)) ** (1 / 0.7)
    hue = random.normal(size=(count, 2)) @ [[-1, 0.15, 0.8], [0.25, -0.45, 0.45]]
    strength = saturation * random.exponential(size=(count, 1)).clip(0, 3)
    return np.asarray(value * np.exp(hue * strength), np.float32).clip(0, 255)


def waves(random: Random, size: Size, across: float, down: float | None = None) -> Image:
    """Smooth noise of about unit deviation, with features of the given size in pixels."""
    shape = int(size.height / (down or across)) + 3, int(size.width / across) + 3
    return cv2.resize(random.standard_normal(shape, np.float32), size, interpolation=cv2.INTER_CUBIC)


def grain(random: Random, size: Size, finest: float, octaves: int = 4) -> Image:
    """Noise with detail at several scales, of about unit deviation."""
    stretch, falloff = spread(random, 0.5, 2), random.uniform(0.5, 1.2)
    layers = [falloff**n * waves(random, size, finest * 2.3**n * stretch, finest * 2.3**n) for n in range(octaves)]
    total = np.sum(layers, axis=0)
    return np.asarray(total / (total.std() + 1e-6), np.float32)


def patches(random: Random, size: Size, scale: float, share: float, softness: float) -> Image:
    """From 0 to 1: irregular patches of `scale` picture heights, which cover `share` of the picture."""
    field = waves(random, size, scale * size.height) + 0.25 * waves(random, size, scale * size.height / 5)
    return np.asarray(((field - np.quantile(field, 1 - share)) / softness + 0.5).clip(0, 1), np.float32)


def glow(size: Size, x: float, y: float, across: float, down: float, hardness: float = 1) -> Image:
    """An elliptical pool that peaks at 1. Its centre is in fractions of the picture, its radii in picture heights."""
    u = ((np.arange(size.width) - x * size.width) / (across * size.height)).astype(np.float32)
    v = ((np.arange(size.height) - y * size.height) / (down * size.height)).astype(np.float32)
    return np.asarray(np.exp(-np.minimum((u**2 + v[:, None] ** 2) ** hardness, 30)), np.float32)


def tinted(field: Image, tint: Image | tuple[float, float, float] = (1, 1, 1)) -> Image:
    """A one-channel field as three, each scaled by its part of `tint`."""
    if isinstance(tint, tuple) and tint == (1, 1, 1):
        return cv2.merge([field] * 3)
    return cv2.merge([field * np.float32(part) for part in tint])


def wander(random: Random, hertz: float) -> Callable[[float], float]:
    """A smooth random signal in time, of about unit deviation."""
    rates, phases = 2 * np.pi * hertz * np.exp(random.normal(0, 0.5, 5)), random.uniform(0, 2 * np.pi, 5)
    return lambda time_s: float(np.sin(rates * time_s + phases).sum() / 1.6)


def pixel_grid(size: Size) -> Image:
    """Each pixel's own x and y, to be displaced and given to `cv2.remap`."""
    return np.dstack(np.meshgrid(np.arange(size.width), np.arange(size.height))).astype(np.float32)


def blurred(image: Image, sigma: float) -> Image:
    if sigma > 4:  # two box filters look the same, and cost no more for being wide
        side = 2 * round(1.2 * sigma) + 1
        return cv2.blur(cv2.blur(image, (side, side)), (side, side))
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma > 0.3 else image
