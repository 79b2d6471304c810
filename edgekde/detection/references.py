"""Three pictures to compare a frame with, and the change of light against each."""

import math

import cv2
import numpy as np

from edgekde.detection.appearance import BRIGHTNESS, LIGHT, Appearance
from edgekde.types import Image

# The fast reference takes in new light or a ghost within a second. The slow one keeps the true background
# where the fast one has swallowed part of an object.
SLOW, FAST, LAST = range(3)

FAST_S, SLOW_S = 0.5, 8.0
_METER_STEP = 6  # light is metered on one cell in this many, each way
_LEAST_METERED = 8


class References:
    """`change` is [reference, plane, row, column]: the compared frame minus each reference, light taken out.

    Light is `offsets`, for the whole picture, and against the slow reference also the smooth field `light`.
    """

    def __init__(self, first: Appearance) -> None:
        self.cells = np.stack([first.cells] * 3)
        self.change = np.zeros_like(self.cells)
        self.magnitude = np.zeros_like(self.cells)
        self.offsets = np.zeros((3, 3, 1, 1), np.float32)
        self.light = np.zeros_like(first.cells[BRIGHTNESS])
        self._fine = first.fine.copy()
        index = np.arange(self.light.size).reshape(self.light.shape)
        self._grid = self._metered = index[1::_METER_STEP, 1::_METER_STEP].reshape(-1)

    def compare(self, frame: Appearance) -> None:
        change = np.subtract(frame.cells, self.cells, out=self.change)
        change[SLOW, BRIGHTNESS] -= self.light
        readings = change.reshape(3, len(frame.cells), -1).take(self._metered, axis=2)[:, LIGHT]
        middle = len(self._metered) // 2
        readings.partition(middle)
        self.offsets = readings[:, :, middle, None, None]
        change[:, LIGHT] -= self.offsets
        np.abs(change, out=self.magnitude)

    def fine_change(self, frame: Appearance, part: tuple[slice, slice] = (slice(None), slice(None))) -> Image:
        """Each working pixel's change of log brightness against the fast reference."""
        change: Image = frame.fine[part] - self._fine[part]
        change -= self.offsets[FAST, BRIGHTNESS, 0, 0]
        return change

    def learn(self, frame: Appearance, free: Image, slow_rate: Image, elapsed_s: float) -> None:
        """Where `free` is 0 there is an object, and the references follow only the light."""
        slow, fast, _ = self.cells
        rate = free * share(elapsed_s, FAST_S)
        fast += rate * self.change[FAST]
        fast[LIGHT] += self.offsets[FAST]
        self._fine += cv2.resize(rate, frame.fine.shape[::-1]) * self.fine_change(frame)
        self._fine += self.offsets[FAST, BRIGHTNESS, 0, 0]
        slow += slow_rate * self.change[SLOW]
        slow[LIGHT] += self.offsets[SLOW]
        slow[BRIGHTNESS] += share(elapsed_s, SLOW_S / 2) * self.light

        # The fast reference holds no objects, so its smooth difference from the slow one is light.
        rows, columns = self.light.shape
        gap = cv2.resize(fast[BRIGHTNESS] - slow[BRIGHTNESS], (columns // 4, rows // 4), interpolation=cv2.INTER_AREA)
        self.light = cv2.resize(cv2.medianBlur(gap, 5), (columns, rows))
        clear = self._grid[free.take(self._grid) > 0.5]
        self._metered = clear if len(clear) >= _LEAST_METERED else self._grid


def share(elapsed_s: float, time_constant_s: float) -> float:
    """The weight of a new value in a running mean."""
    return -math.expm1(-elapsed_s / time_constant_s)
