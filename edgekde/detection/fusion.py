"""One scene's detector: gathers the evidence, has the fusion graph weigh it, and decides what is learnt."""

from collections.abc import Callable

import cv2
import numpy as np

from edgekde.detection.appearance import appearance
from edgekde.detection.background import Background
from edgekde.detection.damage import Concealer
from edgekde.detection.patience import Patience
from edgekde.detection.references import FAST
from edgekde.detection.settings import Provider
from edgekde.detection.window import Window, around
from edgekde.types import SCORE_PER_LOG_ODDS, Box, Detection, Image, Picture

# The fusion graph: from `cells` and `blocks` of evidence to `context` and `detail`.
Weigh = Callable[..., list[Image]]

# What the graph's slope multiplies, for each change of a pixel: from -3 for none, up to 3.
GUIDE = np.minimum(np.sqrt(np.arange(256, dtype=np.float32)) - 3, 3)

_LESSON_S = 0.39  # the background learns two or three times a second, whatever the frame rate
_LONGEST_STEP_S = 2.0  # after a gap in the stream, one frame must not count for all of it
_UNLIKELY = -2.5  # log odds at which a cell's probability counts as 0
_WARM_UP_S = 1.0


class Fusion:
    """The graph sees only what lies within `margin` blocks of a change, and nothing of a quiet frame."""

    margin = 3

    def __init__(self, first: Picture, weigh: Weigh, still_s: float, provider: Provider = "cpu") -> None:
        self.frame = appearance(first)
        self.background = Background(self.frame, provider)
        self._concealer = Concealer(first)
        self._weigh = weigh
        self._patience = Patience(self.frame.blocks.shape[1:], still_s)
        self._untaught_s = 0.0
        self._light: Box | None = None

    def detect(self, picture: Picture, bias: float, elapsed_s: float | None) -> Detection:
        """As `score`, with all else that the event stages want to know."""
        before = self._concealer.previous.luma
        score = self.score(picture, bias, elapsed_s)
        if self._untaught_s == 0:
            self._light = self.background.relit()
        return Detection(
            mask=cv2.threshold(score, 127, 255, cv2.THRESH_BINARY)[1],
            score=score,
            change=cv2.absdiff(picture.luma, before),
            light=self._light,
            warming_up=self.background.seen_s < _WARM_UP_S,
        )

    def score(self, picture: Picture, bias: float, elapsed_s: float | None) -> Image:
        """uint8 for each pixel of a picture at the working size: 128 plus its scaled log odds, or 0 far from any.

        The picture is kept, and may be changed. With `elapsed_s` None, nothing is learnt.
        """
        background = self.background
        intact = self._concealer.conceal(picture)
        frame = self.frame = appearance(picture)
        score, foreground = np.zeros(frame.fine.shape, np.uint8), np.zeros(frame.cells.shape[1:], np.uint8)
        window = around(background.compare(frame), self.margin)
        lesson = elapsed_s is not None and self._untaught_s + elapsed_s >= _LESSON_S
        if window or lesson:
            background.look_up(frame, frozen=elapsed_s is None)
        if window:
            self._judge(window, bias, score[window.pixels], foreground[window.cells])
            score[intact:] = 0
        if elapsed_s is None:
            return score

        elapsed_s = min(elapsed_s, _LONGEST_STEP_S)
        self._untaught_s += elapsed_s
        if lesson:
            background.learn(frame, foreground, self._patience.absorb, self._untaught_s)
            self._patience.update(score, background.blocks, background.references.step(FAST), self._untaught_s)
            self._untaught_s = 0.0
        background.follow(frame, foreground, elapsed_s)
        self._concealer.remember(picture, intact, elapsed_s)
        return score

    def _judge(self, window: Window, bias: float, score: Image, probability: Image) -> None:
        """Fills in the window's pixels of `score`, and its cells of `probability`, from 0 to 255."""
        context, detail = self._weigh(**self.background.evidence(self.frame, window))
        cells, pixels = probability.shape[::-1], score.shape[::-1]
        odds = cv2.resize(context[0, 1], cells)
        odds *= detail[0, 0]
        odds += cv2.resize(context[0, 0] + bias, cells)
        if self._patience.absorb is not None:
            odds[self._patience.absorb[window.cells]] = 4 * _UNLIKELY
        if cv2.minMaxLoc(odds)[1] < _UNLIKELY / 2:
            return
        cv2.addWeighted(odds, 127.5 / -_UNLIKELY, odds, 0, 127.5, probability, cv2.CV_8U)

        # Within a cell, the pixels that changed most are the likeliest to be the object.
        fine = cv2.LUT(self.background.references.fine_change(self.frame, window), GUIDE)
        fine *= cv2.resize(context[0, 2], pixels)
        cv2.addWeighted(fine, SCORE_PER_LOG_ODDS, cv2.resize(odds, pixels), SCORE_PER_LOG_ODDS, 128, score, cv2.CV_8U)
