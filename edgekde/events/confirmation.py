"""Which tracks count as motion: those that are large enough, have moved, and have been convincing for long enough."""

from dataclasses import dataclass

from edgekde.events.clutter import ClutterMap
from edgekde.events.light_patches import odds_of_light
from edgekde.events.regions import Edges
from edgekde.events.tracking import Track
from edgekde.types import Detection, Reason, Size

# A track earns credit for the time in which it is convincing. It earns nothing at the first of these log odds, loses
# credit below that, and earns in full from the second. So a faint visitor is confirmed too, but later.
_DOUBTFUL, _SURE = 0.75, 4.0
_TRAVEL_ODDS = 1.0  # added once it has come a length of its own, which leaves and flickering light seldom do
_CONFIRMED_ODDS = 1.0  # added in place of that once it is confirmed, so that it is not dropped at the first doubt
_CLUTTER_ODDS, _MOST_CLUTTER_ODDS = 2.0, 1.5  # taken off for each unit of the clutter map's level, and in all
_GUST_S = 4.5  # what stays for longer than this is no gust, and is judged as it would be anywhere
# It has moved when this share of its pixels is changing, or when it has come this many of its own lengths.
_CHANGING, _NUDGED = 0.04, 0.4
_LOSS = -0.05  # the most that time counts for while a track is too small or motionless
_RELEARNT_S = 6.0  # by this long after a switch of the light, what it left has been absorbed
_SPARE_CREDIT_S = 1.0  # what a confirmed track may save up, to outlast a spell of doubt
_ARRIVED = 0.7  # lengths of travel, after which it can be neither a ghost nor a swaying branch
_SPECK = 0.1  # of the area that it had when it last moved
_STEP = 0.3  # lengths that it must go to have its `still_s` again
_LONGEST_DOUBT_S = 2.0  # a track's motion is dated from its first sight, but no longer than this before it convinced


@dataclass(slots=True)
class _Standing:
    """`anchor` is where the track was at `moved_s`. `since_s` is when its motion is said to have begun.

    `clutter_odds` count against it for where it appeared. `glimpsed` is its odds summed over time, or None once it has
    been confirmed.
    """

    anchor: Edges
    moved_s: float
    since_s: float
    seen_s: float
    clutter_odds: float
    came_with_light: bool
    glimpsed: float | None = 0
    credit_s: float = 0
    moving_area: float = 0
    confirmed: bool = False
    has_settled: bool = False
    reason: Reason = "too brief"


class Confirmation:
    """One rule over a camera's tracks. `min_area` is a share of the picture, and may be changed at any time."""

    def __init__(self, min_area: float, min_duration_s: float, still_s: float) -> None:
        self.min_area = min_area
        self._needed_s, self._still_s = min_duration_s, still_s
        self._standings: dict[Track, _Standing] = {}
        self._clutter = ClutterMap()

    def update(self, tracks: list[Track], detection: Detection, now_s: float, elapsed_s: float) -> None:
        """Takes all tracks that are still followed."""
        changing = detection.changing
        known, size = self._standings, Size(*changing.shape[::-1])
        self._standings = {
            track: known.get(track) or self._new(track, known, size, detection.light_switched) for track in tracks
        }
        for track in [track for track in known if track not in self._standings]:
            if (glimpsed := known[track].glimpsed) is None:
                self._clutter.clear(track.box, size)
            else:
                self._clutter.add(track.box, glimpsed, now_s)
        for track in [track for track in tracks if track.seen_s == now_s]:
            standing, is_changing = self._standings[track], track.region.share_of(changing) >= _CHANGING
            self._keep_time(track, standing, is_changing)
            rate = self._rate(track, standing, is_changing, detection)
            self._credit(standing, rate, now_s, elapsed_s if track in known else 0)
            if standing.confirmed:
                standing.glimpsed = None
            elif standing.glimpsed is not None:
                standing.glimpsed += max(0, track.region.odds) * elapsed_s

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
        return standing.confirmed and track.travel >= _ARRIVED and not standing.has_settled

    def _new(self, track: Track, known: dict[Track, _Standing], size: Size, light_switched: bool) -> _Standing:
        clutter_odds = min(_CLUTTER_ODDS * self._clutter.level(track.box, size, track.seen_s), _MOST_CLUTTER_ODDS)
        standing = _Standing(track.box, track.seen_s, track.seen_s, track.seen_s, clutter_odds, light_switched)
        # A part that breaks away takes its share of the credit, but must be seen to move before it counts.
        if track.parent and (parent := known.get(track.parent)):
            standing.credit_s = parent.credit_s * min(1, track.region.area / track.parent.full_area)
            standing.since_s = parent.since_s
            standing.came_with_light |= parent.came_with_light
        return standing

    def _keep_time(self, track: Track, standing: _Standing, is_changing: bool) -> None:
        """Whatever its mask does, an object that stays in one place for `still_s` must move again to count.

        So must a motionless speck that is all that is left of one.
        """
        if is_changing:
            standing.moving_area = track.full_area
        if not standing.confirmed:
            standing.anchor, standing.moved_s = track.box, track.seen_s
            return
        if is_changing and standing.anchor.travel(track.box) >= _STEP * track.region.length:
            standing.anchor, standing.moved_s, standing.has_settled = track.box, track.seen_s, False
        is_speck = not is_changing and track.region.area < _SPECK * standing.moving_area
        if is_speck or track.seen_s - standing.moved_s >= self._still_s:
            standing.confirmed, standing.credit_s, standing.has_settled = False, 0, True

    def _rate(self, track: Track, standing: _Standing, is_changing: bool, detection: Detection) -> float:
        """The credit that a second like this earns. Notes why it is not more."""
        odds = track.region.odds + (_CONFIRMED_ODDS if standing.confirmed else _TRAVEL_ODDS * min(1, track.travel))
        if track.seen_s - track.since_s < _GUST_S:
            odds -= standing.clutter_odds
        rate = _rate_at(odds)
        standing.reason = "too brief" if rate >= 0.5 else "too faint"
        if standing.confirmed:
            return rate
        # A switch of the light leaves patches that can look like anything, but they stay where they are.
        standing.came_with_light &= track.travel < _NUDGED and track.seen_s - track.since_s < _RELEARNT_S
        if standing.came_with_light:
            standing.reason = "light"
            return min(rate, 0)
        if not is_changing and (standing.has_settled or track.travel < _NUDGED):
            standing.reason = "motionless"
            return min(rate, _LOSS)
        if track.region.area < self.min_area * detection.mask.size:
            return min(rate, _LOSS)
        if rate <= 0:
            return rate
        lowered = _rate_at(odds - odds_of_light(track.region, detection))
        if lowered < rate / 2:
            standing.reason = "light"
        return lowered

    def _credit(self, standing: _Standing, rate: float, now_s: float, elapsed_s: float) -> None:
        unseen_s, standing.seen_s = max(0, now_s - standing.seen_s - elapsed_s), now_s
        standing.credit_s = min(standing.credit_s - unseen_s + rate * elapsed_s, self._needed_s + _SPARE_CREDIT_S)
        if standing.credit_s <= 0:
            is_fresh = standing.confirmed or standing.reason == "motionless" or unseen_s > 0.5
            standing.since_s = now_s if is_fresh else max(standing.since_s, now_s - _LONGEST_DOUBT_S)
            standing.credit_s, standing.confirmed = 0, self._needed_s == 0 and rate >= 0
        elif standing.credit_s >= self._needed_s - 1e-6 and rate > 0:
            standing.confirmed = True


def _rate_at(odds: float) -> float:
    return min(1, (odds - _DOUBTFUL) / (_SURE - _DOUBTFUL))
