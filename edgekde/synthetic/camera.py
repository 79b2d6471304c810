"""What the camera and its stream add to a picture."""

from collections.abc import Callable
from datetime import datetime, timedelta

import cv2
import numpy as np

from edgekde.synthetic.scene import Curve, Effect, to_bytes
from edgekde.synthetic.textures import Random, blurred, spread, tinted, waves
from edgekde.types import Image, Size


def noise(random: Random, size: Size, sigma: Curve) -> Effect:
    shape = size.height + 64, size.width + 64
    bank = tinted(random.standard_normal(shape, np.float32))
    bank += random.uniform(0, 2) * blurred(random.standard_normal((*shape, 3), np.float32), random.uniform(0.6, 2))
    bank = blurred(bank, random.uniform(0, 0.7))
    bank /= bank.std()
    return _drawn_from(random, bank, size, sigma)


def _drawn_from(random: Random, bank: Image, size: Size, sigma: Curve) -> Effect:
    def effect(image: Image, time_s: float) -> Image:
        y, x = random.integers(64, size=2)
        return cv2.scaleAdd(bank[y : y + size.height, x : x + size.width], sigma(time_s), image)

    return effect


def shake(random: Random, pixels: float, amount: Curve) -> Callable[[float], tuple[float, float]]:
    rates, phases = 2 * np.pi * spread(random, 0.7, 12) * random.uniform(0.3, 2, (2, 4)), random.uniform(0, 7, (2, 4))
    reach = pixels * random.uniform(0.3, 0.8, 2)

    def shift(time_s: float) -> tuple[float, float]:
        x, y = amount(time_s) * reach * np.sin(rates * time_s + phases).sum(axis=1)
        return x, y

    return shift


def clock(random: Random, size: Size) -> Effect:
    """A date and time in a corner. It starts just before a new year, so that every digit changes."""
    start = datetime(2029, 12, 31, 23, 59, 59) - timedelta(seconds=random.uniform(0, 12))
    scale, shade = size.height / 120 * random.uniform(0.3, 0.7), random.choice([0, 255, 255, 255])
    corner = int(random.uniform(0, 0.5) * size.width), int(random.choice([0.16, 1.94]) * size.height)

    def effect(image: Image, time_s: float) -> Image:
        ink: Image = np.zeros((2 * size.height, 2 * size.width), np.uint8)
        text = f"{start + timedelta(seconds=time_s):%d/%m/%Y %H:%M:%S}"
        cv2.putText(ink, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, max(1, round(2.5 * scale)), cv2.LINE_AA)
        ink = cv2.resize(ink, size, interpolation=cv2.INTER_AREA)
        _, top, _, height = cv2.boundingRect(ink)
        if height:
            line = image[top : top + height]
            line += tinted(ink[top : top + height] / np.float32(255)) * (float(shade) - line)
        return image

    return effect


def auto_exposure(strength: float, settle_s: float) -> Effect:
    """Pulls the mean brightness back toward the first frame's, so that a dark visitor brightens the room."""
    state: dict[str, float] = {}

    def effect(image: Image, time_s: float) -> Image:
        level = np.log(max(1, sum(cv2.mean(image))))
        wanted = strength * (state.setdefault("level", level) - level)
        gain = state.get("gain", 0.0)
        gain += (wanted - gain) * min(1, (time_s - state.get("time_s", time_s)) / settle_s)
        state.update(gain=gain, time_s=time_s)
        return image * float(np.exp(gain))

    return effect


def jpeg(quality: int) -> Effect:
    def effect(image: Image, time_s: float) -> Image:
        data = cv2.imencode(".jpg", to_bytes(image), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR), np.float32)

    return effect


def coarse_noise(random: Random, size: Size, sigma: Curve, grain_pixels: float) -> Effect:
    """Grey noise in grains larger than a pixel, as high gain and smoothing leave it."""
    bank = tinted(waves(random, Size(size.width + 64, size.height + 64), grain_pixels))
    return _drawn_from(random, bank, size, sigma)


def noise_reduction(strength: float, tolerance: float) -> Effect:
    """Blends each picture with the last, where they differ by less than `tolerance`. Faint objects leave trails."""
    shown: list[Image] = []

    def effect(image: Image, time_s: float) -> Image:
        if shown:
            difference = cv2.blur(cv2.extractChannel(cv2.absdiff(image, shown[0]), 1), (5, 5))
            kept = strength * (2 - difference / tolerance).clip(0, 1)
            image = cv2.blendLinear(shown.pop(), image, kept, 1 - kept)
        shown.append(image.copy())
        return image

    return effect


def defocus(sigma: float, amount: Curve) -> Effect:
    """Out of focus by `sigma` picture heights. The picture also swells a little as the lens moves."""

    def effect(image: Image, time_s: float) -> Image:
        if not amount(time_s):
            return image
        rows, columns = image.shape[:2]
        zoom = cv2.getRotationMatrix2D((columns / 2, rows / 2), 0, 1 + 2 * sigma * amount(time_s))
        return blurred(cv2.warpAffine(image, zoom, (columns, rows)), sigma * rows * amount(time_s))

    return effect


def flicker(random: Random, depth: float, bands: float) -> Effect:
    """Mains flicker. A rolling shutter turns it into `bands` that creep over the picture."""
    hertz = spread(random, 0.1, 6) * random.choice([-1, 1])

    def effect(image: Image, time_s: float) -> Image:
        phase = np.linspace(0, bands, len(image), dtype=np.float32) + hertz * time_s
        return np.asarray(image * (1 + depth * np.sin(2 * np.pi * phase))[:, None, None])

    return effect


def lost_packets(start_s: float, end_s: float, intact: float, smear: bool) -> Effect:
    """Below the top `intact` of the picture, the last good row repeats, or all is grey."""

    def effect(image: Image, time_s: float) -> Image:
        if start_s <= time_s < end_s:
            row = int(intact * len(image))
            image[row:] = image[row] if smear else 128
        return image

    return effect
