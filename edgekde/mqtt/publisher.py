"""One camera's topics."""

import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from pydantic import Field

from edgekde.mqtt.client import Link
from edgekde.mqtt.masks import encode_mask
from edgekde.mqtt.payloads import EventPayload, MaskPayload, SnapshotPayload, Status, Stretch
from edgekde.mqtt.snapshots import encode_snapshot, merit
from edgekde.types import Frame, Image
from edgekde.types.events import EndReason, Event, EventChange
from edgekde.types.settings import Settings

log = logging.getLogger(__name__)


class PictureSettings(Settings):
    mask_fps: float = Field(default=2.0, ge=0, le=60)
    snapshots: bool = False


@dataclass
class _OpenEvent:
    """`epoch_s` turns frame times into UTC. It is fixed for the event, so a step of the clock cannot bend it."""

    id: str
    epoch_s: float
    event: Event
    seq: int = 0
    masked_at_s: float = -math.inf
    best: tuple[Frame, Event] | None = None

    def utc(self, timestamp_s: float) -> datetime:
        return datetime.fromtimestamp(self.epoch_s + timestamp_s, timezone.utc)


class CameraPublisher:
    """Remembers what it has announced, so that any thread can take it back, even with the camera's own stuck.

    `on_event` is given each event message as it is sent.
    """

    def __init__(
        self,
        name: str,
        settings: PictureSettings,
        link: Link,
        wall_clock: Callable[[], float] = time.time,
        status: Status = "warming_up",
    ) -> None:
        self.status = status
        self.events = 0
        self.masks_dropped = 0
        self.on_event: Callable[[EventPayload], None] | None = None
        self._name, self._settings, self._link, self._wall_clock = name, settings, link, wall_clock
        self._lock = threading.Lock()
        self._open: _OpenEvent | None = None
        self.timestamp_s = 0.0
        self._mask_shape: tuple[int, ...] = (1, 1)
        self._zones: tuple[str, ...] = ()
        self.current_zones: tuple[str, ...] = ()
        self._closed = False
        self._retain("motion", "OFF")
        self._retain("status", self.status)

    @property
    def motion(self) -> bool:
        return self._open is not None

    def show_settings(self, enabled: bool, sensitivity: float, zones: Iterable[str]) -> None:
        with self._lock:
            self._retain("enabled/state", "ON" if enabled else "OFF")
            self._retain("sensitivity/state", f"{sensitivity:g}")
            before, self._zones = self._zones, tuple(zones)
            for zone in before:
                if zone not in self._zones:
                    self._link.forget(self._link.topics.zone_motion(self._name, zone))
            self._show_zones(self.current_zones)

    def publish(
        self, status: Status, changes: Sequence[EventChange], event: Event | None, mask: Image, frame: Frame
    ) -> None:
        """Tell what came of a frame. `event` is the one that is open after it."""
        with self._lock:
            if self._closed:
                return
            self.timestamp_s, self._mask_shape = frame.timestamp_s, mask.shape
            self._set_status(status)
            for change in changes:
                self._announce(change, mask)
            if (told := self._open) and event:
                told.event = event
                if event.current_zones != self.current_zones:
                    self._show_zones(event.current_zones)
                if (frame.timestamp_s - told.masked_at_s) * self._settings.mask_fps >= 1 - 1e-6:
                    self._send_mask(told, mask, last=False)
                if self._settings.snapshots and event.end == frame.timestamp_s:
                    self._consider_snapshot(told, frame)

    def suspend(self, status: Status, reason: EndReason) -> None:
        """End the open event, since no frame will come to do so."""
        with self._lock:
            if self._open:
                import numpy as np

                blank = np.zeros(self._mask_shape, np.uint8)
                self._announce(EventChange("end", self._open.event, self.timestamp_s, reason), blank)
            self._set_status("offline" if self._closed else status)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self.suspend("offline", "stopped")

    def _set_status(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self._retain("status", status)

    def _announce(self, change: EventChange, mask: Image) -> None:
        event, ended = change.event, change.type == "end"
        if self._open is None:
            if ended:
                return  # `suspend` has already said so.
            self._retain("motion", "ON")
            self._open = _OpenEvent(secrets.token_hex(8), self._wall_clock() - change.timestamp_s, event)
            self.events += 1
        told = self._open
        if not ended and event.current_zones != self.current_zones:
            self._show_zones(event.current_zones)
        payload = EventPayload(
            type=change.type if told.seq else "new",
            id=told.id,
            seq=told.seq,
            camera=self._name,
            time=told.utc(change.timestamp_s),
            timestamp_s=round(change.timestamp_s, 3),
            start=told.utc(event.start),
            announced=told.utc(event.announced),
            end=told.utc(event.end) if ended else None,
            duration_s=round(event.duration_s, 3),
            reason=change.reason,
            boxes=event.boxes,
            extent=event.extent,
            area=round(event.area, 5),
            peak_area=round(event.peak_area, 5),
            width=event.size.width,
            height=event.size.height,
            zones={
                zone: [Stretch(start=told.utc(motion.start), end=told.utc(motion.end)) for motion in stretches]
                for zone, stretches in event.by_zone.items()
            },
            current_zones=() if ended else event.current_zones,
        )
        told.seq += 1
        self._link.deliver(self._topic("events"), payload.model_dump_json(), expendable=payload.type == "update")
        log.debug("%s: event %s, %s", self._name, told.id, payload.type)
        if self.on_event:
            self.on_event(payload)
        if ended:
            self._open = None
            self._show_zones(())
            self._retain("motion", "OFF")
            if self._settings.mask_fps:
                self._send_mask(told, mask, last=True)
            if told.best:
                self._send_snapshot(told, *told.best, last=True)

    def _show_zones(self, current: tuple[str, ...]) -> None:
        self.current_zones = current
        for zone in self._zones:
            self._link.retain(self._link.topics.zone_motion(self._name, zone), "ON" if zone in current else "OFF")

    def _consider_snapshot(self, told: _OpenEvent, frame: Frame) -> None:
        if told.best is None:
            self._send_snapshot(told, frame, told.event, last=False)
        # Each frame of a capture has memory of its own, so keeping one needs no copy.
        if told.best is None or merit(told.event) > merit(told.best[1]):
            told.best = frame, told.event

    def _send_snapshot(self, told: _OpenEvent, frame: Frame, event: Event, last: bool) -> None:
        at_s = frame.timestamp_s
        about = SnapshotPayload(id=told.id, time=told.utc(at_s), timestamp_s=round(at_s, 3), last=last)
        self._link.offer(self._topic("snapshot"), encode_snapshot(frame, event, about.model_dump_json()))

    def _send_mask(self, told: _OpenEvent, mask: Image, last: bool) -> None:
        told.masked_at_s = self.timestamp_s
        about = MaskPayload(
            id=told.id,
            time=told.utc(self.timestamp_s),
            timestamp_s=round(self.timestamp_s, 3),
            last=last,
            width=told.event.size.width,
            height=told.event.size.height,
        )
        if not self._link.offer(self._topic("mask"), encode_mask(mask, about.model_dump_json())):
            self.masks_dropped += 1

    def _retain(self, leaf: str, payload: str) -> None:
        self._link.retain(self._topic(leaf), payload)

    def _topic(self, leaf: str) -> str:
        return self._link.topics.camera(self._name, leaf)
