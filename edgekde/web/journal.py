"""What a camera has lately reported and ignored. It is kept in memory, and drawn only when someone asks."""

import math
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from edgekde.mqtt.payloads import EventPayload
from edgekde.pipeline import Step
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
    latest: EventPayload
    thumbnail: Thumbnail | None = None


@dataclass
class _Sighting:
    """`box` is the largest that was seen. Times are the frames', but for `at_s`, which is the monotonic clock's."""

    reason: str
    box: Box
    at_s: float
    first_s: float
    last_s: float


def set_aside(step: Step) -> Iterator[tuple[Box, str]]:
    """What did not count as motion, and why."""
    yield from step.observation.ignored
    yield from ((blob.box, "outside the zones") for blob in step.outside)


class Journal:
    """Written by the camera's thread, and read by the server's."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._events: OrderedDict[str, _Entry] = OrderedDict()
        self._without_thumbnail: _Entry | None = None
        self._open: dict[str, _Sighting] = {}
        self._ignored: deque[_Sighting] = deque(maxlen=MAX_IGNORED)
        self._confirmed_s = -math.inf

    def note_event(self, payload: EventPayload) -> None:
        with self._lock:
            entry = self._events.setdefault(payload.id, _Entry(payload))
            entry.latest = payload
            if payload.type == "new":
                self._without_thumbnail = entry
                if len(self._events) > MAX_EVENTS:
                    self._events.popitem(last=False)

    def note_step(self, step: Step) -> None:
        if entry := self._without_thumbnail:
            self._without_thumbnail = None
            entry.thumbnail = Thumbnail(_thinned(step.frame.picture), step.mask.copy(), step.observation)
        if self._open or step.observation.ignored or step.observation.blobs or step.outside:
            with self._lock:
                self._note_ignored(step)

    def thumbnail(self, event_id: str) -> Thumbnail | None:
        entry = self._events.get(event_id)
        return entry.thumbnail if entry else None

    def events(self) -> list[dict[str, Any]]:
        """Newest first."""
        with self._lock:
            return [entry.latest.model_dump(mode="json") for entry in reversed(self._events.values())]

    def ignored(self) -> list[dict[str, Any]]:
        """Newest first."""
        now_s = time.monotonic()
        with self._lock:
            settled = [sighting for sighting in self._open.values() if now_s - sighting.at_s > _JOIN_S]
            sightings = sorted((*self._ignored, *settled), key=lambda sighting: -sighting.at_s)
        return [{"reason": s.reason, "box": s.box, "ago_s": round(now_s - s.at_s, 1)} for s in sightings[:MAX_IGNORED]]

    def _note_ignored(self, step: Step) -> None:
        now_s = step.frame.timestamp_s
        for reason, sighting in list(self._open.items()):
            if now_s - sighting.last_s > _JOIN_S:
                self._ignored.append(self._open.pop(reason))
        if step.observation.blobs or step.outside:
            self._confirmed_s = now_s
            # These were the first glimpses of what is now confirmed. Older ones were something else.
            for reason in _GLIMPSES:
                if (glimpse := self._open.pop(reason, None)) and now_s - glimpse.first_s > 2 * _JOIN_S:
                    self._ignored.append(glimpse)
        for box, reason in set_aside(step):
            if reason not in _GLIMPSES or not 0 <= now_s - self._confirmed_s <= _JOIN_S:
                sighting = self._open.setdefault(reason, _Sighting(reason, box, time.monotonic(), now_s, now_s))
                sighting.box, sighting.last_s = max(sighting.box, box, key=_extent), now_s


def _extent(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)


def _thinned(picture: Picture) -> Picture:
    step = math.ceil(max(picture.size) / _THUMBNAIL_SIDE)
    luma, *chroma = (plane[::step, ::step].copy() for plane in (picture.luma, *(picture.chroma or ())))
    return Picture(luma, (chroma[0], chroma[1]) if chroma else None, picture.full_range)
