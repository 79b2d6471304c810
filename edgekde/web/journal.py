"""What a camera has lately reported and ignored. It is kept in memory, and drawn only when someone asks."""

import math
import threading
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

from edgekde.monitor import EventRecord, Report
from edgekde.types import Image, Observation, Picture
from edgekde.web.ignored import IgnoredObjects

MAX_EVENTS = 20
_THUMBNAIL_SIDE = 320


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


class Journal:
    """Written by a listener of the camera's monitor, and read by the server's thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._events: OrderedDict[str, _Entry] = OrderedDict()
        self._ignored = IgnoredObjects()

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
                self._ignored.note(outcome)

    def thumbnail(self, event_id: str) -> Thumbnail | None:
        entry = self._events.get(event_id)
        return entry.thumbnail if entry else None

    def events(self) -> list[dict[str, Any]]:
        """Newest first."""
        with self._lock:
            return [entry.describe() for entry in reversed(self._events.values())]

    def ignored(self) -> list[dict[str, Any]]:
        """Newest first."""
        with self._lock:
            return self._ignored.describe()


def _thinned(picture: Picture) -> Picture:
    step = math.ceil(max(picture.size) / _THUMBNAIL_SIDE)
    luma, *chroma = (plane[::step, ::step].copy() for plane in (picture.luma, *(picture.chroma or ())))
    return Picture(luma, (chroma[0], chroma[1]) if chroma else None, picture.full_range)
