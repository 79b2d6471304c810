"""Which tracks count as motion: those that are large enough, have moved, and have been convincing for long enough."""

from dataclasses import dataclass

from edgekde.events.regions import Edges
from edgekde.events.tracking import Track
from edgekde.types import Image, Reason

# A track earns credit for the time in which it is convincing. It earns nothing at the first of these mean log odds,
# loses credit below that, and earns in full from the second.
_DOUBTFUL, _SURE = 1.8, 2.6
# Added to the odds once it has come a length of its own, which leaves and flickering light seldom do.
_TRAVEL_ODDS = 1.4
# It has moved when this share of its pixels is changing, or when it has come this many of its own lengths.
_CHANGING, _NUDGED = 0.04, 0.4
_LEAST_LENGTH = 4.0  # in working pixels; the box of a smaller object jitters by much of its length
_LOSS = -0.25  # the most that time counts for while a track is too small or motionless
_SPARE_CREDIT_S = 1.0  # what a confirmed track may save up, to outlast a spell of doubt
_ARRIVED = 0.7  # lengths from where it was first seen, beyond which it cannot be a ghost or a swaying branch
_SPECK = 0.1  # of the area that it had when it last moved
_STEP = 0.3  # lengths that it must go to have its `still_s` again


@dataclass(slots=True)
class _Standing:
    """`anchor` is where the track was at `moved_s`. `since_s` is when it began to earn its present credit."""

    anchor: Edges
    moved_s: float
    since_s: float
    seen_s: float
    credit_s: float = 0
    travel: float = 0
    moving_area: int = 0
    confirmed: bool = False
    has_settled: bool = False
    reason: Reason = "too brief"


class Confirmation:
    """One rule over a camera's tracks. `min_area` is a share of the picture, and may be changed at any time."""

    def __init__(self, min_area: float, min_duration_s: float, still_s: float) -> None:
        self.min_area = min_area
        self._needed_s, self._still_s = min_duration_s, still_s
        self._standings: dict[Track, _Standing] = {}

    def update(self, tracks: list[Track], changing: Image, now_s: float, elapsed_s: float) -> None:
        """Takes all tracks that are still followed, and the pixels that are changing."""
        known = self._standings
        self._standings = {track: known.get(track) or self._new(track, known) for track in tracks}
        for track, standing in self._standings.items():
            if track.seen_s == now_s:
                self._judge(track, standing, changing, elapsed_s if track in known else 0)

    def objection(self, track: Track, pixels: int) -> Reason | None:
        """Why the track does not count as motion in a picture of so many pixels, or None if it does."""
        standing = self._standings[track]
        if track.region.area < self.min_area * pixels:
            return "too small"
        return None if standing.confirmed else standing.reason

    def since_s(self, track: Track) -> float:
        return self._standings[track].since_s

    def has_arrived(self, track: Track) -> bool:
        """Whether it is confirmed and came from somewhere else, so that it is surely an object."""
        standing = self._standings[track]
        return standing.confirmed and standing.travel >= _ARRIVED and not standing.has_settled

    def _new(self, track: Track, known: dict[Track, _Standing]) -> _Standing:
        standing = _Standing(track.box, track.seen_s, track.seen_s, track.seen_s)
        # A part that breaks away takes its share of the credit, but must be seen to move before it counts.
        if track.parent and (parent := known.get(track.parent)):
            standing.credit_s = parent.credit_s * min(1, track.region.area / track.parent.full_area)
            standing.since_s = parent.since_s
        return standing

    def _judge(self, track: Track, standing: _Standing, changing: Image, elapsed_s: float) -> None:
        region, now_s = track.region, track.seen_s
        length = max(region.length, _LEAST_LENGTH)
        standing.travel = track.origin.travel(track.box) / length
        is_changing = region.share_of(changing) >= _CHANGING
        if not standing.confirmed or (is_changing and standing.anchor.travel(track.box) >= _STEP * length):
            standing.anchor, standing.moved_s = track.box, now_s
            standing.has_settled &= not standing.confirmed
        # Whatever the mask does, an object that stays in one place must earn its standing again by moving.
        # So must a motionless speck that is all that is left of it.
        if is_changing:
            standing.moving_area = region.area
        if now_s - standing.moved_s >= self._still_s or region.area < _SPECK * standing.moving_area:
            standing.confirmed, standing.credit_s, standing.has_settled = False, 0, True

        odds = region.odds + _TRAVEL_ODDS * (1 if standing.confirmed else min(1, standing.travel))
        rate = min(1, (odds - _DOUBTFUL) / (_SURE - _DOUBTFUL))
        standing.reason = "too brief" if rate >= 0.5 else "too faint"
        if not standing.confirmed:
            if not is_changing and (standing.has_settled or standing.travel < _NUDGED):
                rate, standing.reason = min(rate, _LOSS), "motionless"
            elif region.area < self.min_area * changing.size:
                rate = min(rate, _LOSS)
            standing.credit_s -= max(0, now_s - standing.seen_s - elapsed_s)  # for the time that it was unseen
        standing.credit_s = min(standing.credit_s + rate * elapsed_s, self._needed_s + _SPARE_CREDIT_S)
        standing.seen_s = now_s
        if standing.credit_s <= 0:
            standing.credit_s, standing.since_s, standing.confirmed = 0, now_s, self._needed_s == 0 and rate >= 0
        elif standing.credit_s >= self._needed_s - 1e-6 and rate > 0:
            standing.confirmed = True
