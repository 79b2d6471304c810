"""One scene's detector: gathers the evidence, has the fusion graph weigh it, and decides what is learnt."""

from collections.abc import Callable

import cv2
import numpy as np

from edgekde.detection import planes
from edgekde.detection.appearance import Appearance, appearance
from edgekde.detection.background import Background
from edgekde.detection.damage import Concealer
from edgekde.detection.patience import Patience
from edgekde.detection.settings import Provider
from edgekde.types import SCORE_PER_LOG_ODDS, Image, Picture

# Takes `evidence`, and gives each cell's log odds of foreground, and their slope against a pixel's own change.
Weigh = Callable[..., list[Image]]

_TYPICAL_CHANGE = 3.0  # the square root of a change at which a pixel's odds are its cell's
_LESSON_S = 0.19  # the background learns about five times a second, whatever the frame rate
_LONGEST_STEP_S = 2.0  # after a gap in the stream, one frame must not count for all of it
_UNLIKELY = -2.5  # log odds at which a cell's probability counts as 0


class Fusion:
    def __init__(self, first: Picture, weigh: Weigh, still_s: float, provider: Provider = "cpu") -> None:
        self.frame = appearance(first)
        self.background = Background(self.frame, provider)
        self.concealer = Concealer(first)
        self._weigh = weigh
        self._patience = Patience(self.frame.grey.shape, still_s)
        self._nothing = np.zeros(self.frame.grey.shape, np.float32)
        self._occupied = False
        self._untaught_s = 0.0

    def score(self, picture: Picture, bias: float, elapsed_s: float | None) -> Image:
        """uint8 for each pixel of a picture at the working size: 128 plus its scaled log odds, or 0 far from any.

        With `elapsed_s` None, nothing is learnt.
        """
        background = self.background
        picture, intact = self.concealer.conceal(picture)
        frame = self.frame = appearance(picture)
        score, foreground = np.zeros_like(picture.luma), self._nothing
        # Most frames of most cameras show nothing new, and need no more than this comparison.
        busy = background.compare(frame) or self._occupied
        lesson = elapsed_s is not None and self._untaught_s + elapsed_s >= _LESSON_S
        if busy or lesson:
            background.weigh_up(frame)
        if busy:
            foreground = self._find(frame, bias, score)
            score[intact:] = 0
        if elapsed_s is not None:
            elapsed_s = min(elapsed_s, _LONGEST_STEP_S)
            self._occupied = foreground is not self._nothing
            self._untaught_s += elapsed_s
            self.concealer.remember(picture, intact, elapsed_s)
            background.follow(frame, foreground, elapsed_s)
        if lesson:
            background.learn(frame, foreground, self._patience.absorb, self._untaught_s)
            stir, seen = background.evidence[planes.STIR], background.evidence[planes.SEEN]
            self._patience.update(foreground > 0.5, stir, seen, self._untaught_s)
            self._untaught_s = 0.0
        return score

    def _find(self, frame: Appearance, bias: float, score: Image) -> Image:
        """Fills in `score`, and returns each cell's probability of foreground."""
        odds, slope = self._weigh(evidence=self.background.evidence[None])[0][0]
        odds += bias
        if self._patience.absorb is not None:
            odds[self._patience.absorb], slope[self._patience.absorb] = 3 * _UNLIKELY, 0
        x, y, width, height = cv2.boundingRect((odds > _UNLIKELY).view(np.uint8))
        if not width:
            return self._nothing

        # Within a cell, the pixels that changed most are the likeliest to be the object.
        cells = slice(max(0, y - 1), y + height + 1), slice(max(0, x - 1), x + width + 1)
        pixels = slice(2 * cells[0].start, 2 * cells[0].stop), slice(2 * cells[1].start, 2 * cells[1].stop)
        fine = guide(self.background.references.fine_change(frame, pixels))
        fine *= cv2.resize(slope[cells], fine.shape[::-1])
        cell_odds = cv2.resize(odds[cells], fine.shape[::-1])
        cv2.addWeighted(fine, SCORE_PER_LOG_ODDS, cell_odds, SCORE_PER_LOG_ODDS, 128, score[pixels], cv2.CV_8U)

        probability: Image = odds * (-0.5 / _UNLIKELY)
        probability += 0.5
        return probability.clip(0, 1, out=probability)


def guide(fine_change: Image) -> Image:
    """What the slope multiplies: -3 for a pixel that has not changed, up to 3."""
    root = np.sqrt(np.abs(fine_change, out=fine_change), out=fine_change)
    root -= _TYPICAL_CHANGE
    return cv2.threshold(root, _TYPICAL_CHANGE, 0, cv2.THRESH_TRUNC, root)[1]
