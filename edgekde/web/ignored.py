"""What a camera has lately ignored: one entry for each object, with the reason that held for most of its time."""

import time
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from edgekde.monitor import Outcome
from edgekde.types import Box

MAX_IGNORED = 30
# An object that has not been seen for this long has gone.
_GONE_S = 1.5
# Any reason may be given for a visitor who is coming into view. One that held for longer explains a late ON.
_FIRST_SIGHT_S = 3.0
# Boxes this near each other, as a share of the picture, are one object, or pieces of one.
_NEAR = 0.05
# Rain makes hundreds of boxes in a frame, and a few of them tell the story as well.
_MAX_FOLLOWED = 16
_LIGHT, _OUTSIDE = "light", "outside the zones"


@dataclass(eq=False)
class _Sighting:
    """One ignored object. Times are the frames', but for `seen_at_s`, which is the monotonic clock's."""

    kind: str
    latest: Box
    largest: Box
    first_s: float
    last_s: float
    seen_at_s: float = 0
    frames_by_reason: Counter[str] = field(default_factory=Counter)

    @property
    def reason(self) -> str:
        # Every object is too small as it enters and leaves the picture, so that reason loses a tie.
        return max(self.frames_by_reason, key=lambda reason: (self.frames_by_reason[reason], reason != "too small"))

    @property
    def outlasts_first_sight(self) -> bool:
        return self.last_s - self.first_s > _FIRST_SIGHT_S

    def is_part_of(self, other: _Sighting) -> bool:
        """Whether both were ignored for one reason at one time, as the leaves of a tree are."""
        return (
            self.reason == other.reason
            and self.first_s - _GONE_S <= other.last_s
            and other.first_s - _GONE_S <= self.last_s
        )


class IgnoredObjects:
    """Not safe between threads."""

    def __init__(self) -> None:
        self._followed: list[_Sighting] = []
        self._past: deque[_Sighting] = deque(maxlen=MAX_IGNORED)
        # The confirmed objects of the last `_GONE_S`: when, where, and whether they counted as motion.
        self._confirmed: deque[tuple[float, Box, bool]] = deque(maxlen=8 * _MAX_FOLLOWED)

    def note(self, outcome: Outcome) -> None:
        now_s = outcome.frame.timestamp_s
        while self._confirmed and now_s - self._confirmed[0][0] > _GONE_S:
            self._confirmed.popleft()
        self._confirmed.extend((now_s, blob.box, True) for blob in outcome.observation.blobs)
        self._confirmed.extend((now_s, blob.box, False) for blob in outcome.outside)
        for sighting in list(self._followed):
            has_gone = now_s - sighting.last_s > _GONE_S
            if has_gone or self._is_confirmed(sighting.latest, sighting.kind):
                self._followed.remove(sighting)
                if has_gone or sighting.outlasts_first_sight:
                    _add_once(self._past, sighting)
        for box, reason in list(outcome.set_aside())[:_MAX_FOLLOWED]:
            # Light and confirmed objects pass over other things, and are no part of them.
            kind = reason if reason in (_LIGHT, _OUTSIDE) else "unconfirmed"
            if not self._is_confirmed(box, kind) and (seen := self._follow(box, kind, now_s)):
                seen.latest, seen.largest = box, max(seen.largest, box, key=_extent)
                seen.last_s, seen.seen_at_s = now_s, time.monotonic()
                seen.frames_by_reason[reason] += 1

    def describe(self) -> list[dict[str, Any]]:
        """Newest first. An object that may still turn out to be a visitor is left out."""
        now_s, sightings = time.monotonic(), self._past.copy()
        for sighting in self._followed:
            if sighting.outlasts_first_sight or now_s - sighting.seen_at_s > _GONE_S:
                _add_once(sightings, sighting)
        return [
            {"reason": sighting.reason, "box": sighting.largest, "ago_s": round(now_s - sighting.seen_at_s, 1)}
            for sighting in sorted(sightings, key=lambda sighting: -sighting.seen_at_s)
        ]

    def _is_confirmed(self, box: Box, kind: str) -> bool:
        """Whether a confirmed object explains the box. For one outside the zones, only motion that counts does."""
        return any(_are_near(box, other) for _, other, counts in self._confirmed if counts or kind != _OUTSIDE)

    def _follow(self, box: Box, kind: str, now_s: float) -> _Sighting | None:
        for sighting in self._followed:
            if sighting.kind == kind and _are_near(box, sighting.latest):
                return sighting
        if len(self._followed) >= _MAX_FOLLOWED:
            return None
        self._followed.append(_Sighting(kind, box, box, now_s, now_s))
        return self._followed[-1]


def _add_once(sightings: deque[_Sighting], new: _Sighting) -> None:
    """Of those that were ignored together, the one that was seen last stands for all."""
    if earlier := next((sighting for sighting in sightings if new.is_part_of(sighting)), None):
        sightings.remove(earlier)
        new = max(new, earlier, key=lambda sighting: (sighting.last_s, _extent(sighting.largest)))
    sightings.append(new)


def _are_near(one: Box, other: Box) -> bool:
    across = max(one.left, other.left) - min(one.right, other.right)
    down = max(one.top, other.top) - min(one.bottom, other.bottom)
    return max(across, down) <= _NEAR


def _extent(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)
