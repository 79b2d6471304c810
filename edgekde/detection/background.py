"""What the default subtractor remembers of a scene, and the evidence that this gives about a new frame."""

import cv2
import numpy as np

from edgekde.detection import planes
from edgekde.detection.appearance import BRIGHTNESS, COLOUR, EDGES, Appearance, plain_grey
from edgekde.detection.density import DensityTable
from edgekde.detection.kernels import kernel_rows
from edgekde.detection.ranks import Ranks
from edgekde.detection.references import FAST, FAST_S, LAST, SLOW, SLOW_S, References, share
from edgekde.detection.settings import Provider
from edgekde.types import Image

_RESTLESS_S, _STIR_S, _FOREGROUND_S, _SEEN_S = 4.0, 0.7, 0.25, 6.0
_SAMPLES, _HISTORY_S, _LEVELS = 20, 20.0, 64
# A sample takes the first bandwidth, or the next for each of these steps that its cell's restlessness passes.
_BANDWIDTHS, _RESTLESS_STEPS = (7, 11, 18, 30), (2, 4.5, 10)
# The planes whose density is kept, with the scale and offset that make bytes of them.
_SAMPLED = ((planes.SLOW_STEP, 12, 150), (planes.SLOW_COLOUR_CHANGE, 18, 0), (planes.CONTRAST, 18, 0))
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_QUIET_CELLS = 2


class Background:
    """For each frame: `compare`, then `weigh_up` if evidence is wanted, then `follow`; now and then, `learn`."""

    def __init__(self, first: Appearance, provider: Provider) -> None:
        shape = first.grey.shape
        self.references = References(first)
        self.ranks = Ranks(first.grey, provider)
        self.evidence = np.zeros((planes.PLANES, *shape), np.float32)
        self.seen_s = 0.0
        self._unrest = np.full((3, *shape), 2, np.float32)  # restlessness, noise and stir
        self._samples = np.zeros((len(_SAMPLED), *shape), np.uint8)
        self._derive()
        self._measure(first)
        rows = np.vstack([kernel_rows("cosine", bandwidth, _LEVELS) for bandwidth in _BANDWIDTHS])
        self._table = DensityTable(self._samples.astype(np.uint16), rows, _SAMPLES, _HISTORY_S, provider)

    def compare(self, frame: Appearance) -> bool:
        """Whether anything differs from the fast reference by more than its own noise."""
        self.references.compare(frame)
        magnitude = self.references.magnitude[FAST]
        return np.count_nonzero(magnitude[: COLOUR.stop] > self._quiet) > _QUIET_CELLS

    def weigh_up(self, frame: Appearance) -> None:
        """Fill `evidence` for the compared frame."""
        self._measure(frame)
        np.sqrt(self._table.evaluate(self._samples)[0], out=self.evidence[planes.DENSITY])
        self.ranks.evaluate(frame.grey, self.evidence[planes.POSITION])

    def follow(self, frame: Appearance, foreground: Image, elapsed_s: float) -> None:
        self.seen_s += elapsed_s
        self.references.cells[LAST] = frame.cells
        self.ranks.follow_light(self.references.offsets.item(LAST, BRIGHTNESS, 0, 0))
        cv2.accumulateWeighted(foreground, self.evidence[planes.FOREGROUND], share(elapsed_s, _FOREGROUND_S))

    def learn(self, frame: Appearance, foreground: Image, absorb: Image | None, elapsed_s: float) -> None:
        """`foreground` is each cell's probability. Cells in `absorb` are taken into the background at once."""
        free = (1.1 - 2.5 * cv2.dilate(foreground, _NEIGHBOURS)).clip(0, 1)
        held = free <= 0.5
        magnitude = self.references.magnitude[:, BRIGHTNESS]

        # When much of the picture has settled into something new, the slow reference is out of date.
        settled = np.count_nonzero((magnitude[SLOW] > 6 + 3 * magnitude[FAST]) & ~held) / free.size
        youth_s = max(0.5, self.seen_s / 2)
        rate = free * share(elapsed_s, 1 / (1 / min(SLOW_S, youth_s) + 3 * max(0, settled - 0.04)))
        unrest_rate = free * share(elapsed_s, min(_RESTLESS_S, youth_s))
        if absorb is not None:
            rate[absorb] = unrest_rate[absorb] = share(elapsed_s, FAST_S)
        self.references.learn(frame, free, rate, elapsed_s)

        # Capped at a multiple of what is usual, so that one missed visitor does not numb a cell.
        unrest = self._unrest[:2]
        unrest += unrest_rate * (np.minimum(magnitude[FAST:], 4 * unrest + 3) - unrest)
        cv2.accumulateWeighted(magnitude[LAST], self._unrest[2], share(elapsed_s, _STIR_S))
        # On a picture that never changes, these would fade into denormals, which are many times slower.
        self._unrest += 1e-6
        self.evidence[planes.FOREGROUND] += 1e-9
        seen = self.evidence[planes.SEEN]
        cv2.threshold(seen + free * (elapsed_s / _SEEN_S), 1, 1, cv2.THRESH_TRUNC, seen)

        bandwidth = sum((self._unrest[0] > step) * np.uint16(256) for step in _RESTLESS_STEPS)
        self._table.learn(self._samples + bandwidth, elapsed_s, np.broadcast_to(held, self._samples.shape))
        self.ranks.learn((~held).view(np.uint8), elapsed_s)
        if self.ranks.recount_due or settled > 0.3:
            self.ranks.recount(plain_grey(self.references.cells[FAST, BRIGHTNESS]))
        self._derive()

    def _measure(self, frame: Appearance) -> None:
        evidence, references = self.evidence, self.references
        magnitude, steps = references.magnitude, references.change[:LAST, BRIGHTNESS]
        evidence[planes.BRIGHTNESS_CHANGE] = magnitude[:, BRIGHTNESS]
        pairs = evidence[planes.COLOUR_AND_EDGE_CHANGE].reshape(3, 2, *frame.grey.shape)
        np.add(magnitude[:, 1::2], magnitude[:, 2::2], out=pairs)
        own = np.abs(frame.cells[1:])
        np.add(own[::2], own[1::2], out=evidence[planes.SATURATION : planes.FAST_CONTRAST])
        evidence[planes.FAST_CONTRAST] = self._fast_contrast
        outside = np.abs(steps[SLOW] - self._range_middle)
        outside -= self._range_reach
        cv2.threshold(outside, 0, 0, cv2.THRESH_TOZERO, evidence[planes.UNSHAKEN_CHANGE])
        np.sqrt(evidence[: planes.SLOW_SATURATION], out=evidence[: planes.SLOW_SATURATION])

        np.multiply(steps, 1 / 8, out=evidence[planes.SLOW_STEP : planes.LEVEL])
        np.multiply(frame.cells[BRIGHTNESS], 1 / 32, out=evidence[planes.LEVEL])
        np.add(self._light, references.offsets[SLOW, BRIGHTNESS, 0, 0] / 8, out=evidence[planes.LIGHT_STEP])
        for sample, (plane, scale, offset) in zip(self._samples, _SAMPLED, strict=True):
            cv2.convertScaleAbs(evidence[plane], sample, scale, offset)

    def _derive(self) -> None:
        """Refresh what changes only with learning."""
        slow, fast, _ = self.references.cells
        own = np.abs(slow[1:])
        np.sqrt(own[::2] + own[1::2], out=self.evidence[planes.SLOW_SATURATION : planes.RESTLESSNESS])
        np.sqrt(self._unrest, out=self.evidence[planes.RESTLESSNESS : planes.SLOW_STEP])
        self._fast_contrast = np.add(*np.abs(fast[EDGES]))
        self._light = self.references.light / 8
        self._quiet = 3 * self._unrest[0].clip(max=4) + 3
        # A shaken camera shows a cell whatever its neighbours showed.
        low, high = cv2.erode(slow[BRIGHTNESS], _NEIGHBOURS), cv2.dilate(slow[BRIGHTNESS], _NEIGHBOURS)
        self._range_reach = (high - low) / 2
        self._range_middle = low + self._range_reach - slow[BRIGHTNESS]
