"""A second opinion on the tracks that are neither convincing nor plainly nothing."""

import math

from edgekde.events.regions import mean_odds
from edgekde.events.tracking import Track
from edgekde.types import Detection

# Outside these log odds, a second opinion would seldom change the outcome.
_HOPELESS, _CERTAIN = 0.0, 4.0
_WEIGHT = 0.5  # the two networks err in different places, so their mean is better than either
_PAUSE_S = 0.29  # allows two looks within the usual `min_duration_s`
_LEAF = 0.004  # of the picture; anything smaller is so often a leaf that the verifier may only speak against it


class Verification:
    """Asks the detector's verifier now and then, and keeps its answers for the frames in between."""

    def __init__(self) -> None:
        self._corrections: dict[Track, float] = {}
        self._asked_s = -math.inf

    def update(self, unconfirmed: list[Track], min_area: float, detection: Detection, now_s: float) -> None:
        """A track that covers less of the picture than `min_area` cannot count, and so is no reason to ask."""
        self._corrections = {track: self._corrections.get(track, 0) for track in unconfirmed}
        if not detection.verify or 0 <= now_s - self._asked_s < _PAUSE_S:
            return
        regions, pixels = {track: track.region for track in unconfirmed if track.seen_s == now_s}, detection.mask.size
        if not any(each.area >= min_area * pixels and _HOPELESS < each.odds < _CERTAIN for each in regions.values()):
            return
        confidence, self._asked_s = detection.verify(), now_s
        for track, region in regions.items():
            correction = _WEIGHT * (mean_odds(confidence[region.box.slices], region.pixels) - region.odds)
            self._corrections[track] = correction if region.area >= _LEAF * pixels else min(correction, 0)

    def odds(self, track: Track) -> float:
        """The track's log odds of being a visitor, with the latest second opinion taken in."""
        return track.region.odds + self._corrections.get(track, 0)
