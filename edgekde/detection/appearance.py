"""A picture in terms in which light is an offset: log brightness, colour over brightness, and their edges."""

from typing import NamedTuple

import cv2
import numpy as np

from edgekde.detection.scaling import halved, halved_planes, shrink
from edgekde.types import Image, Picture, Size

# The planes of a cell. Blocks have only those of light.
BRIGHTNESS, COLOUR, EDGES = 0, slice(1, 3), slice(3, 5)
LIGHT = slice(0, 3)

_BLACK = 16  # added before the logarithm, so that noise in the dark is not magnified without bound
_GREYS = {True: np.arange(256.0), False: ((np.arange(256) - 16) * 255 / 219).clip(0, 255)}
_LOG = {full: (90 * np.log1p(grey / _BLACK)).astype(np.float32) for full, grey in _GREYS.items()}
_COLOUR_GAIN = {
    full: ((150 if full else 150 * 255 / 224) / (grey + 2 * _BLACK)).astype(np.float32) for full, grey in _GREYS.items()
}


class Appearance(NamedTuple):
    """`fine` is log brightness at the working size, `cells` the five planes, and `blocks` those of light."""

    fine: Image
    cells: Image
    blocks: Image


def picture_from_image(image: Image, size: Size) -> Picture:
    """A BGR or grey image as a picture of the given even size, with chroma for each cell."""
    if image.ndim == 2:
        return Picture(shrink(image, size))
    # Exact halving is several times faster than any other scaling, so it goes first wherever it nearly fits.
    rows, columns = image.shape[:2]
    fits = rows % 2 == columns % 2 == 0 and 1.9 * size.width <= columns <= 2.5 * size.width
    small = halved(image) if fits else shrink(image, size)
    cells = cv2.resize(small, (size.width // 2, size.height // 2))
    _, red, blue = cv2.split(cv2.cvtColor(cells, cv2.COLOR_BGR2YCrCb))
    return Picture(shrink(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), size), (blue, red))


def shrink_picture(picture: Picture, size: Size) -> Picture:
    cells = Size(size.width // 2, size.height // 2)
    chroma = picture.chroma and (shrink(picture.chroma[0], cells), shrink(picture.chroma[1], cells))
    return Picture(shrink(picture.luma, size), chroma, picture.full_range)


def appearance(picture: Picture) -> Appearance:
    fine, grey = cv2.LUT(picture.luma, _LOG[picture.full_range]), halved(picture.luma)
    cells = np.zeros((5, *grey.shape), np.float32)
    halved(fine, cells[BRIGHTNESS])
    if picture.chroma:
        colour = cells[COLOUR]
        colour[0], colour[1] = picture.chroma
        colour -= 128
        colour *= cv2.LUT(grey, _COLOUR_GAIN[picture.full_range])
    brightness, (across, down) = cells[BRIGHTNESS], cells[EDGES]
    np.subtract(brightness.reshape(-1)[1:], brightness.reshape(-1)[:-1], out=across.reshape(-1)[:-1])
    across[:, -1] = 0
    np.subtract(brightness[1:], brightness[:-1], out=down[:-1])
    return Appearance(fine, cells, halved_planes(cells[LIGHT]))
