"""Taking rain and snow out of the picture while they fall.

Left in, they pass for every place's usual change, and a visitor must outdo them to be seen. A streak or a flake is
bright, thin, and somewhere else a moment later. Little of a visitor is all three.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from edgekde.detection.scaling import shares_above
from edgekde.types import Image, Picture

_THIN = np.ones((11, 11), np.uint8)  # in pixels of detail; flakes near the lens are nearly this wide
_MOMENT_S = 0.09  # a flake has drifted by its own width by then, and a visitor has not
_NOISE, _STREAK = 6, 20  # in grey levels: what is left alone, and what is surely no noise

# A tile of the picture is wet when this share of it is streaks. Leaves, waves and a shaken camera make thin dark
# changes as well as bright ones, so each dark pixel cancels a few bright ones.
_TILES, _WET_SHARE, _DARK_WEIGHT = (8, 6), 0.002, 3
# Shares of the tiles. Clouds or a windy tree sometimes wet as many, and the filter then does little harm.
_BEGINS, _ENDS = 0.25, 0.12
# A lamp that comes on wets every tile too, so it takes this many checks in a row to change the verdict.
_CHECKS, _CHECK_S = 3, 0.75


class RainFilter:
    """Until `check` has found rain, this costs nothing for each frame."""

    def __init__(self) -> None:
        self.is_raining = False
        self._past: deque[tuple[float, Image]] = deque()
        self._contrary_checks = 0
        self._checked_s = 0.0

    def prime(self, ahead: Sequence[Picture]) -> Sequence[Picture]:
        """Judges the weather by a recording's first pictures, a moment apart, and gives them back cleared."""
        pairs = list(zip(ahead, [ahead[1], *ahead[:-1]], strict=True))
        checked = pairs[:: max(1, len(pairs) // _CHECKS)]
        self.is_raining = all(_is_wet(picture.luma, other.luma, _BEGINS) for picture, other in checked)
        return [_cleared(picture, other.luma) for picture, other in pairs] if self.is_raining else ahead

    def move_on(self, luma: Image, now_s: float) -> None:
        """Takes each frame before `cleared` does, and picks the earlier one that it is compared with."""
        past = self._past
        # In rain no two pictures are alike. So this is a repeat, which must be cleared just as it was before.
        if not self.is_raining or (past and cv2.norm(luma, past[-1][1], cv2.NORM_INF) <= _STREAK):
            return
        while len(past) > 1 and now_s - past[1][0] >= _MOMENT_S:
            past.popleft()
        past.append((now_s, luma))

    def cleared(self, picture: Picture) -> Picture:
        """A copy without the streaks, or the picture itself while it is dry."""
        return _cleared(picture, self._past[0][1]) if self._past else picture

    def is_due(self, now_s: float) -> bool:
        return now_s >= self._checked_s + _CHECK_S

    def check(self, luma: Image, earlier: Image, now_s: float) -> None:
        """Judges the weather by a frame that has not been cleared, and one from a moment before."""
        self._checked_s = now_s
        is_wet = _is_wet(luma, earlier, _ENDS if self.is_raining else _BEGINS)
        self._contrary_checks = 0 if is_wet == self.is_raining else self._contrary_checks + 1
        if self._contrary_checks == _CHECKS:
            self.is_raining, self._contrary_checks = is_wet, 0
            self._past.clear()


def _cleared(picture: Picture, earlier: Image) -> Picture:
    streaks = cv2.threshold(_streaks(picture.luma, earlier), _NOISE, 0, cv2.THRESH_TOZERO)[1]
    return replace(picture, luma=cv2.subtract(picture.luma, streaks))


def _is_wet(luma: Image, earlier: Image, least_share: float) -> bool:
    bright = _tile_shares(_streaks(luma, earlier))
    if np.mean(bright > _WET_SHARE) < least_share:
        return False
    dark = _tile_shares(_streaks(~luma, ~earlier))
    return bool(np.mean(bright - _DARK_WEIGHT * dark > _WET_SHARE) >= least_share)


def _streaks(luma: Image, earlier: Image) -> Image:
    """By how much each pixel is brighter than it was earlier, and than its surroundings without their thin parts."""
    return cv2.subtract(luma, cv2.max(earlier, cv2.morphologyEx(luma, cv2.MORPH_OPEN, _THIN)))


def _tile_shares(streaks: Image) -> Image:
    return cv2.resize(shares_above(streaks, _STREAK) / np.float32(255), _TILES, interpolation=cv2.INTER_AREA)
