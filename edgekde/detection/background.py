"""What the default subtractor remembers of a scene, and the evidence that this gives about a new frame."""

import cv2
import numpy as np

from edgekde.detection import planes
from edgekde.detection.appearance import BRIGHTNESS, COLOUR, EDGES, Appearance
from edgekde.detection.density import DensityTable
from edgekde.detection.kernels import kernel_rows
from edgekde.detection.ranks import Ranks
from edgekde.detection.references import FAST, FAST_S, LAST, SLOW, SLOW_S, References, share
from edgekde.detection.scaling import halved
from edgekde.detection.settings import Provider
from edgekde.detection.window import Window
from edgekde.types import Box, Image

_RESTLESS_S, _STIR_S, _FOREGROUND_S, _SEEN_S = 4.0, 0.7, 0.25, 6.0
# A sample is a block's change against the slow reference, as a byte: 128 plus this many steps to the unit.
_SAMPLES, _HISTORY_S, _LEVELS, _SAMPLE_STEPS = 32, 20.0, 64, 2.5
# It takes the first bandwidth, or the next for each of these steps that its block's restlessness passes.
_BANDWIDTHS, _RESTLESS_STEPS = (7, 11, 18, 30), (1.5, 4, 9)
_ROWS = np.vstack([kernel_rows("cosine", bandwidth, _LEVELS) for bandwidth in _BANDWIDTHS])
_FIRST_ROW = (256 * np.searchsorted(_RESTLESS_STEPS, np.arange(256) / 4)).astype(np.uint16)
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_LATELY = 0.2
_USUAL_RANK = 4  # a higher density of a cluster's positions says no more
_RELIT = 7  # log brightness, about 8%
_QUIET_TIMES, _QUIET_PLUS = 3, 7  # a block is quiet up to this many times its usual novelty, plus this


class Background:
    """For each frame: `compare`, and `follow` at the end. Between them, `evidence` and `learn` need `look_up`."""

    def __init__(self, first: Appearance, provider: Provider) -> None:
        cells, blocks = first.cells.shape[1:], first.blocks.shape[1:]
        self.references = References(first)
        self.ranks = Ranks(cv2.convertScaleAbs(first.cells[BRIGHTNESS]), provider)
        self.blocks = np.zeros((planes.BLOCK_PLANES, *blocks), np.float32)
        self.whole = Window(0, 0, blocks[1], blocks[0])
        self.seen_s = 0.0
        self._learnt_cells = np.zeros((planes.CELL_PLANES - planes.SLOW_CONTRAST, *cells), np.float32)
        self._restlessness = np.full(cells, 2, np.float32)
        self._noise, self._stir, self._usual_novelty = self._unrest = np.full((3, *blocks), 2, np.float32)
        self._novelty = np.zeros(blocks, np.float32)
        self._samples = np.full(first.blocks.shape, 128, np.uint8)
        self._table = DensityTable(self._samples.astype(np.uint16), _ROWS, _SAMPLES, _HISTORY_S, provider)
        self._position = np.zeros(cells, np.float32)
        self._derive()

    def compare(self, frame: Appearance) -> Image:
        """The blocks worth a closer look: new to both references by more than their noise, or lately foreground."""
        self.references.compare(frame)
        sizes = np.abs(self.references.block_change[:LAST])
        slow, fast = sizes[:, 0] + sizes[:, 1] + sizes[:, 2]
        self._novelty = np.minimum(slow, fast)
        busy: Image = self._novelty > self._quiet
        busy |= self.blocks[planes.FOREGROUND] > _LATELY
        return busy.view(np.uint8)

    def look_up(self, frame: Appearance, frozen: bool) -> None:
        """Run both papers' graphs on the compared frame."""
        change = self.references.block_change[SLOW]
        flat = change.reshape(-1, change.shape[-1])
        self._samples = cv2.addWeighted(flat, _SAMPLE_STEPS, flat, 0, 128, dtype=cv2.CV_8U).reshape(change.shape)
        np.sqrt(self._table.evaluate(self._samples), out=self.blocks[planes.DENSITY])
        grey = cv2.convertScaleAbs(frame.cells[BRIGHTNESS])
        self._position = self.ranks.evaluate(grey, self.references.step(LAST), frozen)

    def evidence(self, frame: Appearance, window: Window) -> dict[str, Image]:
        """The fusion graph's inputs for one window."""
        references, own = self.references, frame.cells[window.cells]
        cells = np.empty((planes.CELL_PLANES, *own.shape[1:]), np.float32)
        change, steps = references.cell_change(own, window), cells[planes.STEPS]
        steps[:LAST] = change[:, BRIGHTNESS]
        np.subtract(own[BRIGHTNESS], references.last.cells[BRIGHTNESS][window.cells], out=steps[LAST])
        steps[LAST] -= references.step(LAST)
        np.abs(steps, out=cells[planes.BRIGHTNESS_CHANGE])
        np.abs(change, out=change)
        np.add(change[:, 1::2], change[:, 2::2], out=cells[planes.COLOUR_AND_EDGE_CHANGE].reshape(2, 2, *own.shape[1:]))
        _length(own[EDGES], cells[planes.CONTRAST])
        cv2.threshold(self._position[window.cells], _USUAL_RANK, 0, cv2.THRESH_TRUNC, cells[planes.POSITION])
        _take_roots(cells[: planes.STEPS.start])
        cells[planes.SLOW_CONTRAST :] = self._learnt_cells[window.cells]

        blocks = self.blocks[window.blocks].copy()
        np.sqrt(_length(frame.blocks[COLOUR][window.blocks]), out=blocks[planes.SATURATION])
        blocks[planes.SLOW_LIGHT : planes.DENSITY.start] += references.offsets[:LAST, BRIGHTNESS]
        return {"cells": cells[None], "blocks": blocks[None]}

    def learn(self, frame: Appearance, foreground: Image, absorb: Image | None, elapsed_s: float) -> None:
        """`foreground` is each cell's probability, out of 255. Cells in `absorb` are learnt at once."""
        references = self.references
        free = _clipped(1.1 - np.float32(2.5 / 255) * cv2.dilate(foreground, _NEIGHBOURS))
        free_blocks = halved(free)
        clear = free_blocks > 0.7
        slow, fast, last = np.abs(references.block_change[:, BRIGHTNESS])
        change = references.cell_change(frame.cells, self.whole)

        # When much of the picture has settled into something new, the slow reference is out of date.
        settled = np.count_nonzero((slow > 6 + 3 * fast) & clear) / clear.size
        youth_s = max(0.5, self.seen_s / 2)
        rate = free * share(elapsed_s, 1 / (1 / min(SLOW_S, youth_s) + 3 * max(0, settled - 0.04)))
        unrest_rate = free * share(elapsed_s, min(_RESTLESS_S, youth_s))
        if absorb is not None:
            rate[absorb] = unrest_rate[absorb] = share(elapsed_s, FAST_S)
        references.learn(frame, change, free, rate, elapsed_s)
        references.meter_on(clear)

        _settle(self._restlessness, np.abs(change[FAST, BRIGHTNESS]), unrest_rate)
        block_rate = halved(unrest_rate)
        _settle(self._noise, last, block_rate)
        _settle(self._usual_novelty, self._novelty, block_rate)
        cv2.accumulateWeighted(last, self._stir, share(elapsed_s, _STIR_S))
        # On a picture that never changes, these would fade into denormals, which are many times slower.
        for fading in (self._restlessness, self._unrest):
            fading += 1e-7
        seen = self.blocks[planes.SEEN]
        _clipped(cv2.scaleAdd(free_blocks, elapsed_s / _SEEN_S, seen), seen)

        self._table.learn(self._samples + self._first_row, elapsed_s, np.array([~clear] * len(self._samples)))
        self.ranks.learn((free > 0.5).view(np.uint8), elapsed_s)
        if self.ranks.recount_due or settled > 0.3:
            self.ranks.recount(cv2.convertScaleAbs(references.cells[FAST, BRIGHTNESS]))
        self._derive()

    def follow(self, frame: Appearance, foreground: Image, elapsed_s: float) -> None:
        self.seen_s += elapsed_s
        self.references.follow(frame)
        self.ranks.follow(self.references.step(LAST))
        recent, weight = self.blocks[planes.FOREGROUND], share(elapsed_s, _FOREGROUND_S)
        cv2.addWeighted(recent, 1 - weight, halved(foreground).astype(np.float32), weight / 255, 1e-7, recent)

    def relit(self) -> Box | None:
        """Where the compared frame is evenly brighter or darker than a moment before, away from any object."""
        change = self.references.block_change[FAST, BRIGHTNESS]
        step = self.references.step(FAST)
        if abs(step) + np.abs(change).max() < _RELIT:
            return None
        even = np.abs(cv2.blur(change, (7, 7)) + step) > _RELIT
        even &= cv2.blur(self.blocks[planes.FOREGROUND], (9, 9)) < 0.01
        if np.count_nonzero(even) < even.size / 25:
            return None
        x, y, width, height = cv2.boundingRect(even.view(np.uint8))
        rows, columns = even.shape
        return Box(x / columns, y / rows, (x + width) / columns, (y + height) / rows)

    def _derive(self) -> None:
        """Refresh what changes only with learning."""
        references, cells, blocks = self.references, self._learnt_cells, self.blocks
        sizes = np.abs(references.cells[:, EDGES])
        np.add(sizes[:, 0], sizes[:, 1], out=cells[:2])
        cells[2], cells[3] = self._restlessness, references.cells[FAST, BRIGHTNESS]
        _take_roots(cells[:3])
        _length(references.blocks[SLOW, COLOUR], blocks[planes.SLOW_SATURATION])
        blocks[planes.NOISE : planes.SLOW_LIGHT] = self._unrest[:2]
        _take_roots(blocks[planes.SLOW_SATURATION : planes.SLOW_LIGHT])
        blocks[planes.SLOW_LEVEL] = references.blocks[SLOW, BRIGHTNESS]
        halved(references.light, blocks[planes.SLOW_LIGHT])
        self._first_row = cv2.LUT(cv2.convertScaleAbs(halved(self._restlessness), alpha=4), _FIRST_ROW)
        self._quiet = _QUIET_TIMES * self._usual_novelty + _QUIET_PLUS


def _clipped(values: Image, out: Image | None = None) -> Image:
    """To the range 0 to 1, several times faster than NumPy does it."""
    return cv2.threshold(cv2.threshold(values, 0, 0, cv2.THRESH_TOZERO)[1], 1, 1, cv2.THRESH_TRUNC, out)[1]


def _settle(usual: Image, latest: Image, rate: Image) -> None:
    """A running mean, of values capped at a multiple of it, so that one missed visitor does not numb a cell."""
    usual += rate * (np.minimum(latest, 4 * usual + 3) - usual)


def _length(pair: Image, out: Image | None = None) -> Image:
    sizes = np.abs(pair)
    length: Image = np.add(sizes[0], sizes[1], out=out)
    return length


def _take_roots(stack: Image) -> None:
    """In place. OpenCV's is twice as fast as NumPy's."""
    flat = stack.reshape(-1, stack.shape[-1])
    cv2.sqrt(flat, flat)
