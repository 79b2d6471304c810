"""One scene's detector: gathers the evidence, has the fusion graph weigh it, and decides what may be learnt."""

from collections.abc import Callable

import cv2
import numpy as np

from edgekde.detection.appearance import appearance
from edgekde.detection.background import STIR, Background
from edgekde.detection.damage import Concealer
from edgekde.detection.settings import Provider
from edgekde.types import Image, Picture

# Takes `evidence`, and gives each cell's log odds of foreground, and their slope against a pixel's own change.
Weigh = Callable[..., list[Image]]

SCORE_PER_LOG_ODDS = 16
TYPICAL_CHANGE = 3.0  # the square root of a change at which a pixel's odds are its cell's

_ABSORB_S = 3.0
_FLUTTER = 3.0  # the square root of a lasting change between frames, past which a cell tires three times as fast
_SPREAD = np.ones((5, 5), np.uint8)


class Fusion:
    def __init__(self, first: Picture, weigh: Weigh, still_s: float, provider: Provider = "cpu") -> None:
        self.background = Background(appearance(first), provider)
        self.concealer = Concealer(first)
        self._weigh = weigh
        self._still_s = still_s
        self._held_s = np.zeros((len(first.luma) // 2, first.luma.shape[1] // 2), np.float32)
        self._absorb: Image | None = None

    def score(self, picture: Picture, bias: float, elapsed_s: float | None) -> Image:
        """uint8 for each pixel of a picture at the working size: 128 plus its scaled log odds."""
        picture, intact = self.concealer.conceal(picture)
        frame = appearance(picture)
        evidence = self.background.compare(frame)
        fine_change = self.background.fine_change(frame)
        odds, slope = self._weigh(evidence=evidence[None])[0][0]
        odds += bias
        if self._absorb is not None:
            odds[self._absorb], slope[self._absorb] = -8, 0
        score = _refine(odds, slope, fine_change)
        score[intact:] = 0
        if elapsed_s is not None:
            self.concealer.remember(picture, intact, elapsed_s)
            foreground = (odds * 0.2 + 0.5).clip(0, 1)
            self._tire(foreground > 0.5, evidence[STIR], elapsed_s)
            self.background.learn(frame, fine_change, foreground, self._absorb, elapsed_s)
        return score

    def _tire(self, found: Image, stir: Image, elapsed_s: float) -> None:
        """Count how long each cell has been foreground, and mark for learning those that have had their time."""
        held_s = self._held_s
        if self._absorb is not None:
            found |= held_s > self._still_s
        held_s += found * ((stir > _FLUTTER) * np.float32(2 * elapsed_s) + 3 * elapsed_s)
        held_s -= 2 * elapsed_s
        np.maximum(held_s, 0, out=held_s)
        self._absorb = None
        if held_s.max() > self._still_s:
            held_s[held_s > self._still_s + _ABSORB_S] = 0
            self._absorb = cv2.dilate((held_s > self._still_s).view(np.uint8), _SPREAD).view(bool)


def guide(fine_change: Image) -> Image:
    """What `slope` multiplies: from -TYPICAL_CHANGE for a pixel that has not changed, to as much above 0."""
    root = np.sqrt(np.abs(fine_change))
    root -= TYPICAL_CHANGE
    return np.asarray(np.minimum(root, TYPICAL_CHANGE, out=root))


def _refine(odds: Image, slope: Image, fine_change: Image) -> Image:
    """From cells to pixels: within a cell, the pixels that changed most are the likeliest to be the object."""
    size = fine_change.shape[::-1]
    fine = cv2.resize(slope, size)
    fine *= guide(fine_change)
    fine += cv2.resize(odds, size)
    return cv2.convertScaleAbs(np.maximum(fine, -128 / SCORE_PER_LOG_ODDS, out=fine), None, SCORE_PER_LOG_ODDS, 128)
