"""A picture in terms in which a change of light is an offset: log brightness, colour over brightness, and edges."""

import math

import cv2
import numpy as np

from edgekde.detection.scaling import halved, shrink
from edgekde.types import Image, Picture, Size

# The planes of an appearance. One addition sums the last two onto the two before them, giving colour and edges.
BRIGHTNESS, BLUE, ACROSS, RED, DOWN = range(5)
LIT_PLANES = [BRIGHTNESS, BLUE, RED]  # those that a change of light shifts
NEUTRAL = 128  # no colour, or no edge

_LOG_SCALE = 90  # white comes to 255, and one step is 1.1%
_BLACK = 16  # added before the logarithm, so that noise in the dark is not magnified without bound
_COLOUR_SCALE = 150  # a step of colour is then about as noisy as a step of brightness
# Each table is kept for video whose luma has the full range, and for video in which it runs from 16 to 235.
_GREYS = {True: np.arange(256.0), False: ((np.arange(256) - 16) * 255 / 219).clip(0, 255)}
_LOG = {full: np.rint(_LOG_SCALE * np.log1p(grey / _BLACK)).astype(np.uint8) for full, grey in _GREYS.items()}
_SIGNED = np.arange(256, dtype=np.float32) - NEUTRAL
_LUMA_OFFSET = {True: _BLACK, False: _BLACK * 219 / 255 - 16}
_COLOUR_GAIN = {
    full: (_COLOUR_SCALE * (1 if full else 255 / 224) / (_BLACK * np.exp(np.arange(256) / _LOG_SCALE) + _BLACK)).astype(
        np.float32
    )
    for full in (True, False)
}


def picture_from_image(image: Image, detail: Size) -> Picture:
    """A BGR or grey image as a picture with luma of the given size, and chroma for each cell."""
    if image.ndim == 2:
        return Picture(shrink(image, detail))
    if image.shape[1] > 2.5 * detail.width:
        image = shrink(image, detail)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    cells = cv2.resize(image, (detail.width // 4, detail.height // 4))
    _, red, blue = cv2.split(cv2.cvtColor(cells, cv2.COLOR_BGR2YCrCb))
    return Picture(grey if grey.shape[::-1] == detail else shrink(grey, detail), (blue, red))


def shrink_picture(picture: Picture, detail: Size) -> Picture:
    cells = Size(detail.width // 4, detail.height // 4)
    chroma = picture.chroma and (shrink(picture.chroma[0], cells), shrink(picture.chroma[1], cells))
    return Picture(shrink(picture.luma, detail), chroma, picture.full_range)


def log_brightness(picture: Picture) -> Image:
    """For each working pixel of a picture of the detail size."""
    return cv2.LUT(halved(picture.luma), _LOG[picture.full_range])


def appearance(picture: Picture) -> Image:
    """uint8 [5, rows, columns] for the cells of a picture of the detail size."""
    pixels = log_brightness(picture)
    planes = np.full((5, len(pixels) // 2, pixels.shape[1] // 2), NEUTRAL, np.uint8)
    brightness = halved(pixels, planes[BRIGHTNESS])
    if picture.chroma:
        gain = cv2.LUT(brightness, _COLOUR_GAIN[picture.full_range])
        for plane, chroma in zip((planes[BLUE], planes[RED]), picture.chroma, strict=True):
            colour = cv2.multiply(cv2.LUT(chroma, _SIGNED), gain)
            cv2.addWeighted(colour, 1, colour, 0, NEUTRAL, plane, cv2.CV_8U)
    cv2.addWeighted(brightness[:, 1:], 1, brightness[:, :-1], -1, NEUTRAL, planes[ACROSS, :, :-1])
    cv2.addWeighted(brightness[1:], 1, brightness[:-1], -1, NEUTRAL, planes[DOWN, :-1])
    return planes


def differences(one: Image, other: Image, out: Image) -> None:
    """Fills three planes with how far two appearances differ in brightness, in colour and in edges."""
    rows, columns = one.shape[1:]
    sizes = cv2.absdiff(one.reshape(-1, columns), other.reshape(-1, columns))
    out[0] = sizes[:rows]
    cv2.add(sizes[rows : 3 * rows], sizes[3 * rows :], out[1:].reshape(-1, columns))


def relit(luma: Image, light_step: float, full_range: bool) -> Image:
    """Luma as it would be with its log brightness higher by `light_step`."""
    if not light_step:
        return luma
    gain = math.exp(light_step / _LOG_SCALE)
    return cv2.addWeighted(luma, gain, luma, 0, (gain - 1) * _LUMA_OFFSET[full_range])
