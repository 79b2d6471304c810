"""One camera's topics."""

import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

import numpy as np

from edgekde.outputs.link import Link
from edgekde.outputs.masks import MaskSettings, encode_mask
from edgekde.outputs.payloads import EventPayload, MaskPayload, Status
from edgekde.types import Image
from edgekde.types.events import EndReason, Event, EventChange

log = logging.getLogger(__name__)


@dataclass
class _OpenEvent:
    """`epoch_s` turns frame times into UTC. It is fixed for the event, so a step of the clock cannot bend it."""

    id: str
    epoch_s: float
    event: Event
    seq: int = 0
    masked_at_s: float = -math.inf

    def utc(self, timestamp_s: float) -> datetime:
        return datetime.fromtimestamp(self.epoch_s + timestamp_s, timezone.utc)


class CameraPublisher:
    """Remembers what it has announced, so that any thread can take it back, even with the camera's own stuck."""

    def __init__(
        self, name: str, settings: MaskSettings, link: Link, wall_clock: Callable[[], float] = time.time
    ) -> None:
        self.status: Status = "warming_up"
        self.events = 0
        self.masks_dropped = 0
        self._name, self._settings, self._link, self._wall_clock = name, settings, link, wall_clock
        self._lock = threading.Lock()
        self._open: _OpenEvent | None = None
        self.timestamp_s = 0.0
        self._mask_shape: tuple[int, ...] = (1, 1)
        self._closed = False
        self._retain("motion", "OFF")
        self._retain("status", self.status)

    def publish(
        self, status: Status, changes: Sequence[EventChange], event: Event | None, mask: Image, timestamp_s: float
    ) -> None:
        """Tell what came of a frame. `event` is the one that is open after it."""
        with self._lock:
            if self._closed:
                return
            self.timestamp_s, self._mask_shape = timestamp_s, mask.shape
            self._set_status(status)
            for change in changes:
                self._announce(change, mask)
            if self._open and event:
                self._open.event = event
                if (timestamp_s - self._open.masked_at_s) * self._settings.mask_fps >= 1 - 1e-6:
                    self._send_mask(self._open, mask, last=False)

    def suspend(self, status: Status, reason: EndReason) -> None:
        """End the open event, since no frame will come to do so."""
        with self._lock:
            if self._open:
                blank = np.zeros(self._mask_shape, np.uint8)
                self._announce(EventChange("end", self._open.event, self.timestamp_s, reason), blank)
            self._set_status(status)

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
        )
        told.seq += 1
        self._link.deliver(self._topic("events"), payload.model_dump_json(), expendable=payload.type == "update")
        log.debug("%s: event %s, %s", self._name, told.id, payload.type)
        if ended:
            self._open = None
            self._retain("motion", "OFF")
            if self._settings.mask_fps:
                self._send_mask(told, mask, last=True)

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
