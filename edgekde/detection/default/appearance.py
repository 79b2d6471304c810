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
    # Cameras blur colour already. To interpolate it would take three times the instructions on ARM, and gain nothing.
    cells = cv2.resize(image, (detail.width // 4, detail.height // 4), interpolation=cv2.INTER_NEAREST_EXACT)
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
    planes = np.empty((5, len(pixels) // 2, pixels.shape[1] // 2), np.uint8)
    planes.fill(NEUTRAL)
    # OpenCV is quicker on one long row than on many short ones.
    brightness, flat = halved(pixels, planes[BRIGHTNESS]), planes.reshape(5, -1)
    if picture.chroma:
        colour = np.array(picture.chroma, np.float32)
        colour -= NEUTRAL
        colour *= cv2.LUT(brightness, _COLOUR_GAIN[picture.full_range])
        colour = colour.reshape(2, -1)
        cv2.addWeighted(colour, 1, colour, 0, NEUTRAL, flat[BLUE :: RED - BLUE], cv2.CV_8U)
    cv2.addWeighted(flat[:1, 1:], 1, flat[:1, :-1], -1, NEUTRAL, flat[ACROSS:RED, :-1])
    planes[ACROSS, :, -1] = NEUTRAL
    cv2.addWeighted(brightness[1:], 1, brightness[:-1], -1, NEUTRAL, planes[DOWN, :-1])
    return planes


class Differences:
    """How far an appearance is from `other` in `brightness`, `colour` and `edges`, which are `out`'s first planes.

    Both arrays are kept, and `other` may be changed in place. Making their views anew would take as long as the sums.
    """

    def __init__(self, other: Image, out: Image) -> None:
        self.brightness, self.colour, self.edges = out[:3]
        self._other = other.reshape(len(other), -1)
        self._sizes = sizes = np.empty_like(self._other)
        self._brightness_size = sizes[BRIGHTNESS].reshape(self.brightness.shape)
        self._sum = sizes[BLUE:RED], sizes[RED:], out[1:3].reshape(2, -1)

    def fill(self, look: Image) -> Differences:
        cv2.absdiff(look.reshape(self._other.shape), self._other, self._sizes)
        self.brightness[:] = self._brightness_size
        cv2.add(*self._sum)
        return self


def relit(luma: Image, light_step: float, full_range: bool) -> Image:
    """Luma as it would be with its log brightness higher by `light_step`."""
    if not light_step:
        return luma
    gain = math.exp(light_step / _LOG_SCALE)
    return cv2.addWeighted(luma, gain, luma, 0, (gain - 1) * _LUMA_OFFSET[full_range])
