"""How long foreground is kept out of the background."""

import cv2
import numpy as np

from edgekde.detection import planes
from edgekde.detection.scaling import halved
from edgekde.types import SCORE_PER_LOG_ODDS, Image

_ABSORB_S = 3.0
_LEAST_S = 2.0
_FLUTTER, _FLUTTER_S = 3.0, 4.0  # a block that stirs this much after so long has its time run three times as fast
_SWITCH, _SWITCH_S = 12, 1.0  # a sudden step in log brightness, and how long its after-effects take to show
_TRUSTED = 0.33  # of the SEEN plane: two seconds
_FAINT = 128 + 2.2 * SCORE_PER_LOG_ODDS
_FEW, _SOME = 0.12, 0.35  # shares of a patch; a codec always stirs a block or two
_SPREAD = np.ones((3, 3), np.uint8)


class Patience:
    """`absorb` marks the cells, if any, that have been foreground for `still_s`, and are now being learnt."""

    def __init__(self, blocks: tuple[int, ...], still_s: float) -> None:
        self.absorb: Image | None = None
        self._still_s = still_s
        self._held_s = np.zeros(blocks, np.float32)
        self._came_with_light = np.zeros(blocks, bool)
        self._since_switch_s = _SWITCH_S

    def update(self, score: Image, evidence: Image, light_step: float, elapsed_s: float) -> None:
        """Takes the working pixels' scores, the blocks' planes of evidence, and the latest change of light."""
        self._since_switch_s = 0 if abs(light_step) > _SWITCH else self._since_switch_s + elapsed_s
        score = halved(halved(score))
        found = score > 120
        if not (found.any() or self._held_s.any()):
            return
        held_s, due = self._held_s, self._held_s > self._still_s
        self._came_with_light[held_s == 0] = self._since_switch_s < _SWITCH_S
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
        pace = np.maximum(pace, ((stir > _FLUTTER) & (self._held_s > _FLUTTER_S)) * np.float32(3))
        # What a change of light leaves behind is motionless, and either faint or as old as that change.
        patches = cv2.connectedComponents(found.view(np.uint8))[1].astype(np.intp)
        sizes = np.bincount(patches.ravel())

        def share(blocks: Image) -> Image:
            return np.asarray(np.bincount(patches[blocks], minlength=len(sizes)) / np.maximum(sizes, 1))

        solid = (share(cv2.blur(score, (2, 2)) > _FAINT) > 0) & (share(self._came_with_light) < _SOME)
        alive = solid | (share(stir > 1.5 * evidence[planes.NOISE] + 0.5) > _FEW)
        return np.where(alive[patches], pace, np.float32(hurry))
