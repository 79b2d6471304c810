"""The cells' two reference pictures, and the change of light since they were last updated."""

import cv2
import numpy as np

from edgekde.detection.default.appearance import BRIGHTNESS, LIT_PLANES
from edgekde.detection.default.averaging import FLOOR, weight
from edgekde.types import Image

# The fast reference takes in new light or a ghost within a second. The slow one keeps the true background where the
# fast one has swallowed part of an object.
FAST_S, SLOW_S = 0.5, 8.0

_METER_STEP = 5  # light is metered on one cell in this many, each way
_LEAST_METERED = 8
_UNCLIPPED = 6, 252  # log brightness; black borders and burnt-out lamps do not follow the light

Light = tuple[int, int, int]  # offsets of log brightness and of the two colour planes


class References:
    """`slow` and `fast` are appearances. `local_light` is the smooth change of light that `slow` has been given."""

    def __init__(self, first: Image) -> None:
        self._means = np.stack([first, first]).astype(np.float32)
        self.slow, self.fast = self._rounded = np.stack([first, first])
        self.local_light = np.zeros(first.shape[1:], np.float32)
        cells = np.arange(first[0].size).reshape(first[0].shape)
        self._grid = cells[_METER_STEP // 2 :: _METER_STEP, _METER_STEP // 2 :: _METER_STEP].ravel()
        self._meter_on(np.ones(first.shape[1:], np.float32))

    def meter(self, frame: Image) -> Light:
        """How much brighter, bluer and redder the frame's background is than the references: the median of each."""
        readings = frame.take(self._metered) - self._expected
        readings.sort()
        brighter, bluer, redder = readings[:, readings.shape[1] // 2].tolist()
        return brighter, bluer, redder

    def update(self, frame: Image, light: Light, free: Image, slow_rate: Image, elapsed_s: float) -> None:
        """Where `free` is 0 there is an object, and the references follow only the light."""
        means = self._means
        for plane, offset in zip(LIT_PLANES, light, strict=True):
            if offset:
                means[:, plane] += offset
        change = frame - means
        change[0] *= slow_rate
        change[1] *= free * weight(elapsed_s, FAST_S)
        means += change
        means += FLOOR

        # The fast reference holds no objects, so its smooth difference from the slow one is light.
        slow, fast = means[:, BRIGHTNESS]
        slow -= self.local_light * (1 - weight(elapsed_s, SLOW_S / 2))
        rows, columns = slow.shape
        gap = cv2.resize(fast - slow, (columns // 4, rows // 4), interpolation=cv2.INTER_AREA)
        self.local_light = cv2.resize(cv2.medianBlur(gap, 5), (columns, rows))
        slow += self.local_light

        flat = means.reshape(-1, columns)
        cv2.addWeighted(flat, 1, flat, 0, 0, self._rounded.reshape(flat.shape), cv2.CV_8U)
        self._meter_on(free)

    def _meter_on(self, free: Image) -> None:
        brightness = self.fast[BRIGHTNESS].take(self._grid)
        usable = (free.take(self._grid) > 0.7) & (brightness > _UNCLIPPED[0]) & (brightness < _UNCLIPPED[1])
        cells = self._grid[usable] if np.count_nonzero(usable) >= _LEAST_METERED else self._grid
        self._metered = cells + free.size * np.array(LIT_PLANES)[:, None]
        self._expected = self.fast.take(self._metered).astype(np.int16)


def without_light(frame: Image, light: Light) -> Image:
    """The appearance as it would be in the references' light."""
    if not any(light):
        return frame
    frame = frame.copy()
    for plane, offset in zip(LIT_PLANES, light, strict=True):
        if offset:
            values = frame[plane]
            cv2.addWeighted(values, 1, values, 0, -offset, values)
    return frame
