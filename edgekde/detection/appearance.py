"""A picture in terms in which light is an offset: log brightness, colour over brightness, and their edges."""

from typing import NamedTuple

import cv2
import numpy as np

from edgekde.detection.scaling import shrink
from edgekde.types import Image, Picture, Size

# The planes of a cell, which is two working pixels square.
BRIGHTNESS, COLOUR, EDGES = 0, slice(1, 3), slice(3, 5)
LIGHT = slice(0, 3)

_BLACK = 16  # added before the logarithm, so that noise in the dark is not magnified without bound
_GREYS = {True: np.arange(256.0), False: ((np.arange(256) - 16) * 255 / 219).clip(0, 255)}
_LOG = {full: (90 * np.log1p(grey / _BLACK)).astype(np.float32) for full, grey in _GREYS.items()}
_COLOUR_GAIN = {
    full: ((150 if full else 150 * 255 / 224) / (grey + 2 * _BLACK)).astype(np.float32) for full, grey in _GREYS.items()
}


class Appearance(NamedTuple):
    """`fine` is log brightness at the working size, `cells` the five planes, and `grey` each cell's plain luma."""

    fine: Image
    cells: Image
    grey: Image


def picture_from_image(image: Image, size: Size) -> Picture:
    """A BGR or grey image as a picture of the given even size, with chroma for each cell."""
    small = shrink(image, size)
    if small.ndim == 2:
        return Picture(small)
    _, red, blue = cv2.split(cv2.cvtColor(_halved(small), cv2.COLOR_BGR2YCrCb))
    return Picture(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), (blue, red))


def shrink_picture(picture: Picture, size: Size) -> Picture:
    cells = Size(size.width // 2, size.height // 2)
    chroma = picture.chroma and (shrink(picture.chroma[0], cells), shrink(picture.chroma[1], cells))
    return Picture(shrink(picture.luma, size), chroma, picture.full_range)


def appearance(picture: Picture) -> Appearance:
    fine, grey = cv2.LUT(picture.luma, _LOG[picture.full_range]), _halved(picture.luma)
    cells = np.zeros((5, *grey.shape), np.float32)
    _halved(fine, cells[BRIGHTNESS])
    if picture.chroma:
        colour = cells[COLOUR]
        colour[0], colour[1] = picture.chroma
        colour -= 128
        colour *= cv2.LUT(grey, _COLOUR_GAIN[picture.full_range])
    across, down = cells[EDGES]
    _halved(cv2.subtract(fine[:, 1:-1], fine[:, :-2]), across[:, :-1])
    _halved(fine[1:-1] - fine[:-2], down[:-1])
    return Appearance(fine, cells, grey)


def plain_grey(brightness: Image) -> Image:
    """From log brightness back to grey levels."""
    return cv2.convertScaleAbs(np.expm1(brightness / 90).clip(0), alpha=_BLACK)


def _halved(image: Image, out: Image | None = None) -> Image:
    return cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), out, interpolation=cv2.INTER_AREA)
