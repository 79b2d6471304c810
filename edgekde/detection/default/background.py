"""All that the default detector remembers of a scene, and the evidence that this gives about a frame."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgekde.detection.default.appearance import BRIGHTNESS, NEUTRAL, Differences, appearance, relit
from edgekde.detection.default.averaging import FLOOR, clip_to_unit, follow_usual, weight
from edgekde.detection.default.cluster_evidence import ClusterEvidence
from edgekde.detection.default.density_evidence import DensityEvidence
from edgekde.detection.default.detail import DETAIL_S, STEPS_PER_LEVEL, Change, Detail
from edgekde.detection.default.evidence_planes import Block, Cell
from edgekde.detection.default.gate import Gate
from edgekde.detection.default.recent_results import RecentResults
from edgekde.detection.default.references import FAST_S, SLOW_S, Light, References, without_light
from edgekde.detection.default.window import Window, around
from edgekde.detection.scaling import halved
from edgekde.detection.settings import Provider
from edgekde.types import Box, Image, Picture

_USUAL_S = 6.0  # the time constant of a place's usual change; it spans a few of a camera's key frames
_RECENT_S, _LASTING_S = 0.7, 5.0  # and those of its temporal change, foreground or not
_SEEN_S = 6.0  # a background that has been seen for this long is fully trusted
_SWITCH_STEP = 12  # a step of log brightness, 14%, that only a lamp or the camera's exposure makes between updates
_SWITCH_FADE_S = 1.5
_RELIT = 7  # a smaller step of log brightness, under 8%, is not worth telling users about
_PAPER_UPDATE_S = 0.75  # the papers' models remember 20 s, so they need not learn at every update
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(slots=True)
class Comparison:
    """A frame beside the background. `relit` and `relit_luma` have the change of light taken out.

    `changed` marks the cells that differ from the background, and `window` is the part that is to be examined.
    """

    picture: Picture
    appearance: Image
    light: Light
    relit: Image
    relit_luma: Image
    detail_change: Change
    changed: Image
    window: Window | None


class Evidence(NamedTuple):
    """For one window: the fusion graph's two inputs, and each working pixel's change and temporal change."""

    window: Window
    cells: Image
    blocks: Image
    change: Image
    temporal_change: Image


class Background:
    """`cells` and `blocks` hold the evidence for the whole picture, apart from the planes of detail."""

    def __init__(self, first: Picture, provider: Provider) -> None:
        look = appearance(first)
        cells = look.shape[1:]
        blocks = cells[0] // 2, cells[1] // 2
        self.age_s = 0.0
        self.cells = np.zeros((Cell.DETAIL_CHANGE, *cells), np.uint8)
        self.blocks = np.zeros((len(Block), *blocks), np.uint8)
        self.whole = Window(0, 0, cells[1], cells[0])
        self.references, self.detail, self.gate = References(look), Detail(first), Gate(first)
        self.densities = DensityEvidence(blocks, provider)
        self.clusters = ClusterEvidence(halved(look[BRIGHTNESS]), provider)
        self.recent = RecentResults(self.blocks[Block.RECENT_FOREGROUND : Block.RECENT_VISITOR + 1])
        self._from_slow = Differences(self.references.slow, self.cells[Cell.SLOW_BRIGHTNESS_CHANGE :])
        self._from_fast = Differences(self.references.fast, self.cells[Cell.FAST_BRIGHTNESS_CHANGE :])
        # From a flat grey, the difference in colour is the saturation, and that in edges is their strength.
        self._from_grey = Differences(np.full_like(look, NEUTRAL), np.empty((3, *cells), np.uint8))
        # Of brightness, of colour and of detail; and then the usual, recent and lasting temporal change.
        self._usual_change = np.full((3, *cells), 3, np.float32)
        self._temporal_change = np.full((3, *blocks), 3, np.float32)
        self._seen = np.zeros(blocks, np.float32)
        self._switched = self._usual_changed_share = self._since_paper_update_s = 0.0
        self._note_update(first)

    def move_on(self, elapsed_s: float) -> None:
        self.age_s += elapsed_s
        self.detail.move_on(self.age_s)

    def compare(self, picture: Picture, unexamined: Image | None = None) -> Comparison:
        """With the gate's marks for what is `unexamined`, what was passed over before is passed over again."""
        gate, look = self.gate, appearance(picture)
        light = self.references.meter(look)
        relit_look, luma = without_light(look, light), relit(picture.luma, -light[0], picture.full_range)
        self._from_slow.fill(relit_look)
        self._from_fast.fill(relit_look)
        change = self.detail.change(luma)
        marks = changed = gate.detail_changed(change.cells)
        if unexamined is not None:
            marks = cv2.min(changed, gate.changed_since_examined(luma) if light[0] else unexamined)
        window = around(marks | gate.colour_changed(self._from_fast.colour), self.recent.occupied)
        return Comparison(picture, look, light, relit_look, luma, change, changed, window)

    def look_up(self, frame: Comparison, frozen: bool) -> None:
        """Run both papers' graphs on the compared frame. One with a window needs this before all else."""
        blocks = self.blocks
        self.densities.evaluate(
            halved(frame.relit[BRIGHTNESS]),
            blocks[Block.SLOW_BRIGHTNESS],
            halved(self._from_slow.colour),
            halved(frame.detail_change.cells),
            blocks[Block.BRIGHTNESS_DENSITY : Block.DETAIL_DENSITY + 1],
        )
        self.clusters.evaluate(
            halved(frame.appearance[BRIGHTNESS]), frame.light[0], frozen, blocks[Block.CLUSTER_POSITION]
        )

    def evidence(self, frame: Comparison, window: Window) -> Evidence:
        self.refresh_planes()
        brightness, references = frame.relit[BRIGHTNESS], self.references
        cv2.subtract(brightness, references.slow[BRIGHTNESS], self.cells[Cell.BRIGHTER_THAN_SLOW])
        halved(cv2.subtract(brightness, references.fast[BRIGHTNESS]), self.blocks[Block.BRIGHTER_THAN_FAST])
        self.cells[Cell.EDGES] = self._from_grey.fill(frame.appearance).edges
        halved(self._from_grey.colour, self.blocks[Block.SATURATION])
        known = self.cells[window.cells]
        cells = np.empty((len(Cell), *known.shape[1:]), np.uint8)
        cells[: len(known)] = known
        change = frame.detail_change
        cells[Cell.DETAIL_CHANGE] = change.cells[window.cells]
        temporal_change = self.detail.evidence(frame.relit_luma, change, window, cells[Cell.BEYOND_NOISE :])
        blocks = self.blocks[window.blocks].copy()
        blocks[Block.LIGHT_STEP] = min(255, 2 * abs(frame.light[0]))
        blocks[Block.CHANGED_SHARE] = round(255 * _share(frame.changed))
        blocks[Block.LAG] = min(255, round(100 * self.detail.lag_s))
        return Evidence(window, cells, blocks, change.pixels[window.pixels], temporal_change)

    def update(self, frame: Comparison, foreground: Image, absorb: Image | None, elapsed_s: float) -> None:
        """Learn the frame, except under `foreground`. The cells of `absorb` are learnt at once."""
        # A cell is free to learn in full up to a probability of 4% beside it, and not at all from 44%.
        free = clip_to_unit(1.1 - np.float32(2.5 / 255) * cv2.dilate(foreground, _NEIGHBOURS))
        # A visitor whose outline is not known, as one who was there from the start, must not pass for usual change.
        # Some of it is learnt all the same, in case it is a tree.
        visitor = cv2.resize(self.blocks[Block.RECENT_VISITOR], free.shape[::-1])
        calm = free * (1 - np.float32(0.85 / 255) * visitor)
        slow_change, fast_change = self._from_slow.brightness, self._from_fast.brightness
        # When more than a twenty-fifth of the picture has settled into something new, the references are out of date.
        settled = _share(((slow_change > cv2.convertScaleAbs(fast_change, None, 3, 6)) & (free > 0.7)).view(np.uint8))
        hurry_hz = 3 * max(0, settled - 0.04)

        def share(time_constant_s: float, extra_hz: float = 0) -> float:
            # A young background is little more than its first frame, which must not outvote later ones for long.
            return weight(elapsed_s, 1 / (1 / min(time_constant_s, max(FAST_S, self.age_s / 2)) + extra_hz))

        def rate(where: Image, usual_rate: float) -> Image:
            rates = where * usual_rate
            if absorb is not None:
                rates[absorb] = weight(elapsed_s, FAST_S)
            return rates

        self._update_usual_changes(frame, rate(calm, share(_USUAL_S)), elapsed_s)
        self._seen = clip_to_unit(cv2.scaleAdd(halved(calm), elapsed_s / _SEEN_S, self._seen))
        switch = min(1, abs(frame.light[0]) / _SWITCH_STEP) ** 2
        self._switched = max(switch, self._switched * (1 - weight(elapsed_s, _SWITCH_FADE_S)))
        self.references.update(frame.appearance, frame.light, free, rate(free, share(SLOW_S, hurry_hz)), elapsed_s)
        self.detail.update(frame.picture.luma, frame.light[0], rate(free, share(DETAIL_S, hurry_hz)))
        self._update_papers(frame, calm, share(_USUAL_S), elapsed_s)
        self.clusters.follow(frame.light[0])
        if self.clusters.recount_due or settled > 0.3:  # a third of the picture is new, and may need other clusters
            self.clusters.recount(halved(self.references.fast[BRIGHTNESS]))
        self._note_update(frame.picture)

    def relit_box(self, frame: Comparison) -> Box | None:
        """Where the frame is evenly brighter or darker than a moment before, away from any object."""
        step = cv2.subtract(frame.appearance[BRIGHTNESS], self.references.fast[BRIGHTNESS], dtype=cv2.CV_16S)
        even = cv2.convertScaleAbs(cv2.blur(halved(step), (7, 7))) > _RELIT
        if not even.any():
            return None
        even &= cv2.blur(self.blocks[Block.RECENT_FOREGROUND], (9, 9)) < 3
        if np.count_nonzero(even) < even.size / 25:
            return None
        x, y, width, height = cv2.boundingRect(even.view(np.uint8))
        rows, columns = even.shape
        return Box(x / columns, y / rows, (x + width) / columns, (y + height) / rows)

    def _update_papers(self, frame: Comparison, calm: Image, noise_rate: float, elapsed_s: float) -> None:
        """And each pixel's noise, which changes as slowly."""
        self._since_paper_update_s += elapsed_s
        if self._since_paper_update_s < _PAPER_UPDATE_S:
            return
        if not frame.window:
            self.look_up(frame, frozen=False)
        elapsed_s, self._since_paper_update_s = self._since_paper_update_s, 0
        clear = halved(calm) > 0.6
        self.detail.update_noise(frame.picture.luma, noise_rate, clear.view(np.uint8))
        self.densities.update(halved(self._usual_change[0]), ~clear, elapsed_s)
        self.clusters.update(clear.view(np.uint8), elapsed_s)

    def _update_usual_changes(self, frame: Comparison, rate: Image, elapsed_s: float) -> None:
        latest = np.array([self._from_fast.brightness, self._from_fast.colour, frame.detail_change.cells])
        follow_usual(self._usual_change, latest, rate, headroom=4)
        temporal, (usual, recent, lasting) = (
            halved(self.detail.temporal_change(frame.relit_luma)),
            self._temporal_change,
        )
        follow_usual(usual, temporal, halved(rate), headroom=2 * STEPS_PER_LEVEL)
        cv2.accumulateWeighted(temporal, recent, weight(elapsed_s, _RECENT_S))
        cv2.accumulateWeighted(temporal, lasting, weight(elapsed_s, min(_LASTING_S, _RECENT_S + self.age_s)))
        self._temporal_change += FLOOR
        self._usual_changed_share += weight(elapsed_s, _LASTING_S) * (_share(frame.changed) - self._usual_changed_share)

    def _note_update(self, picture: Picture) -> None:
        self.gate.update(picture, self._usual_change[2], self._usual_change[1])
        halved(self.references.slow[BRIGHTNESS], self.blocks[Block.SLOW_BRIGHTNESS])
        self._planes_are_stale = True

    def refresh_planes(self) -> None:
        """Bring the planes of what has been learnt up to date. A quiet scene goes many updates without needing them.

        The factors spread each plane's usual values over a byte.
        """
        if not self._planes_are_stale:
            return
        self._planes_are_stale = False
        references, cells, blocks = self.references, self.cells, self.blocks
        brightness, colour, detail = self._usual_change
        cells[Cell.SLOW_EDGES] = self._from_grey.fill(references.slow).edges
        cv2.convertScaleAbs(brightness, cells[Cell.USUAL_BRIGHTNESS_CHANGE], 8)
        halved(self._from_grey.colour, blocks[Block.SLOW_SATURATION])
        halved(self._from_grey.fill(references.fast).edges, blocks[Block.FAST_EDGES])
        halved(self.detail.texture, blocks[Block.REFERENCE_TEXTURE])
        cv2.convertScaleAbs(halved(references.local_light), blocks[Block.LOCAL_LIGHT], 4)
        cv2.convertScaleAbs(halved(colour), blocks[Block.USUAL_COLOUR_CHANGE], 8)
        cv2.convertScaleAbs(halved(detail), blocks[Block.USUAL_DETAIL_CHANGE], 2)
        temporal = blocks[Block.USUAL_TEMPORAL_CHANGE : Block.LASTING_TEMPORAL_CHANGE + 1].reshape(-1, blocks.shape[-1])
        cv2.convertScaleAbs(self._temporal_change.reshape(temporal.shape), temporal, 2)
        cv2.convertScaleAbs(self._seen, blocks[Block.BACKGROUND_SEEN], 255)
        blocks[Block.LIGHT_SWITCHED] = round(255 * self._switched)
        blocks[Block.USUAL_CHANGED_SHARE] = round(255 * self._usual_changed_share)


def _share(marks: Image) -> float:
    return cv2.countNonZero(marks) / marks.size
