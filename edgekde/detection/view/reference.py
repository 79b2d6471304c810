"""The scene as the camera usually sees it, and what one picture says about the view.

A lamp changes how bright each part of a scene is, but leaves its edges where they were. So the picture is cut into
tiles, and the edges in each tile are correlated with a long-lived reference.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgekde.detection.default.appearance import log_brightness
from edgekde.detection.default.averaging import FLOOR, weight
from edgekde.types import Image, Picture
from edgekde.types.events import View

_REFERENCE_S = 15.0
_FINE, _COARSE, _TILES = (160, 120), (80, 60), (8, 6)
_EDGE = 1.2  # a tile has edges if their mean strength, in steps of log brightness, is above this
_FEW_TILES = 4  # a clock and a caption in an otherwise empty picture take up no more
_STEADY = 0.6  # a tile that usually correlates less than this with the reference shows water, leaves or noise
# The steady tiles' correlation, as a share of its usual value, below which the view is lost and above which it is
# back. Lamps, weather and large visitors leave more than a half; another view has less than a fifth.
_LOST, _FOUND = 0.3, 0.5
_INTACT = 0.8  # with more than this, weaker edges mean that something sharp has left, such as a car
_FADED = 0.25  # a lost view with less than this share of its edges left has been covered, not turned
_SOFT, _SHARP = 0.55, 0.7  # fine edges over coarse ones, as a share of the usual ratio, likewise
_REAL_FINE_EDGES = 0.4  # fine edges that recur less than this, beside the coarse ones, are mostly noise
_FINE_KEPT = 0.25  # the correlation of fine edges is about 0.5 after a change of light, and 0 after a heavy blur
_SAME_LAYOUT = 0.9  # the correlation of the tiles' brightness that even a heavy blur leaves
_DARK, _MUCH_DARKER = 70, 60  # in log brightness: a grey level of 19, and half of the light
_SAME_BRIGHTNESS, _SMALL_PART = 8, 0.4  # steps of log brightness, which is 9%; and a share of the tiles


class Look(NamedTuple):
    """`strength` and `layout` are each tile's mean coarse edge and mean brightness."""

    fine_edges: Image
    edges: Image
    strength: Image
    layout: Image

    @classmethod
    def at(cls, picture: Picture) -> Look:
        fine = cv2.resize(log_brightness(picture), _FINE).astype(np.float32)
        coarse = cv2.resize(fine, _COARSE, interpolation=cv2.INTER_AREA)
        edges = cv2.blur(coarse, (2, 2)) - cv2.blur(coarse, (6, 6))
        return cls(fine - cv2.blur(fine, (3, 3)), edges, _tiles(np.abs(edges)), _tiles(coarse))

    @property
    def is_empty(self) -> bool:
        return bool(np.count_nonzero(self.strength > _EDGE) <= _FEW_TILES)

    @property
    def is_dark(self) -> bool:
        return bool(self.layout.mean() < _DARK)

    def is_mostly(self, blank: Look) -> bool:
        """Whether this is still the same blank picture, apart from something in a small part of it."""
        differs = (self.strength > _EDGE) | (np.abs(self.layout - blank.layout) > _SAME_BRIGHTNESS)
        return bool(differs.mean() < _SMALL_PART)


class Reference:
    """A running mean of looks, with how well each tile usually agrees with it."""

    def __init__(self, first: Look) -> None:
        self._mean = first
        self._usual_correlation = np.zeros(_TILES[::-1], np.float32)
        self._usual_sharpness = np.zeros(2)
        self._age_s = 0.0

    def is_lost(self, look: Look) -> bool:
        return self._match(self._correlation(look)) < _LOST

    def judge(self, look: Look, was_clear: bool, elapsed_s: float) -> View:
        """What this look alone shows. A clear one is learnt."""
        correlation, sharpness = self._correlation(look), self._sharpness(look)
        strength = look.strength.mean() / (self._mean.strength.mean() + FLOOR)
        match = self._match(correlation, has_vanished=look.is_empty and strength < _FADED)
        # A heavy blur takes the coarse edges too, and leaves the large patches just as they were.
        has_faded = strength < _SOFT and match < _INTACT and not look.is_dark
        if has_faded and self._keeps_layout(look, strength) and not self._keeps_fine_edges(look):
            return "blurred"
        if match < (_LOST if was_clear else _FOUND):
            if look.is_dark or look.layout.mean() < self._mean.layout.mean() - _MUCH_DARKER:
                return "dark" if look.is_dark or look.is_empty or strength < _FADED else "moved"
            return "covered" if look.is_empty or strength < _FADED else "moved"
        has_fine_edges = self._usual_sharpness[1] > _REAL_FINE_EDGES
        if has_fine_edges and np.all(sharpness < (_SOFT if was_clear else _SHARP) * self._usual_sharpness):
            return "blurred"
        self._age_s += elapsed_s
        rate = max(weight(elapsed_s, _REFERENCE_S), elapsed_s / (self._age_s + FLOOR))
        self._usual_correlation += rate * (correlation - self._usual_correlation)
        self._usual_sharpness += rate * (sharpness - self._usual_sharpness)
        self._mean = Look(
            *(cv2.addWeighted(old, 1 - rate, new, rate, FLOOR) for old, new in zip(self._mean, look, strict=True))
        )
        # Dusk or fog takes the edges slowly enough for the reference to follow. Neither is tampering.
        return "dark" if look.is_empty and look.is_dark else "clear"

    def _correlation(self, look: Look) -> Image:
        return _tile_correlation(look.edges, self._mean.edges)

    def _keeps_fine_edges(self, look: Look) -> bool:
        """As when a lamp that threw hard shadows goes off. A blur leaves them only in the few tiles of a caption."""
        return bool(np.median(_tile_correlation(look.fine_edges, self._mean.fine_edges)) > _FINE_KEPT)

    def _match(self, correlation: Image, has_vanished: bool = False) -> float:
        """1 for the usual view, and about 0 for an unrelated one.

        With few steady tiles, as just after a start, any view passes unless all its edges have vanished.
        """
        steady = self._usual_correlation > _STEADY
        if np.count_nonzero(steady) <= 2 * _FEW_TILES:
            return 0.0 if has_vanished else 1.0
        return float(correlation[steady].sum() / self._usual_correlation[steady].sum())

    def _sharpness(self, look: Look) -> Image:
        """Fine edges over coarse ones: all of them, and those that the reference has too.

        A blur lowers both. Less noise lowers only the first, and a slight shift only the second.
        """
        mean = self._mean
        all_edges = cv2.norm(look.fine_edges, cv2.NORM_L1) / (cv2.norm(look.edges, cv2.NORM_L1) + 1)
        fine, coarse = (
            np.vdot(new, old) / (np.vdot(old, old) + 1)
            for new, old in ((look.fine_edges, mean.fine_edges), (look.edges, mean.edges))
        )
        return np.array([all_edges, fine / max(coarse, 0.01)])

    def _keeps_layout(self, look: Look, strength: float) -> bool:
        """Whether the large patches are the same, and have faded much less than the edges have."""
        now, usual = (layout - layout.mean() for layout in (look.layout, self._mean.layout))
        contrast, usual_contrast = np.linalg.norm(now), np.linalg.norm(usual)
        alike = np.vdot(now, usual) > _SAME_LAYOUT * contrast * usual_contrast
        return bool(alike and strength * usual_contrast < _SOFT * contrast)


def _tile_correlation(new: Image, old: Image) -> Image:
    """Only the signs of the new edges count, so a few strong shadows cannot outvote the rest."""
    correlation: Image = _tiles(np.sign(new) * old) / (_tiles(np.abs(old)) + 0.05)
    return correlation


def _tiles(values: Image) -> Image:
    return cv2.resize(values, _TILES, interpolation=cv2.INTER_AREA)
