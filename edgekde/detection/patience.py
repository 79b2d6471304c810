"""How long foreground is kept out of the background."""

import cv2
import numpy as np

from edgekde.detection import planes
from edgekde.detection.appearance import halved
from edgekde.types import SCORE_PER_LOG_ODDS, Image

_ABSORB_S = 3.0
_LEAST_S = 2.0
_FLUTTER = 3.0  # stir past which a block's time runs three times as fast
_TRUSTED = 0.33  # of the SEEN plane: two seconds
_FAINT = 128 + 2.2 * SCORE_PER_LOG_ODDS
_SPREAD = np.ones((3, 3), np.uint8)


class Patience:
    """`absorb` marks the cells, if any, that have been foreground for `still_s`, and are now being learnt."""

    def __init__(self, blocks: tuple[int, ...], still_s: float) -> None:
        self.absorb: Image | None = None
        self._still_s = still_s
        self._held_s = np.zeros(blocks, np.float32)

    def update(self, score: Image, evidence: Image, elapsed_s: float) -> None:
        """Takes the working pixels' scores, and the blocks' planes of evidence."""
        score = halved(halved(score))
        found = score > 120
        if not (found.any() or self._held_s.any()):
            return
        held_s, due = self._held_s, self._held_s > self._still_s
        # Time drains twice as fast as it gathers, so that a busy road never fills up.
        pace = np.where(found, self._pace(found, score, evidence), np.float32(-2))
        pace[due] = 1
        held_s += pace * elapsed_s
        held_s[~due & (held_s > self._still_s)] = self._still_s + 0.01
        held_s[(held_s < 0) | (held_s > self._still_s + _ABSORB_S)] = 0
        due = held_s > self._still_s
        self.absorb = None
        if due.any():
            self.absorb = cv2.dilate(due.view(np.uint8), _SPREAD).repeat(2, 0).repeat(2, 1).view(bool)

    def _pace(self, found: Image, score: Image, evidence: Image) -> Image:
        stir, hurry = evidence[planes.STIR], max(1, self._still_s / _LEAST_S)
        # A background that has hardly been seen may itself be an object from the first frame.
        pace = 1 / np.minimum((evidence[planes.SEEN] / _TRUSTED) ** 3 + 1 / hurry, 1)
        pace = np.maximum(pace, (stir > _FLUTTER) * np.float32(3))
        # A patch that is both faint and motionless is what a change of light leaves behind.
        count, patches = cv2.connectedComponents(found.view(np.uint8))
        alive = np.zeros(count, bool)
        alive[patches[(cv2.blur(score, (2, 2)) > _FAINT) | (stir > 1.5 * evidence[planes.NOISE] + 0.5)]] = True
        return np.where(alive[patches], pace, np.float32(hurry))
