"""What the camera and its stream add to a picture."""

from collections.abc import Callable
from datetime import datetime, timedelta

import cv2
import numpy as np

from edgekde.synthetic.scene import Curve, Effect, to_bytes
from edgekde.synthetic.textures import Random, blurred, spread, tinted
from edgekde.types import Image, Size


def noise(random: Random, size: Size, sigma: Curve) -> Effect:
    shape = size.height + 64, size.width + 64
    bank = tinted(random.standard_normal(shape, np.float32))
    bank += random.uniform(0, 2) * blurred(random.standard_normal((*shape, 3), np.float32), random.uniform(0.6, 2))
    bank = blurred(bank, random.uniform(0, 0.7))
    bank /= bank.std()

    def effect(image: Image, time_s: float) -> Image:
        y, x = random.integers(64, size=2)
        return image + sigma(time_s) * bank[y : y + size.height, x : x + size.width]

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
        ink = np.zeros((2 * size.height, 2 * size.width), np.uint8)
        text = f"{start + timedelta(seconds=time_s):%d/%m/%Y %H:%M:%S}"
        cv2.putText(ink, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, max(1, round(2.5 * scale)), cv2.LINE_AA)
        cover = tinted(cv2.resize(ink, size, interpolation=cv2.INTER_AREA) / np.float32(255))
        return np.asarray(image + cover * (float(shade) - image))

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


def skipped_blocks(size: Size, tolerance: float, keyframe_s: float) -> Effect:
    """As a video codec does, repeats blocks that have hardly changed, until the next keyframe."""
    shown: dict[int, Image] = {}

    def effect(image: Image, time_s: float) -> Image:
        group = int(time_s / keyframe_s)
        if group not in shown:
            shown.clear()
            shown[group] = image.copy()
        error = cv2.cvtColor(cv2.absdiff(image, shown[group]), cv2.COLOR_BGR2GRAY)
        blocks = cv2.resize(error, (size.width // 4, size.height // 4), interpolation=cv2.INTER_AREA)
        fresh = cv2.resize((blocks > tolerance).view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
        return cv2.copyTo(image, fresh, shown[group]).copy()

    return effect


def lost_packets(start_s: float, end_s: float, intact: float, smear: bool) -> Effect:
    """Below the top `intact` of the picture, the last good row repeats, or all is grey."""

    def effect(image: Image, time_s: float) -> Image:
        if start_s <= time_s < end_s:
            row = int(intact * len(image))
            image[row:] = image[row] if smear else 128
        return image

    return effect
