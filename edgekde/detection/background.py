"""What the default subtractor remembers of a scene, and the evidence that this gives about a new frame."""

import math

import cv2
import numpy as np

from edgekde.detection.appearance import BRIGHTNESS, EDGES, LIGHT, Appearance, plain_grey
from edgekde.detection.clusters import GreyHistogram
from edgekde.detection.density import DensityTable
from edgekde.detection.kernels import kernel_rows
from edgekde.detection.positions import PositionHistogram
from edgekde.detection.settings import Provider
from edgekde.types import Image

# Three reference pictures. The fast one takes in a change of light or a ghost within a second; the slow one
# keeps the true background where the fast one has swallowed part of an object.
SLOW, FAST, LAST = range(3)

# The planes of the evidence, in the order in which the fusion graph takes them. Those up to `SLOW_STEP` are
# square roots of magnitudes.
BRIGHTNESS_CHANGE = slice(0, 3)  # against each reference
COLOUR_AND_EDGE_CHANGE = slice(3, 9)  # colour, then edges, against each reference
SATURATION_AND_CONTRAST = slice(9, 11)
FAST_CONTRAST, SLOW_SATURATION, SLOW_CONTRAST, UNSHAKEN_CHANGE, RESTLESSNESS, NOISE, STIR = range(11, 18)
SLOW_STEP, FAST_STEP, LEVEL, LIGHT_STEP = range(18, 22)
DENSITY = slice(22, 25)
POSITION, FOREGROUND, SEEN = range(25, 28)
PLANES = 28

_FAST_S, _SLOW_S, _RESTLESS_S, _STIR_S, _FOREGROUND_S, _SEEN_S = 0.5, 8.0, 4.0, 0.7, 0.25, 6.0
_TICK_S = 0.19  # all but the fast reference learn about five times a second, whatever the frame rate
_SAMPLES, _HISTORY_S = 20, 20.0
_RECOUNT_S = 30.0
_BANDWIDTHS = (7, 11, 18, 30)
_SAMPLE_SCALE = np.array([1.5, 3, 3, 18], np.float32)[:, None, None]
_SAMPLE_ZERO = np.array([128, 128, 128, 0], np.float32)[:, None, None]
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_GRID = 4  # light is measured on one cell in this many, each way


class Background:
    """Call `compare` with each frame, and then `learn` unless the model is frozen."""

    def __init__(self, first: Appearance, provider: Provider) -> None:
        shape = first.grey.shape
        self.seen_s = 0.0
        self._provider = provider
        self._references = np.stack([first.cells] * 3)
        self._fine = first.fine.copy()
        self._change = np.zeros_like(self._references)
        self._magnitude = np.zeros_like(self._references)
        self._offsets = np.zeros((3, 3, 1, 1), np.float32)
        self._evidence = np.zeros((PLANES, *shape), np.float32)
        self._light = np.zeros(shape, np.float32)
        self._unrest = np.full((3, *shape), 2, np.float32)  # restlessness, noise and stir
        self._values = np.zeros((4, *shape), np.float32)
        self._free = np.ones(shape, np.float32)
        self._free_mask = np.ones(shape, np.uint8)
        self._grid_cells = np.arange(self._light[::_GRID, ::_GRID].size)
        self._untaught_s = self._uncounted_s = 0.0
        self._derive()

        self._values[3] = self._evidence[SLOW_CONTRAST]
        rows = np.vstack([kernel_rows("cosine", bandwidth, 64) for bandwidth in _BANDWIDTHS])
        self._samples = self._as_samples()
        self._table = DensityTable(self._samples.astype(np.uint16), rows, _SAMPLES, _HISTORY_S, provider)
        self._positions = self._new_positions(first.grey)
        self._cluster = np.zeros(shape, np.int32)

    def compare(self, frame: Appearance) -> Image:
        """[PLANES, rows, columns] of evidence, valid until the next call."""
        evidence, change, magnitude = self._evidence, self._change, self._magnitude
        np.subtract(frame.cells, self._references, out=change)
        change[SLOW, BRIGHTNESS] -= self._light
        grid = change[:, LIGHT, ::_GRID, ::_GRID].reshape(3, 3, -1).take(self._grid_cells, axis=2)
        grid.partition(grid.shape[2] // 2)
        self._offsets = grid[:, :, grid.shape[2] // 2, None, None]
        change[:, LIGHT] -= self._offsets
        np.abs(change, out=magnitude)

        evidence[BRIGHTNESS_CHANGE] = magnitude[:, BRIGHTNESS]
        np.add(
            magnitude[:, 1::2],
            magnitude[:, 2::2],
            out=evidence[COLOUR_AND_EDGE_CHANGE].reshape(3, 2, *frame.grey.shape),
        )
        own = np.abs(frame.cells[1:])
        np.add(own[::2], own[1::2], out=evidence[SATURATION_AND_CONTRAST])
        np.add(*np.abs(self._references[FAST, EDGES]), out=evidence[FAST_CONTRAST])
        np.sqrt(evidence[:SLOW_SATURATION], out=evidence[:SLOW_SATURATION])

        step = change[SLOW, BRIGHTNESS]
        outside = np.abs(step - self._range_middle)
        outside -= self._range_reach
        np.sqrt(np.maximum(outside, 0, out=outside), out=evidence[UNSHAKEN_CHANGE])
        np.multiply(change[:LAST, BRIGHTNESS], 1 / 8, out=evidence[SLOW_STEP:LEVEL])
        np.multiply(frame.cells[BRIGHTNESS], 1 / 32, out=evidence[LEVEL])
        np.add(self._light, self._offsets[SLOW, BRIGHTNESS], out=evidence[LIGHT_STEP])
        evidence[LIGHT_STEP] *= 1 / 8

        self._values[LIGHT], self._values[3] = change[SLOW, LIGHT], evidence[SATURATION_AND_CONTRAST][1]
        self._samples = self._as_samples()
        density, _ = self._table.evaluate(self._samples)
        np.minimum(density[1], density[2], out=density[2])
        density[1] = density[0]
        np.sqrt(density[1:], out=evidence[DENSITY])

        labels = GreyHistogram(frame.grey, self._free_mask).labels(self._positions.clusters)
        position, self._cluster = self._positions.evaluate(frame.grey, labels)
        np.sqrt(np.minimum(position, 4, out=position), out=evidence[POSITION])
        return evidence

    def fine_change(self, frame: Appearance) -> Image:
        """Each working pixel's change of log brightness against the fast reference."""
        change: Image = frame.fine - self._fine
        change -= self._offsets[FAST, BRIGHTNESS, 0, 0]
        return change

    def learn(
        self, frame: Appearance, fine_change: Image, foreground: Image, absorb: Image | None, elapsed_s: float
    ) -> None:
        """`foreground` is each cell's probability. Cells in `absorb` are taken into the background at once."""
        evidence, references = self._evidence, self._references
        self.seen_s += elapsed_s
        cv2.accumulateWeighted(foreground, evidence[FOREGROUND], _share(elapsed_s, _FOREGROUND_S))
        free = self._free = cv2.dilate(foreground, _NEIGHBOURS)
        free *= -2.5
        free += 1.1
        free.clip(0, 1, out=free)

        # Under an object, a reference still follows the light of the whole picture.
        rate = free * _share(elapsed_s, _FAST_S)
        references[FAST] += rate * self._change[FAST]
        references[FAST, LIGHT] += self._offsets[FAST]
        self._fine += cv2.resize(rate, fine_change.shape[::-1]) * fine_change
        self._fine += self._offsets[FAST, BRIGHTNESS, 0, 0]
        references[LAST] = frame.cells

        self._untaught_s += elapsed_s
        if self._untaught_s >= _TICK_S:
            self._learn_slowly(frame, absorb, self._untaught_s)
            self._untaught_s = 0.0

    def _learn_slowly(self, frame: Appearance, absorb: Image | None, elapsed_s: float) -> None:
        free, magnitude, evidence = self._free, self._magnitude[:, BRIGHTNESS], self._evidence
        self._free_mask = (free > 0.5).view(np.uint8)
        cells = self._free_mask[::_GRID, ::_GRID].reshape(-1).nonzero()[0]
        if len(cells) < 16:
            # With the whole picture covered, there is nothing but the object to measure the light on.
            self._free_mask = np.ones_like(self._free_mask)
            cells = np.arange(free[::_GRID, ::_GRID].size)
        self._grid_cells = cells

        # When much of the picture has settled into something new, the slow reference is out of date.
        settled = np.count_nonzero((magnitude[SLOW] > 6 + 3 * magnitude[FAST]) & self._free_mask) / free.size
        youth = max(0.5, self.seen_s / 2)
        rate = free * _share(elapsed_s, 1 / (1 / min(_SLOW_S, youth) + 3 * max(0, settled - 0.04)))
        unrest_rate = free * _share(elapsed_s, min(_RESTLESS_S, youth))
        if absorb is not None:
            rate[absorb] = unrest_rate[absorb] = _share(elapsed_s, _FAST_S)
        slow = self._references[SLOW]
        slow += rate * self._change[SLOW]
        drift = _share(elapsed_s, _SLOW_S / 2)
        slow[LIGHT] += self._offsets[SLOW]
        slow[BRIGHTNESS] += drift * self._light

        # Capped at a multiple of what is usual, so that one missed visitor does not numb a cell.
        unrest = self._unrest[:2]
        unrest += unrest_rate * (np.minimum(magnitude[1:], 4 * unrest + 3) - unrest)
        cv2.accumulateWeighted(magnitude[LAST], self._unrest[2], _share(elapsed_s, _STIR_S))
        evidence[SEEN] += free * (elapsed_s / _SEEN_S)
        np.minimum(evidence[SEEN], 1, out=evidence[SEEN])

        # Each sample's bandwidth follows its cell's restlessness.
        widths = (self._unrest[0] > 2).astype(np.uint16) + (self._unrest[0] > 4.5) + (self._unrest[0] > 10)
        held = np.broadcast_to(free <= 0.5, self._samples.shape)
        self._table.learn(self._samples + 256 * widths, elapsed_s, held)
        self._positions.learn(self._cluster, elapsed_s, self._free_mask)
        self._uncounted_s += elapsed_s
        if self._uncounted_s >= _RECOUNT_S or settled > 0.3:
            self._recount_clusters()
        self._derive()

    def _derive(self) -> None:
        """Refresh what depends on the slow models alone."""
        slow, evidence = self._references[SLOW], self._evidence
        own = np.abs(slow[1:])
        np.sqrt(own[::2] + own[1::2], out=evidence[SLOW_SATURATION:UNSHAKEN_CHANGE])
        np.sqrt(self._unrest, out=evidence[RESTLESSNESS:SLOW_STEP])
        # A shaken camera shows a cell whatever its neighbours showed.
        low, high = cv2.erode(slow[BRIGHTNESS], _NEIGHBOURS), cv2.dilate(slow[BRIGHTNESS], _NEIGHBOURS)
        self._range_reach = (high - low) / 2
        self._range_middle = low + self._range_reach - slow[BRIGHTNESS]
        # The fast reference holds no objects, so its smooth difference from the slow one is light.
        rows, columns = self._light.shape
        gap = self._references[FAST, BRIGHTNESS] - slow[BRIGHTNESS]
        coarse = cv2.resize(gap, (columns // _GRID, rows // _GRID), interpolation=cv2.INTER_AREA)
        self._light = cv2.resize(cv2.medianBlur(coarse, 5), (columns, rows))

    def _as_samples(self) -> Image:
        self._values *= _SAMPLE_SCALE
        self._values += _SAMPLE_ZERO
        return self._values.clip(0, 255, out=self._values).astype(np.uint8)

    def _new_positions(self, grey: Image) -> PositionHistogram:
        histogram = GreyHistogram(grey)
        clusters = histogram.natural_clusters()
        return PositionHistogram(histogram.labels(clusters)[grey], clusters, 1, _HISTORY_S, self._provider)

    def _recount_clusters(self) -> None:
        """Start the histogram again if the background, objects aside, now has another number of clusters."""
        self._uncounted_s = 0.0
        grey = plain_grey(self._references[FAST, BRIGHTNESS])
        if GreyHistogram(grey).natural_clusters() != self._positions.clusters:
            self._positions = self._new_positions(grey)


def _share(elapsed_s: float, time_constant_s: float) -> float:
    return -math.expm1(-elapsed_s / time_constant_s)
