"""Which pieces of a mask count as motion: those that are large enough, and convincing for long enough."""

import math
from dataclasses import dataclass, replace

from edgekde.events.blobs import Piece, find_pieces
from edgekde.events.settings import ConfirmationSettings
from edgekde.types import Blob, Box, Detection, Ignored, Observation

# A piece's time counts for nothing at the first mean log odds, against it below, and in full this much above.
_DOUBTFUL, _SURE_BY = 2.45, 0.8
_TRAVEL_ODDS = 1.4  # added once it has come a length of its own, which leaves and flicker seldom do
# Before it is first believed, this share of its pixels must change between frames, or it must come this many lengths.
_STIRRED, _TRAVELLED = 0.04, 0.15
_GRACE_S = 0.25  # how long a piece may go unseen, or `_CREDIT_S` once it counts as motion
_CREDIT_S = 1.0
_PACE = 5.0  # how far an object may move in a second, in its own lengths
_GROWTH = 4.0  # how many times larger or smaller it may be than the one that it follows, unless they overlap


@dataclass(frozen=True, slots=True, eq=False)
class _Track:
    """`credit_s` is how long it has been convincing, and `origin` where it was first seen."""

    piece: Piece
    origin: Box
    since_s: float
    seen_s: float
    credit_s: float = 0
    confirmed: bool = False


class Confirmation:
    """Follows pieces from frame to frame."""

    def __init__(self, settings: ConfirmationSettings) -> None:
        self._settings = settings
        self._tracks: list[_Track] = []
        self._now_s = 0.0

    def reset(self) -> None:
        self._tracks = []

    def update(self, detection: Detection, timestamp_s: float) -> Observation:
        elapsed_s, self._now_s = max(0.0, timestamp_s - self._now_s), timestamp_s
        pieces = [] if detection.warming_up else find_pieces(detection)
        blobs, ignored = [], [Ignored(detection.light, "light")] if detection.light else []
        tracks, unclaimed = [], dict.fromkeys(self._tracks)
        for piece in pieces:
            earlier = [track for track in self._tracks if _follows(piece, track.piece, timestamp_s - track.seen_s)]
            # When an object splits, its largest part carries on, and the others must earn their standing again.
            parents = [track if track in unclaimed else _offshoot(track, piece) for track in earlier]
            for track in earlier:
                unclaimed.pop(track, None)
            track = self._extend(piece, parents, elapsed_s)
            tracks.append(track)
            if piece.area < self._settings.min_area:
                ignored.append(Ignored(piece.box, "too small"))
            elif track.confirmed:
                blobs.append(Blob(piece.box, piece.area, piece.pixels, track.since_s))
            else:
                ignored.append(Ignored(piece.box, "too brief"))
        tracks += (
            each for each in unclaimed if timestamp_s - each.seen_s < (_CREDIT_S if each.confirmed else _GRACE_S)
        )
        self._tracks = tracks
        return Observation(tuple(blobs), tuple(ignored))

    def _extend(self, piece: Piece, parents: list[_Track], elapsed_s: float) -> _Track:
        now_s, needed_s = self._now_s, self._settings.min_duration_s
        fresh = _Track(piece, piece.box, now_s, now_s, confirmed=needed_s == 0)
        if not parents:
            return fresh
        parent = max(parents, key=lambda track: (track.confirmed, track.credit_s))
        travel = 1.0 if parent.confirmed else min(1.0, _travel(parent.origin, piece.box) / math.sqrt(piece.area))
        weight = min(1.0, (piece.odds + _TRAVEL_ODDS * travel - _DOUBTFUL) / _SURE_BY)
        moving = piece.stirred >= _STIRRED or travel >= _TRAVELLED
        if not parent.confirmed and (not moving or piece.area < self._settings.min_area):
            weight = min(-0.25, weight)
        unseen_s = now_s - parent.seen_s - elapsed_s
        credit_s = min(parent.credit_s + weight * elapsed_s - unseen_s, needed_s + _CREDIT_S)
        if credit_s <= 0:
            return replace(fresh, origin=parent.origin)
        confirmed = parent.confirmed or credit_s >= needed_s - 1e-6
        return _Track(piece, parent.origin, parent.since_s, now_s, credit_s, confirmed)


def _offshoot(track: _Track, piece: Piece) -> _Track:
    credit_s = track.credit_s * min(1, piece.area / track.piece.area)
    return replace(track, origin=piece.box, credit_s=credit_s, confirmed=False)


def _follows(piece: Piece, earlier: Piece, elapsed_s: float) -> bool:
    a, b = piece.box, earlier.box
    gap = max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom)
    if gap <= 0:
        return True
    return gap <= _PACE * math.sqrt(earlier.area) * elapsed_s and 1 / _GROWTH <= piece.area / earlier.area <= _GROWTH


def _travel(a: Box, b: Box) -> float:
    """How far the whole box has moved. One edge that flickers is no travel."""
    across = sorted((b.left - a.left, 0, b.right - a.right))[1]
    down = sorted((b.top - a.top, 0, b.bottom - a.bottom))[1]
    return math.hypot(across, down)
