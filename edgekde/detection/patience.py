"""How long foreground is kept out of the background."""

import cv2
import numpy as np

from edgekde.types import Image

_ABSORB_S = 3.0
_FLUTTER = 3.0  # stir past which a block's time runs three times as fast
_TRUSTED = 0.33  # of the SEEN plane: two seconds
_LEAST_S = 2.0
_SPREAD = np.ones((3, 3), np.uint8)


class Patience:
    """`absorb` marks the cells, if any, that have been foreground for `still_s`, and are now being learnt."""

    def __init__(self, blocks: tuple[int, ...], still_s: float) -> None:
        self.absorb: Image | None = None
        self._still_s = still_s
        self._held_s = np.zeros(blocks, np.float32)

    def update(self, found: Image, stir: Image, seen: Image, elapsed_s: float) -> None:
        """A background that has hardly been `seen` may itself be an object from the first frame, and soon gives way."""
        if not (found.any() or self._held_s.any()):
            return
        held_s, due = self._held_s, self._held_s > self._still_s
        # Time drains twice as fast as it gathers, so that a busy road never fills up.
        doubt = 1 / ((seen / _TRUSTED).clip(max=1) ** 3 + _LEAST_S / self._still_s).clip(max=1)
        pace = np.where(found, np.maximum(doubt, (stir > _FLUTTER) * np.float32(3)), np.float32(-2))
        pace[due] = 1
        held_s += pace * elapsed_s
        held_s[~due & (held_s > self._still_s)] = self._still_s + 0.01
        held_s[(held_s < 0) | (due & (held_s > self._still_s + _ABSORB_S))] = 0
        due = held_s > self._still_s
        self.absorb = None
        if due.any():
            self.absorb = cv2.dilate(due.view(np.uint8), _SPREAD).repeat(2, 0).repeat(2, 1).view(bool)
