"""Joins frames with motion into events. It does no I/O, and knows no time but the frames'."""

from collections.abc import Sequence

from pydantic import Field

from edgekde.types import Blob, Size
from edgekde.types.events import EndReason, Event, EventChange
from edgekde.types.settings import Settings

# Keeps a message small when snow or a crowd breaks the mask into hundreds of blobs.
MAX_BOXES = 16


class TrackerSettings(Settings):
    off_delay_s: float = Field(default=4.0, ge=0, le=3600)
    update_interval_s: float = Field(default=1.0, ge=0.1, le=3600)


class EventTracker:
    """Reports one `new`, any number of `update`s and one `end` for each event. `event` is the open one."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self.event: Event | None = None
        self._now_s = 0.0
        self._reported_s = 0.0

    def update(self, blobs: Sequence[Blob], timestamp_s: float, size: Size) -> EventChange | None:
        """Take one frame's confirmed blobs. Boxes are reported in pixels of `size`."""
        self._now_s = timestamp_s
        before = self.event
        if not blobs:
            # Only a quiet frame ends an event: a slow camera's gaps say nothing about what happened in them.
            if before and timestamp_s - before.end >= self._settings.off_delay_s:
                return self.close("quiet")
            return None
        self.event = _extend(before, blobs, timestamp_s, size)
        if before and timestamp_s - self._reported_s < self._settings.update_interval_s:
            return None
        self._reported_s = timestamp_s
        return EventChange("update" if before else "new", self.event, timestamp_s)

    def close(self, reason: EndReason) -> EventChange | None:
        """End the open event, if there is one."""
        event, self.event = self.event, None
        return EventChange("end", event, self._now_s, reason) if event else None


def _extend(before: Event | None, blobs: Sequence[Blob], timestamp_s: float, size: Size) -> Event:
    boxes = [blob.box.xyxy(size) for blob in sorted(blobs, key=lambda blob: -blob.area)]
    lefts, tops, rights, bottoms = zip(*boxes, *([before.extent] if before else []), strict=True)
    area = float(sum(blob.area for blob in blobs))
    return Event(
        start=before.start if before else min(blob.since_s for blob in blobs),
        announced=before.announced if before else timestamp_s,
        end=timestamp_s,
        boxes=tuple(boxes[:MAX_BOXES]),
        extent=(min(lefts), min(tops), max(rights), max(bottoms)),
        area=area,
        peak_area=max(area, before.peak_area if before else 0),
        size=size,
    )
