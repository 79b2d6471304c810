"""Which pieces of a mask count as motion: those that are large enough, and convincing for long enough."""

import math
from dataclasses import dataclass

from edgekde.events.blobs import Piece, find_pieces
from edgekde.events.settings import ConfirmationSettings
from edgekde.types import Blob, Box, Detection, Ignored, Image, Observation

# A piece's time counts for nothing at the first mean log odds, against it below, and in full this much above.
_DOUBTFUL, _SURE_BY = 2.45, 0.8
_TRAVEL_ODDS = 1.4  # added once it has come a length of its own, which leaves and flicker seldom do
# Before it is first believed, this share of its pixels must change between frames, or it must come this many lengths.
_STIRRED, _TRAVELLED = 0.04, 0.15
_AGAINST = -0.25  # the most that its time counts for until then, or while it is too small
_GRACE_S = 0.25  # how long a piece may go unseen, or `_CREDIT_S` once it counts as motion
_CREDIT_S = 1.0
_PACE = 5.0  # how far an object may move in a second, in its own lengths
_GROWTH = 4.0  # how many times larger or smaller it may be than the one that it follows, unless they overlap


@dataclass(slots=True, eq=False)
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
        self._min_area, self._needed_s = settings.min_area, settings.min_duration_s
        self._tracks: list[_Track] = []
        self._now_s = 0.0

    def reset(self) -> None:
        self._tracks = []

    def update(self, detection: Detection, timestamp_s: float) -> Observation:
        elapsed_s, self._now_s = max(0.0, timestamp_s - self._now_s), timestamp_s
        pieces = [] if detection.warming_up else find_pieces(detection)
        blobs, ignored = [], [Ignored(detection.light, "light")] if detection.light else []
        reaches = [(*_reach(track.piece, timestamp_s - track.seen_s), track) for track in self._tracks]
        tracks, claimed = [], set()
        for piece in pieces:
            left, top, right, bottom = piece.box
            parent = None
            for reach_left, reach_top, reach_right, reach_bottom, track in reaches:
                within = left <= reach_right and reach_left <= right and top <= reach_bottom and reach_top <= bottom
                if within and _follows(piece, track.piece):
                    # When an object splits, its largest part carries on, and the others must earn their standing again.
                    heir = _offshoot(track, piece) if track in claimed else track
                    claimed.add(track)
                    if not parent or (heir.confirmed, heir.credit_s) > (parent.confirmed, parent.credit_s):
                        parent = heir
            if parent:
                track = self._extend(parent, piece, detection.change, elapsed_s)
            else:
                track = self._start(piece, piece.box)
            tracks.append(track)
            if piece.area < self._min_area:
                ignored.append(Ignored(piece.box, "too small"))
            elif track.confirmed:
                blobs.append(Blob(piece.box, piece.area, piece.pixels, track.since_s))
            else:
                ignored.append(Ignored(piece.box, "too brief"))
        self._tracks = tracks + [
            track
            for track in self._tracks
            if track not in claimed and timestamp_s - track.seen_s < (_CREDIT_S if track.confirmed else _GRACE_S)
        ]
        return Observation(tuple(blobs), tuple(ignored))

    def _start(self, piece: Piece, origin: Box) -> _Track:
        return _Track(piece, origin, self._now_s, self._now_s, 0, self._needed_s == 0)

    def _extend(self, parent: _Track, piece: Piece, change: Image, elapsed_s: float) -> _Track:
        travel = 1.0 if parent.confirmed else min(1.0, _travel(parent.origin, piece.box) / math.sqrt(piece.area))
        weight = min(1.0, (piece.odds + _TRAVEL_ODDS * travel - _DOUBTFUL) / _SURE_BY)
        if not parent.confirmed and weight > _AGAINST and not self._may_count(piece, travel, change):
            weight = _AGAINST
        unseen_s = self._now_s - parent.seen_s - elapsed_s
        credit_s = min(parent.credit_s + weight * elapsed_s - unseen_s, self._needed_s + _CREDIT_S)
        if credit_s <= 0:
            # The origin is kept: a faint object has no credit until it has travelled.
            return self._start(piece, parent.origin)
        confirmed = parent.confirmed or credit_s >= self._needed_s - 1e-6
        return _Track(piece, parent.origin, parent.since_s, self._now_s, credit_s, confirmed)

    def _may_count(self, piece: Piece, travel: float, change: Image) -> bool:
        return piece.area >= self._min_area and (travel >= _TRAVELLED or piece.stirred(change) >= _STIRRED)


def _offshoot(track: _Track, piece: Piece) -> _Track:
    credit_s = track.credit_s * min(1, piece.area / track.piece.area)
    return _Track(track.piece, piece.box, track.since_s, track.seen_s, credit_s)


def _reach(piece: Piece, elapsed_s: float) -> tuple[float, float, float, float]:
    """Its box, widened by how far it may have moved."""
    left, top, right, bottom = piece.box
    step = _PACE * math.sqrt(piece.area) * elapsed_s
    return left - step, top - step, right + step, bottom + step


def _follows(piece: Piece, earlier: Piece) -> bool:
    """For a piece that is within the earlier one's reach."""
    if 1 / _GROWTH <= piece.area / earlier.area <= _GROWTH:
        return True
    a, b = piece.box, earlier.box
    return a.left <= b.right and b.left <= a.right and a.top <= b.bottom and b.top <= a.bottom


def _travel(a: Box, b: Box) -> float:
    """How far the whole box has moved. One edge that flickers is no travel."""
    across = sorted((b.left - a.left, 0, b.right - a.right))[1]
    down = sorted((b.top - a.top, 0, b.bottom - a.bottom))[1]
    return math.hypot(across, down)
