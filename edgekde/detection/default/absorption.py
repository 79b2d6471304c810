"""Absorption: foreground that stays in one place becomes background in the end."""

import cv2
import numpy as np

from edgekde.detection.default.evidence_planes import Block
from edgekde.detection.scaling import shares_above
from edgekde.types import SCORE_PER_LOG_ODDS, Image

_ABSORB_S = 3.0  # how long a place is then learnt for, whatever is found there
_SOONEST_S = 2.0
# A block that has been foreground for this long, and still changes by this many eighths of a grey level, is more
# likely a flag than a visitor. Its clock runs three times as fast.
_FLUTTER_S, _FLUTTER = 4.0, 100
_TRUSTED = 85  # of the plane BACKGROUND_SEEN, which is two seconds
_JUST_SWITCHED = 125  # of the plane LIGHT_SWITCHED, which fades to this in a second
_SWITCHING = 24  # of the plane LIGHT_STEP, which is 14% of the light
_SURE = 128 + 2.2 * SCORE_PER_LOG_ODDS  # a probability of 90%
_FEW, _SOME = 0.12, 0.35  # shares of a patch; a codec always changes a block or two
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def light_just_switched(evidence: Image) -> bool:
    """Takes the blocks' planes. A switch shows in LIGHT_STEP until the next update, and in LIGHT_SWITCHED after it."""
    return bool(evidence[Block.LIGHT_SWITCHED, 0, 0] > _JUST_SWITCHED or evidence[Block.LIGHT_STEP, 0, 0] > _SWITCHING)


class Absorption:
    """Each block has a clock, which runs while any pixel in it is foreground. `cells` marks those being absorbed."""

    def __init__(self, blocks: tuple[int, ...], still_s: float) -> None:
        self.cells: Image | None = None
        self._still_s = still_s
        self._fastest = max(1, still_s / _SOONEST_S)
        # A background that has hardly been seen may itself be an object from the first frame, whose ghost this is.
        trust = (np.arange(256, dtype=np.float32) / _TRUSTED) ** 3
        self._pace_by_time_seen = 1 / np.minimum(trust + 1 / self._fastest, 1)
        self._held_s = np.zeros(blocks, np.float32)
        self._came_with_light = np.zeros(blocks, bool)

    @property
    def is_idle(self) -> bool:
        """Whether every clock stands at 0."""
        return not cv2.hasNonZero(self._held_s)

    def update(self, score: Image, evidence: Image, visitors: Image | None, elapsed_s: float) -> None:
        """Takes the pixels' scores and the blocks' planes. The blocks of `visitors` get the whole of `still_s`."""
        covered = shares_above(score, 127)
        found, held_s = covered > 0, self._held_s
        if self.is_idle and not cv2.hasNonZero(covered):
            return
        due = held_s > self._still_s
        np.copyto(self._came_with_light, light_just_switched(evidence), where=held_s == 0)
        # Time drains twice as fast as it gathers, so that a busy road never fills up.
        pace = np.where(found, self._pace(covered, shares_above(score, _SURE), evidence), np.float32(-2))
        if visitors is not None:
            pace[visitors & (found | (held_s > 0))] = 1
        pace[due] = 1
        held_s += pace * elapsed_s
        held_s[~due & (held_s > self._still_s)] = self._still_s + 0.01
        held_s[(held_s < 0) | (held_s > self._still_s + _ABSORB_S)] = 0
        due = held_s > self._still_s
        self.cells = None
        if due.any():
            self.cells = cv2.dilate(due.view(np.uint8), _NEIGHBOURS).repeat(2, 0).repeat(2, 1).view(bool)

    def _pace(self, covered: Image, sure: Image, evidence: Image) -> Image:
        """How many times faster than real time each block's clock runs."""
        change = evidence[Block.RECENT_TEMPORAL_CHANGE]
        changing = change > cv2.convertScaleAbs(evidence[Block.USUAL_TEMPORAL_CHANGE], None, 2, 8)
        pace = cv2.LUT(evidence[Block.BACKGROUND_SEEN], self._pace_by_time_seen)
        pace[changing] = 1
        pace = np.maximum(pace, ((change > _FLUTTER) & (self._held_s > _FLUTTER_S)) * np.float32(3))

        patches = cv2.connectedComponents(covered)[1].astype(np.intp)
        sizes = np.maximum(np.bincount(patches.ravel(), covered.ravel()), 1)

        def share(amounts: Image) -> Image:
            return np.asarray(np.bincount(patches.ravel(), amounts.ravel()) / sizes)

        # What a change of light leaves behind is doubtful and motionless, or as old as that change. It may seem to
        # move, since the camera's noise changes with the light.
        solid, moving = share(sure) > _SOME, share(covered * changing) > _FEW
        kept = (solid | moving) & (share(covered * self._came_with_light) < _SOME)
        return np.where(kept[patches], pace, np.float32(self._fastest))
