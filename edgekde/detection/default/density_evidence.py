"""The kernel density model as evidence: has a change like this one often been seen in this block?"""

import cv2
import numpy as np

from edgekde.detection.default.appearance import NEUTRAL
from edgekde.detection.papers.density import DensityTable
from edgekde.detection.papers.kernels import kernel_rows
from edgekde.detection.settings import Provider
from edgekde.types import Image

_SAMPLES, _HISTORY_S, _LEVELS = 24, 20.0, 32
_BRIGHTNESS_SCALE = 3.5  # a byte then spans changes of up to 50% either way
# The size of a change is noisier the larger it is, and its square root evens that out.
_ROOT = np.rint(24 * np.sqrt(np.arange(256))).clip(max=255).astype(np.uint8)
# The paper leaves the bandwidth open. Here a sample of brightness takes the first of these, or the next one for each
# limit that its block's usual change passes. The other samples all take the third.
_BANDWIDTHS, _USUAL_CHANGE_LIMITS, _OTHER_BANDWIDTH = (12, 18, 28, 44), (1.5, 4, 9), 2
_ROWS = np.vstack([kernel_rows("cosine", bandwidth, _LEVELS) for bandwidth in _BANDWIDTHS])
_FIRST_ROW = (256 * np.searchsorted(_USUAL_CHANGE_LIMITS, np.arange(256) / 4)).astype(np.uint16)


class DensityEvidence:
    """Each block has three tables: for its signed change of brightness, and the size of those of colour and detail."""

    def __init__(self, blocks: tuple[int, ...], provider: Provider) -> None:
        self._values = np.empty((3, *blocks), np.uint8)
        self._values.T[:] = NEUTRAL, _ROOT[1], _ROOT[3]  # slight changes, until the camera's own noise is known
        self._first_rows = np.full((3, *blocks), 256 * _OTHER_BANDWIDTH, np.uint16)
        self._first_rows[0] = 0
        self._table = DensityTable(self._values + self._first_rows, _ROWS, _SAMPLES, _HISTORY_S, provider)

    def evaluate(self, brightness: Image, slow_brightness: Image, colour: Image, detail: Image, out: Image) -> None:
        """Fills three planes with the densities: 255 is the kernel's peak."""
        values, columns = self._values, out.shape[-1]
        cv2.addWeighted(brightness, _BRIGHTNESS_SCALE, slow_brightness, -_BRIGHTNESS_SCALE, NEUTRAL, values[0])
        cv2.LUT(colour, _ROOT, values[1])
        cv2.LUT(detail, _ROOT, values[2])
        cv2.convertScaleAbs(self._table.evaluate(values.reshape(-1, columns)), out.reshape(-1, columns), 255)

    def update(self, usual_change: Image, occupied: Image, elapsed_s: float) -> None:
        """Takes its samples from the frame that was evaluated last, except in the blocks of `occupied`."""
        cv2.LUT(cv2.convertScaleAbs(usual_change, None, 4), _FIRST_ROW, self._first_rows[0])
        self._table.learn(self._values + self._first_rows, elapsed_s, np.array([occupied] * 3))
