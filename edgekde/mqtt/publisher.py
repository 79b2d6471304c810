"""One camera's topics, other than its snapshots."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from edgekde.monitor import CameraSettings, CameraState, EventRecord, Report
from edgekde.monitor.controls import REMOTE_CONTROLS
from edgekde.monitor.listeners import is_due
from edgekde.monitor.payloads import Crossing, EventPayload
from edgekde.monitor.states import STATES
from edgekde.mqtt.client import Link
from edgekde.mqtt.masks import encode_mask
from edgekde.mqtt.payloads import CrossingPayload, MaskPayload, as_text
from edgekde.mqtt.settings import PictureSettings
from edgekde.mqtt.topics import DIRECTIONS
from edgekde.types import Image, events

log = logging.getLogger(__name__)


@dataclass
class _Sent:
    """What has been sent of one event."""

    event_id: str
    masked_at_s: float = -math.inf
    mask_shape: tuple[int, ...] = (1, 1)
    crossings: int = 0
    last_crossing: events.Crossing | None = None


class CameraPublisher:
    """`publish` is a listener for the camera's monitor. `show_settings` may be called from any thread.

    `clip_of` gives the path of an event's clip, if it has one.
    """

    def __init__(
        self,
        name: str,
        settings: PictureSettings,
        link: Link,
        state: CameraState,
        clip_of: Callable[[EventRecord], Path | None] = lambda _: None,
    ) -> None:
        self.masks_dropped, self.mask_fps = 0, settings.mask_fps
        self._name, self._link = name, link
        self._lock = threading.Lock()
        self._zones: tuple[str, ...] = ()
        self._clip_of = clip_of
        self._counts: dict[str, int] = {}
        self._sent = _Sent("")
        self._show_state(state)

    def show_settings(self, settings: CameraSettings) -> None:
        with self._lock:
            for name, control in REMOTE_CONTROLS.items():
                if control.has_value:
                    self._link.retain(self._topic(f"{name}/state"), as_text(getattr(settings, name)))
            before, self._zones = self._zones, tuple(settings.zones)
            for zone in before:
                if zone not in self._zones:
                    self._link.forget(self._link.topics.zone_motion(self._name, zone))
            for topic, payload in self._retained():
                self._link.retain(topic, payload)
            counted = [self._link.topics.line(self._name, line, way) for line in settings.lines for way in DIRECTIONS]
            for topic in self._counts.keys() - counted:
                self._link.forget(topic)
            self._counts = {topic: self._counts.get(topic, 0) for topic in counted}
            for topic, count in self._counts.items():
                self._link.retain(topic, str(count))

    def publish(self, report: Report) -> None:
        """ON goes ahead of an event's messages, and OFF follows them, even if they cannot be made."""
        try:
            if report.state.motion:
                self._show_state(report.state)
            if report.record:
                self._send_messages(report, report.record)
        finally:
            if not report.state.motion:
                self._show_state(report.state)
        if report.record and self.mask_fps:
            self._send_mask_if_due(report, report.record)

    def _send_messages(self, report: Report, record: EventRecord) -> None:
        """An event's crossings all come between its `new` and its `end`."""
        if self._sent.event_id != record.id:
            self._sent = _Sent(record.id)
        if report.ended:
            self._send_crossings(record)
        if report.message:
            clip = self._clip_of(record) if report.ended else None
            payload = EventPayload.of(self._name, record, report.message, report.timestamp_s, clip)
            self._link.deliver(self._topic("events"), payload.model_dump_json(), payload.type == "update")
            log.debug("%s: event %s, %s", self._name, payload.id, payload.type)
        self._send_crossings(record)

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

    def _send_crossings(self, record: EventRecord) -> None:
        """Each report has the event's crossings so far, so none is lost if this listener misses frames."""
        sent, crossings = self._sent, record.event.crossings
        unsent = list(takewhile(lambda crossing: crossing != sent.last_crossing, reversed(crossings)))
        for crossing in reversed(unsent):
            payload = CrossingPayload(
                **dict(Crossing.of(record, crossing)),
                id=record.id,
                seq=sent.crossings,
                camera=self._name,
                timestamp_s=round(crossing.time, 3),
            )
            sent.crossings, sent.last_crossing = sent.crossings + 1, crossing
            self._link.deliver(self._link.topics.line(self._name, crossing.line, "crossed"), payload.model_dump_json())
            topic = self._link.topics.line(self._name, crossing.line, crossing.direction)
            with self._lock:
                if topic in self._counts:
                    self._counts[topic] += 1
                    self._link.retain(topic, str(self._counts[topic]))

    def _send_mask_if_due(self, report: Report, record: EventRecord) -> None:
        sent, outcome, now_s = self._sent, report.outcome, report.timestamp_s
        if report.ended:
            import numpy as np

            self._send_mask(record, outcome.mask if outcome else np.zeros(sent.mask_shape, np.uint8), now_s, last=True)
        elif outcome and is_due(now_s - sent.masked_at_s, self.mask_fps):
            sent.masked_at_s, sent.mask_shape = now_s, outcome.mask.shape
            self._send_mask(record, outcome.mask, now_s, last=False)

    def _send_mask(self, record: EventRecord, mask: Image, at_s: float, last: bool) -> None:
        width, height = record.event.size
        about = MaskPayload(
            id=record.id, time=record.utc(at_s), timestamp_s=round(at_s, 3), last=last, width=width, height=height
        )
        if not self._link.offer(self._topic("mask"), encode_mask(mask, about.model_dump_json())):
            self.masks_dropped += 1

    def _topic(self, leaf: str) -> str:
        return self._link.topics.camera(self._name, leaf)
