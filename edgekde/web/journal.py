"""What a camera has lately reported and ignored. It is kept in memory, and drawn only when someone asks."""

import math
import threading
import time
from collections import OrderedDict, deque
from dataclasses import dataclass
from typing import Any

from edgekde.monitor import EventRecord, Outcome, Report
from edgekde.types import Box, Image, Observation, Picture

MAX_EVENTS = 20
MAX_IGNORED = 30
_THUMBNAIL_SIDE = 320
# Sightings this close together are one entry. A visitor is "too brief" at first, so an entry waits this long, too.
_JOIN_S = 1.5
# What a visitor, or a fragment of one, is called while coming into view and leaving it.
_GLIMPSES = ("too brief", "too small")


@dataclass(frozen=True)
class Thumbnail:
    """The frame that said ON."""

    picture: Picture
    mask: Image
    observation: Observation


@dataclass
class _Entry:
    record: EventRecord
    ended: bool = False
    thumbnail: Thumbnail | None = None

    def describe(self) -> dict[str, Any]:
        event, utc = self.record.event, self.record.utc
        return {
            "id": self.record.id,
            "start": utc(event.start).isoformat(timespec="milliseconds"),
            "ended": self.ended,
            "duration_s": event.duration_s,
            "peak_area": event.peak_area,
            "zones": list(event.by_zone),
        }


@dataclass
class _Sighting:
    """`box` is the largest that was seen. Times are the frames', but for `at_s`, which is the monotonic clock's."""

    reason: str
    box: Box
    at_s: float
    first_s: float
    last_s: float


class Journal:
    """Written by a listener of the camera's monitor, and read by the server's thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._events: OrderedDict[str, _Entry] = OrderedDict()
        self._open: dict[str, _Sighting] = {}
        self._ignored: deque[_Sighting] = deque(maxlen=MAX_IGNORED)
        self._confirmed_s = -math.inf

    def note(self, report: Report) -> None:
        record, outcome = report.record, report.outcome
        with self._lock:
            if record and report.message:
                entry = self._events.setdefault(record.id, _Entry(record))
                entry.record, entry.ended = record, bool(report.ended)
                if outcome and not entry.thumbnail:
                    entry.thumbnail = Thumbnail(_thinned(outcome.frame.picture), outcome.mask, outcome.observation)
                if len(self._events) > MAX_EVENTS:
                    self._events.popitem(last=False)
            if outcome:
                self._note_ignored(outcome)

    def thumbnail(self, event_id: str) -> Thumbnail | None:
        entry = self._events.get(event_id)
        return entry.thumbnail if entry else None

    def events(self) -> list[dict[str, Any]]:
        """Newest first."""
        with self._lock:
            return [entry.describe() for entry in reversed(self._events.values())]

    def ignored(self) -> list[dict[str, Any]]:
        """Newest first."""
        now_s = time.monotonic()
        with self._lock:
            settled = [sighting for sighting in self._open.values() if now_s - sighting.at_s > _JOIN_S]
            sightings = sorted((*self._ignored, *settled), key=lambda sighting: -sighting.at_s)
        return [{"reason": s.reason, "box": s.box, "ago_s": round(now_s - s.at_s, 1)} for s in sightings[:MAX_IGNORED]]

    def _note_ignored(self, outcome: Outcome) -> None:
        now_s = outcome.frame.timestamp_s
        for reason, sighting in list(self._open.items()):
            if now_s - sighting.last_s > _JOIN_S:
                self._ignored.append(self._open.pop(reason))
        if outcome.observation.blobs or outcome.outside:
            self._confirmed_s = now_s
            # These were the first glimpses of what is now confirmed. Older ones were something else.
            for reason in _GLIMPSES:
                if (glimpse := self._open.pop(reason, None)) and now_s - glimpse.first_s > 2 * _JOIN_S:
                    self._ignored.append(glimpse)
        for box, reason in outcome.set_aside():
            if reason not in _GLIMPSES or not 0 <= now_s - self._confirmed_s <= _JOIN_S:
                sighting = self._open.setdefault(reason, _Sighting(reason, box, time.monotonic(), now_s, now_s))
                sighting.box, sighting.last_s = max(sighting.box, box, key=_extent), now_s


def _extent(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)


def _thinned(picture: Picture) -> Picture:
    step = math.ceil(max(picture.size) / _THUMBNAIL_SIDE)
    luma, *chroma = (plane[::step, ::step].copy() for plane in (picture.luma, *(picture.chroma or ())))
    return Picture(luma, (chroma[0], chroma[1]) if chroma else None, picture.full_range)
