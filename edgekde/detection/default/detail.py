"""Evidence from the frame's finest brightness. Each pixel is compared first, and only the results are averaged.

Under infrared a visitor is often as bright as the ground, and differs only in texture. Averaging the pixels before
comparing them would lose that.
"""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from edgekde.detection.default.appearance import relit
from edgekde.detection.default.averaging import FLOOR
from edgekde.detection.default.window import Place, Window
from edgekde.detection.scaling import halved
from edgekde.types import Image, Picture

DETAIL_S = 2.0  # the reference's time constant: long enough for a creeping visitor to stand out
STEPS_PER_LEVEL = 4  # averaged changes are kept in quarters of a grey level, since night scenes have so few levels

# Temporal change is measured over this long, not between neighbouring frames. It then means the same at any frame
# rate, and in a stream that repeats each picture several times.
_LAG_S = 0.24
_NOISE_TIMES = 2.5  # times its mean change, which a pixel's noise seldom exceeds
_NEIGHBOURS = np.ones((5, 5), np.uint8)  # how far leaves or a shaken camera shift the background
_PLANES = 5


class Change(NamedTuple):
    """A frame's difference from the reference, and its means. For `cells` it is in `STEPS_PER_LEVEL`."""

    detail: Image
    pixels: Image
    cells: Image


class _Shape(NamedTuple):
    """Of the reference: the extremes near each pixel, and each cell's texture."""

    darkest: Image
    brightest: Image
    texture: Image


class _Past(NamedTuple):
    time_s: float
    luma: Image
    light: int


class Detail:
    """Lumas that it is given have been brought to the reference's light, unless a `light_step` comes with them.

    `reference` is replaced at each update, and never written to.
    """

    def __init__(self, first: Picture) -> None:
        self._full_range = first.full_range
        self._mean = first.luma.astype(np.float32)
        self._noise = np.ones_like(self._mean)
        self._tolerance = cv2.convertScaleAbs(self._noise, None, _NOISE_TIMES, 1)
        self._light = 0  # the sum of all the steps of light that the reference has followed
        self._past = deque([_Past(0, first.luma, 0)])
        self.lag_s = 0.0
        self._round_reference()

    @property
    def texture(self) -> Image:
        """The reference's, for each cell."""
        return self._shape.texture

    @property
    def earlier_luma(self) -> Image:
        """Of a quarter of a second ago, in the reference's light."""
        return self._earlier(np.s_[..., :, :])

    def change(self, luma: Image) -> Change:
        return _change(luma, self.reference)

    def temporal_change(self, luma: Image) -> Image:
        """For each cell, the mean change over the last quarter of a second."""
        return mean_change(luma, self.earlier_luma)

    def move_on(self, now_s: float) -> None:
        """Pick the earlier frame that the one at `now_s` is compared with. `lag_s` is how much older it is."""
        past = self._past
        while len(past) > 1 and now_s - past[1].time_s >= _LAG_S:
            past.popleft()
        self.lag_s = now_s - past[0].time_s

    def evidence(self, luma: Image, change: Change, window: Window, out: Image) -> Image:
        """Fills the window's last five planes of detail. Returns its temporal change for each working pixel."""
        place, shape = window.detail, self._shape
        _, rows, columns = place
        # Subtraction that wraps round gives the signed change in one step, and NumPy is quickest on whole rows.
        luma, signed_change = luma[place], (luma[rows] - self.reference[rows]).view(np.int8)[:, columns]
        # Each plane is halved as soon as it is made, so that all of this stays in the processor's cache.
        pixels = np.empty((_PLANES, len(luma) // 2, luma.shape[1] // 2), np.uint8)
        beyond_noise, beyond_neighbours, temporal, texture, texture_change = pixels
        scratch = cv2.subtract(change.detail[place], self._tolerance[place])
        halved(scratch, beyond_noise)
        nearest = cv2.max(cv2.min(luma, shape.brightest[place], scratch), shape.darkest[place], scratch)
        halved(cv2.absdiff(luma, nearest, scratch), beyond_neighbours)
        halved(cv2.absdiff(luma, self._earlier(place), scratch), temporal)
        scratch[:: len(luma) - 1] = scratch[:, :: luma.shape[1] - 1] = 0
        halved(_texture(luma, scratch), texture)
        _texture(signed_change, scratch.view(np.int8))
        halved(scratch, texture_change)
        _pooled(pixels.reshape(-1, pixels.shape[-1]), out.reshape(-1, out.shape[-1]))
        return np.asarray(temporal)

    def remember(self, luma: Image, light_step: int, now_s: float) -> None:
        # A few frames for each lag are enough, however fast the camera is.
        if now_s - self._past[-1].time_s >= _LAG_S / 8:
            self._past.append(_Past(now_s, luma, self._light + light_step))

    def update(self, luma: Image, light_step: int, rate: Image) -> None:
        """`rate` is each cell's weight for this frame."""
        self._light += light_step
        self._mean = relit(self._mean, light_step, self._full_range)
        # With the floor added, a black pixel's mean settles on that.
        change = luma.astype(np.float32)
        cv2.addWeighted(change, 1, self._mean, -1, FLOOR, change)
        cv2.accumulateProduct(change, cv2.resize(rate, luma.shape[::-1]), self._mean)
        self._round_reference()

    def update_noise(self, luma: Image, rate: float, calm: Image) -> None:
        """Learn how much each pixel usually changes, in the blocks of `calm`."""
        # As with the cells' usual change, one missed visitor must not numb a pixel.
        change = cv2.min(cv2.absdiff(luma, self.reference), cv2.add(self._tolerance, self._tolerance))
        where = None if calm.all() else calm.repeat(8, 1).repeat(8, 0)
        cv2.accumulateWeighted(change, self._noise, rate, where)
        self._noise += FLOOR
        self._tolerance = cv2.convertScaleAbs(self._noise, None, _NOISE_TIMES, 1)

    def _earlier(self, place: Place) -> Image:
        past = self._past[0]
        return relit(past.luma[place], self._light - past.light, self._full_range)

    def _round_reference(self) -> None:
        self.reference = cv2.addWeighted(self._mean, 1, self._mean, 0, 0, dtype=cv2.CV_8U)
        self._known_shape: _Shape | None = None

    @property
    def _shape(self) -> _Shape:
        """Found only once it is needed, which in a quiet scene is seldom."""
        if not self._known_shape:
            reference = self.reference
            texture = _pooled(halved(_texture(reference, np.zeros_like(reference))))
            self._known_shape = _Shape(cv2.erode(reference, _NEIGHBOURS), cv2.dilate(reference, _NEIGHBOURS), texture)
        return self._known_shape


def mean_change(luma: Image, other: Image) -> Image:
    """For each cell, in `STEPS_PER_LEVEL`."""
    return _change(luma, other).cells


def _change(luma: Image, other: Image) -> Change:
    detail = cv2.absdiff(luma, other)
    pixels = halved(detail)
    return Change(detail, pixels, _pooled(pixels))


def _texture(luma: Image, out: Image) -> Image:
    """The contrast between each pixel's two neighbours along one diagonal. The border of `out` is left as it is."""
    cv2.absdiff(luma[2:, 2:], luma[:-2, :-2], out[1:-1, 1:-1])
    return out


def _pooled(pixels: Image, out: Image | None = None) -> Image:
    """From grey levels for each working pixel to `STEPS_PER_LEVEL` times their mean for each cell."""
    doubled = cv2.add(pixels, pixels)
    return halved(cv2.add(doubled, doubled, doubled), out)
