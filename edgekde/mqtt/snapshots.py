"""A camera's snapshots: when one is due, and the JPEG that says which frame and event it belongs to."""

import struct
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from edgekde.monitor import EventRecord, Report
from edgekde.monitor.footage import Footage
from edgekde.monitor.shots import Shot, better, shot_of
from edgekde.mqtt.client import Link
from edgekde.mqtt.payloads import SnapshotPayload, Trigger
from edgekde.mqtt.settings import PictureSettings

MAX_SIDE = 1280
# A subject that has only just come clear of the picture's edge is better seen a moment later.
_LEAST_WAIT_S = 0.5
# A notification must not be later than this, even if its subject is still cut off.
_LONGEST_WAIT_S = 2.0
# In a long event, each new object gets a snapshot, but not more often than this.
_NEW_OBJECT_PAUSE_S = 10.0
# The link takes no picture while it is still writing another message, which is usually over in a moment.
_TRIES, _RETRY_S = 5, 0.1
# The start marker and the JFIF segment, which must come first.
_HEADER_BYTES = 20


@dataclass
class _Due:
    """A snapshot that waits for a good frame."""

    trigger: Trigger
    since_s: float
    best: Shot | None = None

    def is_ready(self, now_s: float) -> bool:
        if not (self.best and self.best.is_whole):
            return now_s >= self.since_s + _LONGEST_WAIT_S
        return self.trigger == "zone" or now_s >= self.since_s + _LEAST_WAIT_S


@dataclass
class _Progress:
    """What has been sent of one event. `zones` were ON in its last report, and `objects` have had their snapshot."""

    event_id: str
    due: _Due | None = None
    best: Shot | None = None
    sent_s: float = 0.0
    zones: tuple[str, ...] = ()
    objects: set[int] = field(default_factory=set)


class SnapshotPublisher:
    """`publish` is a listener of its own for the camera's monitor, since a large picture can take seconds to get."""

    def __init__(self, name: str, settings: PictureSettings, link: Link, footage: Footage) -> None:
        self._topic = link.topics.camera(name, "snapshot")
        self._settings, self._link, self._footage = settings, link, footage
        self._progress: _Progress | None = None
        self._requested = False

    def request(self) -> None:
        """Sends the next frame that comes. Safe from any thread."""
        self._requested = True

    def publish(self, report: Report) -> None:
        shot = shot_of(report)
        if self._requested and shot:
            self._requested = False
            self._send(shot, report.record, "request")
        if report.record:
            self._follow_event(report, report.record, shot)

    def _follow_event(self, report: Report, record: EventRecord, shot: Shot | None) -> None:
        now_s = report.timestamp_s
        if not (progress := self._progress) or progress.event_id != record.id:
            progress = self._progress = _Progress(record.id, _Due("start", now_s))
        if set(report.state.zones) - set(progress.zones):
            if progress.due and progress.due.best and progress.zones and now_s - progress.due.since_s >= _LEAST_WAIT_S:
                # The zone that the subject came through first is owed a picture of its own.
                self._send_due(progress, record, now_s)
            # The subject must be seen in the zone, so frames from before it got there will not do.
            progress.due = progress.due or _Due("zone", now_s)
            progress.due.best = None
        progress.zones = report.state.zones
        objects = {each.id for each in record.event.objects}
        if not progress.due and objects - progress.objects and now_s - progress.sent_s >= _NEW_OBJECT_PAUSE_S:
            progress.due = _Due("object", now_s)

        if due := progress.due:
            due.best = better(due.best, shot, self._footage)
            if report.ended or due.is_ready(now_s):
                self._send_due(progress, record, now_s)
        progress.best = better(progress.best, shot, self._footage)
        if report.ended:
            self._progress = None
            if progress.best:
                self._send(progress.best, record, "end")

    def _send_due(self, progress: _Progress, record: EventRecord, now_s: float) -> None:
        if (due := progress.due) and due.best:
            progress.due, progress.sent_s, progress.objects = None, now_s, {each.id for each in record.event.objects}
            self._send(due.best, record, due.trigger)

    def _send(self, shot: Shot, record: EventRecord | None, trigger: Trigger) -> None:
        from edgekde.pictures.drawing import encode_jpeg

        at_s = shot.frame.timestamp_s
        about = SnapshotPayload(
            id=record.id if record else None,
            time=record.utc(at_s) if record else datetime.now(UTC),
            timestamp_s=round(at_s, 3),
            last=trigger == "end",
            trigger=trigger,
            zones=shot.event.current_zones if shot.event else (),
        ).model_dump_json()
        jpeg = encode_jpeg(shot.draw(self._footage, MAX_SIDE, self._settings.snapshot_boxes))
        comment = b"\xff\xfe" + struct.pack(">H", len(text := about.encode()) + 2) + text
        for _ in range(_TRIES):
            if self._link.offer(self._topic, jpeg[:_HEADER_BYTES] + comment + jpeg[_HEADER_BYTES:]):
                return
            time.sleep(_RETRY_S)
