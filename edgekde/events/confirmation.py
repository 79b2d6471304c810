"""Which pieces of a mask count as motion: those that are large enough, and convincing for long enough."""

from dataclasses import dataclass

from edgekde.events.blobs import Piece, find_pieces
from edgekde.events.settings import ConfirmationSettings
from edgekde.types import Blob, Box, Detection, Ignored, Observation

# A piece's time counts in full at the second of these mean log odds, not at all at the first, and against it below.
_DOUBTFUL, _SURE = 1.0, 2.5
_STIRRED = 0.04  # the share of its pixels that must change between frames before a piece is first believed
_GRACE_S = 0.25  # how long an object may go unseen; one that counts as motion is given `_CREDIT_S`
_CREDIT_S = 1.0
_PACE = 3.0  # how far an object may move in a second, in its own lengths
_GROWTH = 4.0  # how many times larger or smaller it may be than the one that it follows, unless they overlap


@dataclass(slots=True)
class _Track:
    """`credit_s` is how long it has been convincing."""

    piece: Piece
    since_s: float
    seen_s: float
    credit_s: float = 0
    confirmed: bool = False


class Confirmation:
    """Follows pieces from frame to frame. When one splits, each part inherits its history."""

    def __init__(self, settings: ConfirmationSettings) -> None:
        self._settings = settings
        self._tracks: list[_Track] = []
        self._now_s = 0.0

    def reset(self) -> None:
        self._tracks = []

    def update(self, detection: Detection, timestamp_s: float) -> Observation:
        elapsed_s, self._now_s = max(0.0, timestamp_s - self._now_s), timestamp_s
        blobs, ignored = [], [Ignored(detection.light, "light")] if detection.light else []
        tracks: list[_Track] = []
        followed: set[int] = set()
        for piece in () if detection.warming_up else find_pieces(detection):
            earlier = [track for track in self._tracks if _follows(piece, track.piece, timestamp_s - track.seen_s)]
            followed.update(map(id, earlier))
            track = self._extend(piece, earlier, elapsed_s)
            tracks.append(track)
            if piece.area < self._settings.min_area:
                ignored.append(Ignored(piece.box, "too small"))
            elif track.confirmed:
                blobs.append(Blob(piece.box, piece.area, piece.pixels, track.since_s))
            else:
                ignored.append(Ignored(piece.box, "too brief"))
        for track in self._tracks:
            if id(track) not in followed and timestamp_s - track.seen_s < (_CREDIT_S if track.confirmed else _GRACE_S):
                tracks.append(track)
        self._tracks = tracks
        return Observation(tuple(blobs), tuple(ignored))

    def _extend(self, piece: Piece, earlier: list[_Track], elapsed_s: float) -> _Track:
        needed_s = self._settings.min_duration_s
        if not earlier:
            return _Track(piece, self._now_s, self._now_s, confirmed=needed_s == 0)
        parent = max(earlier, key=lambda track: (track.confirmed, track.credit_s))
        weight = min(1.0, (piece.odds - _DOUBTFUL) / (_SURE - _DOUBTFUL))
        if not parent.confirmed and (piece.stirred < _STIRRED or piece.area < self._settings.min_area):
            weight = min(0.0, weight)
        credit_s = min(parent.credit_s + weight * elapsed_s, needed_s + _CREDIT_S)
        if credit_s < 0:
            return _Track(piece, self._now_s, self._now_s, confirmed=needed_s == 0)
        since_s = parent.since_s if parent.credit_s else parent.seen_s
        return _Track(piece, since_s, self._now_s, credit_s, parent.confirmed or credit_s >= needed_s - 1e-6)


def _follows(piece: Piece, earlier: Piece, elapsed_s: float) -> bool:
    gap = _gap(piece.box, earlier.box)
    if gap <= 0:
        return True
    length = max(earlier.box.right - earlier.box.left, earlier.box.bottom - earlier.box.top)
    return gap <= _PACE * length * elapsed_s and 1 / _GROWTH <= piece.area / earlier.area <= _GROWTH


def _gap(a: Box, b: Box) -> float:
    return max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom)
