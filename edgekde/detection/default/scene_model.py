"""One scene's detector: has the fusion graph weigh the evidence about each frame, and decides what is learnt."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgekde.detection.default.absorption import Absorption
from edgekde.detection.default.background import Background, Comparison, Evidence
from edgekde.detection.default.concealment import Concealer
from edgekde.detection.default.fusion import GUIDE, as_score, cell_odds, enlarge, pixel_odds, visitor_odds
from edgekde.detection.default.priming import primed_background
from edgekde.detection.default.rain import RainFilter
from edgekde.detection.settings import Provider
from edgekde.types import Box, Image, Picture, Size

Weigh = Callable[[Evidence], tuple[Image, Image]]  # as `Fusion` does

# The background is updated this often, whatever the frame rate. While nothing changes there is less to keep up with.
_UPDATE_S, _QUIET_UPDATE_S = 0.39, 0.99
_YOUNG_S = 4.0  # until then the camera's noise is still being learnt, so updates do not slow down
_USUAL_STEP_S = 2.0  # after a gap in the stream one frame counts for no more, unless such gaps are the rule
_REPEAT_S = 0.2  # for how long what was found in a picture holds for its repeats
# The papers' scores and the recent results are of whole blocks, which change little between frames at 25 a second.
_BLOCKS_S = 0.09
_CROWDED = 0.15  # of the picture; objects that cover more uncover enough bright detail to pass for rain
_UNLIKELY = -2.5  # log odds at which a cell's probability counts as 0


@dataclass(slots=True)
class Result:
    """What was found in one frame. One that held nothing likely has no images.

    A frame that only repeats the last has no `comparison`. `score` is 128 plus each working pixel's scaled log odds,
    or 0 far from any change. `odds` and `visitor_odds` are the log odds for the cells and the blocks of the evidence's
    window.
    """

    picture: Picture
    intact_rows: int
    comparison: Comparison | None
    evidence: Evidence | None = None
    score: Image | None = None
    odds: Image | None = None
    visitor_odds: Image | None = None

    def repeated(self, picture: Picture, intact_rows: int) -> Result:
        return Result(picture, intact_rows, None, self.evidence, self.score, self.odds, self.visitor_odds)


class SceneModel:
    """For each frame call `examine`, and then `learn`.

    With `locates_light`, `light` is where the last update found a change of light. Only the fit turns off
    `clears_rain`.
    """

    clears_rain = True

    def __init__(self, first: Picture, weigh: Weigh, still_s: float, provider: Provider = "cpu") -> None:
        self.background = Background(first, provider)
        self.size = Size(first.size.width // 2, first.size.height // 2)
        self.nothing = np.zeros(self.size[::-1], np.uint8)
        self.nothing.flags.writeable = False
        self.light: Box | None = None
        self.locates_light = False
        self._weigh = weigh
        self._still_s = still_s
        self._concealer = Concealer(first)
        self._rain = RainFilter()
        self._absorption = Absorption(self.background.blocks.shape[1:], still_s)
        self._since_update_s = self._since_follow_s = self._last_step_s = 0.0
        self._examined_since_update = 0
        self._last = Result(first, len(first.luma), None)
        self._examined_s = self._looked_up_s = -math.inf

    @classmethod
    def primed(cls, ahead: Sequence[Picture], weigh: Weigh, still_s: float, provider: Provider = "cpu") -> SceneModel:
        """A model that is ready for the first of these pictures, having learnt from those that follow it."""
        model = cls(ahead[0], weigh, still_s, provider)
        model.background = primed_background(model._rain.prime(ahead) if cls.clears_rain else ahead, provider)
        return model

    def examine(self, picture: Picture, bias: float, elapsed_s: float) -> Result:
        """The picture is kept, and may be changed."""
        background = self.background
        intact_rows, thorough = self._concealer.conceal(picture), self._update_due(elapsed_s)
        background.move_on(elapsed_s)
        if self.clears_rain:
            picture = self._without_rain(picture)
        unexamined = None if thorough else background.gate.changed_since_examined(picture.luma)
        if unexamined is not None and self._repeats_last(picture, unexamined):
            return self._last.repeated(picture, intact_rows)
        # The last frame's images are let go first, so that this one's get memory that is still in the cache.
        self._last = Result(picture, intact_rows, None)
        comparison = background.compare(picture, unexamined)
        if comparison.window and (thorough or background.age_s >= self._looked_up_s + _BLOCKS_S):
            background.look_up(comparison, frozen=False)
            self._looked_up_s = background.age_s
        self._last, self._examined_s = self._judge(comparison, intact_rows, bias), background.age_s
        return self._last

    def examine_frozen(self, picture: Picture, bias: float) -> Result:
        """As `examine`, for a frame that is to leave the model exactly as it was."""
        background = self.background
        background.refresh_planes()
        planes = background.blocks.copy()
        intact_rows = self._concealer.conceal(picture)
        comparison = background.compare(self._rain.cleared(picture))
        background.look_up(comparison, frozen=True)
        result = self._judge(comparison, intact_rows, bias)
        background.blocks[:] = planes
        return result

    def learn(self, result: Result, elapsed_s: float, visitors: Sequence[Box] = ()) -> None:
        """Within the boxes of `visitors` nothing is learnt, even where nothing was found."""
        background, comparison, update_due = self.background, result.comparison, self._update_due(elapsed_s)
        self._last_step_s = elapsed_s = min(elapsed_s, max(_USUAL_STEP_S, 3 * self._last_step_s))
        self._since_update_s += elapsed_s
        if comparison and comparison.window:
            background.gate.note_examined(comparison.relit_luma, comparison.window)
            self._examined_since_update += 1
        background.detail.remember(result.picture.luma, comparison.light[0] if comparison else 0, background.age_s)
        self._concealer.remember(result.picture, result.intact_rows, elapsed_s)
        self._since_follow_s += elapsed_s
        if not update_due and self._since_follow_s < _BLOCKS_S:
            return
        foreground, visitor = self._probabilities(result)
        background.recent.follow(foreground, visitor, self._since_follow_s)
        self._since_follow_s = 0.0
        if update_due and comparison:
            self.light = background.relit_box(comparison) if self.locates_light else None
            self._update(result, comparison, foreground, visitors)
            self._since_update_s, self._examined_since_update = 0.0, 0

    @property
    def _is_occupied(self) -> bool:
        return self.background.recent.occupied is not None

    @property
    def _is_crowded(self) -> bool:
        occupied = self.background.recent.occupied
        return occupied is not None and cv2.countNonZero(occupied) > _CROWDED * occupied.size

    def _without_rain(self, picture: Picture) -> Picture:
        rain, now_s = self._rain, self.background.age_s
        # Rain keeps most of the picture changing, so a calm scene need not be checked for it.
        if rain.is_due(now_s) and (rain.is_raining or self._last.evidence) and not self._is_crowded:
            rain.check(picture.luma, self.background.detail.earlier_luma, now_s)
        rain.move_on(picture.luma, now_s)
        return rain.cleared(picture)

    def _repeats_last(self, picture: Picture, unexamined: Image) -> bool:
        """Whether the last result still holds, because the picture is the same apart from noise."""
        background, was_empty = self.background, self._last.score is None and not self._is_occupied
        if not (was_empty or background.age_s < self._examined_s + _REPEAT_S):
            return False
        return not (cv2.hasNonZero(unexamined) or background.gate.is_recoloured(picture))

    def _update_due(self, elapsed_s: float) -> bool:
        # A clock in the picture, or a key frame, gets one look now and then. That is no reason to hurry.
        busy = self._examined_since_update > 1 or self._is_occupied or self.background.age_s < _YOUNG_S
        return self._since_update_s + elapsed_s >= (_UPDATE_S if busy else _QUIET_UPDATE_S)

    def _judge(self, comparison: Comparison, intact_rows: int, bias: float) -> Result:
        result, window = Result(comparison.picture, intact_rows, comparison), comparison.window
        if not window:
            return result
        evidence = result.evidence = self.background.evidence(comparison, window)
        context, detail = self._weigh(evidence)
        context[0] += bias
        odds, visitor = cell_odds(context, detail, enlarge), visitor_odds(context) + bias
        if self._absorption.cells is not None:
            absorbed = self._absorption.cells[window.cells]
            odds[absorbed] = visitor[absorbed[::2, ::2]] = 4 * _UNLIKELY
        if cv2.minMaxLoc(visitor)[1] < _UNLIKELY / 2 and cv2.minMaxLoc(odds)[1] < _UNLIKELY / 2:
            return result
        result.odds, result.visitor_odds = odds, visitor
        result.score = np.zeros(self.nothing.shape, np.uint8)
        odds = pixel_odds(odds, context, cv2.LUT(evidence.change, GUIDE), enlarge)
        as_score(odds, result.score[window.pixels])
        if intact_rows < len(comparison.picture.luma):
            result.score[intact_rows // 2 :] = 0
        return result

    def _probabilities(self, result: Result) -> tuple[Image, Image] | tuple[None, None]:
        """Out of 255: of foreground in each cell, and of a visitor in each block."""
        if not result.evidence or result.odds is None or result.visitor_odds is None:
            return None, None
        foreground = np.zeros(self.background.cells.shape[1:], np.uint8)
        visitor = np.zeros(self.background.blocks.shape[1:], np.uint8)
        _fill_probability(foreground[result.evidence.window.cells], result.odds)
        _fill_probability(visitor[result.evidence.window.blocks], result.visitor_odds)
        return foreground, visitor

    def _update(self, result: Result, comparison: Comparison, found: Image | None, visitors: Sequence[Box]) -> None:
        background, elapsed_s = self.background, self._since_update_s
        kept = np.zeros(comparison.changed.shape, np.uint8)
        for box in visitors:
            left, top, right, bottom = box.xyxy(Size(self.size.width // 2, self.size.height // 2))
            kept[top:bottom, left:right] = 255
        foreground = kept if found is None else cv2.max(kept, found)
        absorbed = self._absorption.cells
        if absorbed is not None:
            foreground[absorbed] = 0
        background.update(comparison, foreground, absorbed, elapsed_s)
        if result.score is None and self._absorption.is_idle:
            return
        background.refresh_planes()
        score = self.nothing if result.score is None else result.score
        kept_blocks = cv2.dilate(kept, np.ones((4, 4), np.uint8))[1::2, 1::2] > 0 if visitors else None
        self._absorption.update(score, background.blocks, kept_blocks, elapsed_s)


def _fill_probability(out: Image, odds: Image) -> None:
    """Out of 255, and by a straight line in place of the logistic curve, so that it reaches both ends."""
    cv2.addWeighted(odds, 127.5 / -_UNLIKELY, odds, 0, 127.5, out, cv2.CV_8U)
