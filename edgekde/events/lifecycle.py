"""Joins frames with motion into events. It does no I/O, and knows no time but the frames'."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from edgekde.types import Blob, Size
from edgekde.types.events import Crossing, EndReason, Event, EventChange, MovingObject, ZoneMotion
from edgekde.types.settings import Settings

# Keeps a message small when snow or a crowd breaks the mask into hundreds of blobs.
MAX_BOXES = 16
# Of motion in one zone, in one event. Later ones lengthen the last.
MAX_STRETCHES = 16
# In a live camera's event, which on a busy road may never end. Earlier ones have been reported as they happened.
MAX_CROSSINGS = 256


class TrackerSettings(Settings):
    off_delay_s: float = Field(default=4.0, ge=0, le=3600)
    update_interval_s: float = Field(default=1.0, ge=0.1, le=3600)


class EventTracker:
    """Reports one `new`, any number of `update`s and one `end` for each event. `event` is the open one.

    `zone_delays_s` has the zones with an off delay of their own. An event lasts for as long as any zone is ON.
    """

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self.zone_delays_s: Mapping[str, float] = {}
        self.max_crossings: int | None = MAX_CROSSINGS
        self.event: Event | None = None
        self._now_s = 0.0
        self._reported_s = 0.0

    def update(
        self,
        blobs: Sequence[Blob],
        timestamp_s: float,
        size: Size,
        zones: Mapping[str, float] | None = None,
        since_s: float | None = None,
        crossings: Sequence[Crossing] = (),
    ) -> EventChange | None:
        """Take one frame's confirmed blobs. Boxes are reported in pixels of `size`.

        `zones` has those in which the blobs move, and since when. A new event starts at `since_s`, or else when its
        oldest blob was first seen.
        """
        self._now_s = timestamp_s
        before = self.event
        if not blobs:
            # Only a quiet frame ends an event: a slow camera's gaps say nothing about what happened in them.
            event = self.event = self._with_zones(before, {}) if before and before.current_zones else before
            if event and not event.current_zones and timestamp_s - event.end >= self._settings.off_delay_s:
                return self.close("quiet")
            return None
        event = _extend(before, blobs, timestamp_s, size, since_s)
        if crossings:
            listed = (*event.crossings, *crossings)
            event = replace(event, crossings=listed[-self.max_crossings :] if self.max_crossings else listed)
        is_news = crossings or any(zone not in event.current_zones for zone in zones or ())
        self.event = self._with_zones(event, zones or {}) if zones or event.current_zones else event
        if before and not is_news and timestamp_s - self._reported_s < self._settings.update_interval_s:
            return None
        self._reported_s = timestamp_s
        return EventChange("update" if before else "new", self.event, timestamp_s)

    def close(self, reason: EndReason) -> EventChange | None:
        """End the open event, if there is one."""
        event, self.event = self.event, None
        return EventChange("end", replace(event, current_zones=()), self._now_s, reason) if event else None

    def _with_zones(self, event: Event, moving_since_s: Mapping[str, float]) -> Event:
        by_zone, delays_s, usual_s = event.by_zone, self.zone_delays_s, self._settings.off_delay_s
        for zone, since_s in moving_since_s.items():
            stretches = by_zone.setdefault(zone, [])
            if zone in event.current_zones or len(stretches) == MAX_STRETCHES:
                stretches[-1] = stretches[-1]._replace(end=self._now_s)
            else:
                earliest_s = stretches[-1].end if stretches else event.start
                stretches.append(ZoneMotion(zone, max(since_s, earliest_s), self._now_s))
        lasting = (
            zone for zone in event.current_zones if self._now_s - by_zone[zone][-1].end < delays_s.get(zone, usual_s)
        )
        zones = sorted((motion for stretches in by_zone.values() for motion in stretches), key=lambda m: m.start)
        return replace(event, zones=tuple(zones), current_zones=tuple(sorted({*lasting, *moving_since_s})))


def _extend(
    before: Event | None, blobs: Sequence[Blob], timestamp_s: float, size: Size, since_s: float | None
) -> Event:
    objects = [MovingObject.of(blob, size) for blob in sorted(blobs, key=lambda blob: -blob.area)]
    boxes = [each.box for each in objects]
    lefts, tops, rights, bottoms = zip(*boxes, *([before.extent] if before else []), strict=True)
    area = float(sum(blob.area for blob in blobs))
    if since_s is None:
        since_s = min(blob.since_s for blob in blobs)
    return Event(
        start=before.start if before else since_s,
        announced=before.announced if before else timestamp_s,
        end=timestamp_s,
        boxes=tuple(boxes[:MAX_BOXES]),
        extent=(min(lefts), min(tops), max(rights), max(bottoms)),
        area=area,
        peak_area=max(area, before.peak_area if before else 0),
        size=size,
        zones=before.zones if before else (),
        current_zones=before.current_zones if before else (),
        crossings=before.crossings if before else (),
        objects=tuple(objects[:MAX_BOXES]),
    )
