"""One camera's topics."""

import logging
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from edgekde.monitor import CameraSettings, CameraState, EventRecord, Report
from edgekde.monitor.controls import REMOTE_CONTROLS
from edgekde.monitor.states import STATES
from edgekde.mqtt.client import Link
from edgekde.mqtt.masks import encode_mask
from edgekde.mqtt.payloads import EventPayload, MaskPayload, SnapshotPayload, as_text
from edgekde.mqtt.settings import PictureSettings
from edgekde.mqtt.snapshots import encode_snapshot, snapshot_score
from edgekde.types import Frame, Image
from edgekde.types.events import Event

log = logging.getLogger(__name__)


@dataclass
class _Pictures:
    """What has been sent of one event. `best` is the frame that will be its last snapshot."""

    event_id: str
    masked_at_s: float = -math.inf
    mask_shape: tuple[int, ...] = (1, 1)
    best: tuple[Frame, Event] | None = None


class CameraPublisher:
    """`publish` is a listener for the camera's monitor. `show_settings` may be called from any thread."""

    def __init__(self, name: str, settings: PictureSettings, link: Link, state: CameraState) -> None:
        self.masks_dropped = 0
        self._name, self._settings, self._link = name, settings, link
        self._lock = threading.Lock()
        self._zones: tuple[str, ...] = ()
        self._pictures = _Pictures("")
        self._show_state(state)

    def show_settings(self, settings: CameraSettings) -> None:
        with self._lock:
            for name, control in REMOTE_CONTROLS.items():
                if control.kind != "button":
                    self._link.retain(self._topic(f"{name}/state"), as_text(getattr(settings, name)))
            before, self._zones = self._zones, tuple(settings.zones)
            for zone in before:
                if zone not in self._zones:
                    self._link.forget(self._link.topics.zone_motion(self._name, zone))
            for topic, payload in self._retained():
                self._link.retain(topic, payload)

    def publish(self, report: Report) -> None:
        """ON goes ahead of an event's messages, and OFF follows them, even if they cannot be made."""
        try:
            if report.state.motion:
                self._show_state(report.state)
            if report.record and report.message:
                payload = EventPayload.of(self._name, report.record, report.message, report.timestamp_s)
                self._link.deliver(self._topic("events"), payload.model_dump_json(), payload.type == "update")
                log.debug("%s: event %s, %s", self._name, payload.id, payload.type)
        finally:
            if not report.state.motion:
                self._show_state(report.state)
        if report.record:
            self._send_pictures(report, report.record)

    def _show_state(self, state: CameraState) -> None:
        with self._lock:
            self._state = state
            # A sensor turns ON only after what it depends on, and turns OFF before it.
            retained = list(self._retained())
            for topic, payload in retained if state.motion else reversed(retained):
                self._link.retain(topic, payload)

    def _retained(self) -> Iterator[tuple[str, str]]:
        for state in STATES:
            yield self._topic(state.name), as_text(getattr(self._state, state.name))
        for zone in self._zones:
            yield self._link.topics.zone_motion(self._name, zone), as_text(zone in self._state.zones)

    def _send_pictures(self, report: Report, record: EventRecord) -> None:
        if self._pictures.event_id != record.id:
            self._pictures = _Pictures(record.id)
        pictures, outcome, now_s = self._pictures, report.outcome, report.timestamp_s
        if report.ended:
            self._pictures = _Pictures("")
            if self._settings.mask_fps:
                import numpy as np

                mask = outcome.mask if outcome else np.zeros(pictures.mask_shape, np.uint8)
                self._send_mask(record, mask, now_s, last=True)
            if pictures.best:
                self._send_snapshot(record, *pictures.best, last=True)
        elif outcome:
            if (now_s - pictures.masked_at_s) * self._settings.mask_fps >= 1 - 1e-6:
                pictures.masked_at_s, pictures.mask_shape = now_s, outcome.mask.shape
                self._send_mask(record, outcome.mask, now_s, last=False)
            if self._settings.snapshots and record.event.end == now_s:
                if pictures.best is None:
                    self._send_snapshot(record, outcome.frame, record.event, last=False)
                # Each frame of a capture has memory of its own, so keeping one needs no copy.
                if pictures.best is None or snapshot_score(record.event) > snapshot_score(pictures.best[1]):
                    pictures.best = outcome.frame, record.event

    def _send_snapshot(self, record: EventRecord, frame: Frame, event: Event, last: bool) -> None:
        at_s = frame.timestamp_s
        about = SnapshotPayload(id=record.id, time=record.utc(at_s), timestamp_s=round(at_s, 3), last=last)
        self._link.offer(self._topic("snapshot"), encode_snapshot(frame, event, about.model_dump_json()))

    def _send_mask(self, record: EventRecord, mask: Image, at_s: float, last: bool) -> None:
        width, height = record.event.size
        about = MaskPayload(
            id=record.id, time=record.utc(at_s), timestamp_s=round(at_s, 3), last=last, width=width, height=height
        )
        if not self._link.offer(self._topic("mask"), encode_mask(mask, about.model_dump_json())):
            self.masks_dropped += 1

    def _topic(self, leaf: str) -> str:
        return self._link.topics.camera(self._name, leaf)
