"""Three pictures to compare a frame with, and the change of light against each."""

import math

import cv2
import numpy as np

from edgekde.detection.appearance import BRIGHTNESS, LIGHT, Appearance
from edgekde.detection.scaling import halved_planes
from edgekde.detection.window import Window
from edgekde.types import Image

# The fast reference takes in new light or a ghost within a second. The slow one keeps the true background
# where the fast one has swallowed part of an object. The last is the frame before.
SLOW, FAST, LAST = range(3)

FAST_S, SLOW_S = 0.5, 8.0
_METER_STEP = 3  # light is metered on one block in this many, each way
_LEAST_METERED = 8


class References:
    """A change is the compared frame minus a reference, with the light taken out: [reference, plane, row, column].

    Light is `offsets`, for the whole picture. The slow reference also has the smooth field `light` added to it.
    """

    def __init__(self, first: Appearance) -> None:
        self.cells = np.stack([first.cells] * 2)
        self.blocks = np.stack([first.blocks] * 3)
        self.last = first
        self.block_change = np.zeros_like(self.blocks)
        self.offsets = np.zeros((3, 3, 1, 1), np.float32)
        self.light = np.zeros_like(first.cells[BRIGHTNESS])
        self._fine = first.fine.copy()
        index = np.arange(first.blocks[0].size).reshape(first.blocks[0].shape)
        self._grid = self._metered = index[1::_METER_STEP, 1::_METER_STEP].reshape(-1)

    def compare(self, frame: Appearance) -> None:
        """Meter the light, and set `block_change`."""
        change = np.subtract(frame.blocks, self.blocks, out=self.block_change)
        readings = change.reshape(3, 3, -1).take(self._metered, axis=2)
        middle = len(self._metered) // 2
        readings.partition(middle)
        self.offsets = readings[:, :, middle, None, None]
        change -= self.offsets

    def step(self, reference: int) -> float:
        """How much brighter the whole of the compared frame is than this reference."""
        return self.offsets.item(reference, BRIGHTNESS, 0, 0)

    def cell_change(self, cells: Image, window: Window) -> Image:
        """Against the slow and fast references, for this window's cells of the compared frame."""
        change: Image = cells - self.cells[window.cells]
        change[:, LIGHT] -= self.offsets[:LAST]
        return change

    def fine_change(self, frame: Appearance, window: Window) -> Image:
        """uint8: how far each working pixel's log brightness is from the fast reference."""
        change = cv2.subtract(frame.fine[window.pixels], self._fine[window.pixels])
        return cv2.convertScaleAbs(change, None, 1, -self.step(FAST))

    def follow(self, frame: Appearance) -> None:
        self.last, self.blocks[LAST] = frame, frame.blocks

    def learn(self, frame: Appearance, change: Image, free: Image, slow_rate: Image, elapsed_s: float) -> None:
        """Where `free` is 0 there is an object, and the references follow only the light."""
        slow, fast = self.cells
        rate = free * share(elapsed_s, FAST_S)
        self.cells[:, LIGHT] += self.offsets[:LAST]
        fast += rate * change[FAST]
        slow += slow_rate * change[SLOW]
        self._fine += self.step(FAST)
        cv2.accumulateProduct(cv2.resize(rate, frame.fine.shape[::-1]), frame.fine - self._fine, self._fine)

        # The fast reference holds no objects, so its smooth difference from the slow one is light.
        slow[BRIGHTNESS] -= self.light * (1 - share(elapsed_s, SLOW_S / 2))
        rows, columns = self.light.shape
        gap = cv2.resize(fast[BRIGHTNESS] - slow[BRIGHTNESS], (columns // 4, rows // 4), interpolation=cv2.INTER_AREA)
        self.light = cv2.resize(cv2.medianBlur(gap, 5), (columns, rows))
        slow[BRIGHTNESS] += self.light
        self.blocks[SLOW], self.blocks[FAST] = halved_planes(slow[LIGHT]), halved_planes(fast[LIGHT])

    def meter_on(self, clear: Image) -> None:
        """Meter the light on these blocks only, unless they are too few."""
        blocks = self._grid[clear.take(self._grid)]
        self._metered = blocks if len(blocks) >= _LEAST_METERED else self._grid


def share(elapsed_s: float, time_constant_s: float) -> float:
    """The weight of a new value in a running mean."""
    return -math.expm1(-elapsed_s / time_constant_s)
