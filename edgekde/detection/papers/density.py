"""Per-pixel sample buffers, and the table of their kernel density."""

import numpy as np
from numpy.typing import NDArray

from edgekde.detection.runtime import load_graph
from edgekde.detection.settings import Provider
from edgekde.types import Image

_FIRST_LAP_SPEED = 4  # the first frame fills every slot, and should not outvote its successors for long


class DensityTable:
    """Keeps `samples` past values of each pixel, and beside them the sum of their kernel rows.

    A sample is an index into `rows`: a grey value, or 256 * n plus a grey value for the nth of several
    bandwidths. The sums are integers, so adding and removing rows never drifts.
    """

    def __init__(
        self, first: Image, rows: NDArray[np.float64], samples: int, history_s: float, provider: Provider = "cpu"
    ) -> None:
        peak = np.iinfo(np.uint16).max // samples
        self.rows = np.rint(rows * peak).astype(np.uint16)
        self.samples = np.tile(first.reshape(-1), (samples, 1))
        self.table = self.rows[first]
        self.table *= samples
        levels = rows.shape[1]
        self._inputs = {
            "table": self.table.reshape(-1),
            "row": np.arange(first.size, dtype=np.int32) * levels,
            "levels_per_grey": np.array(levels / 256, np.float32),
            "scale": np.array(1 / (peak * samples), np.float32),
        }
        self._flat = self.table.reshape(first.size, -1)
        self._per_s = self.samples.size / history_s
        self._replaced = 0
        self._owed = 0.0
        self._graph = load_graph("kde", provider)

    def evaluate(self, values: Image) -> Image:
        """The density of each value, as a share of the kernel's peak."""
        return self._graph(image=values.reshape(-1), **self._inputs)[0].reshape(values.shape)

    def learn(self, values: Image, elapsed_s: float, keep: Image | None = None) -> None:
        """Replace the oldest sample of as many pixels as are due, in turn. Pixels in `keep` sit their turn out."""
        pixels = values.size
        speed = _FIRST_LAP_SPEED if self._replaced < self.samples.size else 1
        self._owed = min(self._owed + elapsed_s * self._per_s * speed, pixels)
        while self._owed >= 1:
            lap, start = divmod(self._replaced, pixels)
            turn = slice(start, min(start + int(self._owed), pixels))
            old = self.samples[lap % len(self.samples), turn]
            new = values.reshape(-1)[turn]
            if keep is not None:
                new = np.where(keep.reshape(-1)[turn], old, new)
            sums = self._flat[turn]
            sums -= self.rows.take(old, axis=0)
            sums += self.rows.take(new, axis=0)
            old[:] = new
            self._replaced += len(new)
            self._owed -= len(new)
