"""What a camera monitor tells its listeners."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from edgekde.monitor.states import CameraState
from edgekde.types import Blob, Box, Frame, Image, Observation
from edgekde.types.events import ChangeType, EndReason, Event


class EventRecord(NamedTuple):
    """An event as known so far, with its id and its place on the wall clock.

    `epoch_s` turns frame times into UTC. It is fixed as the event begins, so a step of the clock cannot bend it.
    """

    id: str
    epoch_s: float
    event: Event

    def utc(self, timestamp_s: float) -> datetime:
        return datetime.fromtimestamp(self.epoch_s + timestamp_s, UTC)


class Message(NamedTuple):
    """News of an event. `seq` counts the event's messages from 0, and only an `end` has a `reason`."""

    type: ChangeType
    seq: int
    reason: EndReason | None = None


class Outcome(NamedTuple):
    """A frame, and what was found in it. `outside` are the blobs that would have counted, but for `zones_only`."""

    frame: Frame
    mask: Image
    observation: Observation
    outside: tuple[Blob, ...] = ()

    def set_aside(self) -> Iterator[tuple[Box, str]]:
        """What did not count as motion, and why."""
        yield from ((ignored.box, ignored.reason) for ignored in self.observation.ignored)
        yield from ((blob.box, "outside the zones") for blob in self.outside)


class Report(NamedTuple):
    """The camera's whole state after a frame or an interruption. `timestamp_s` is that of the latest frame.

    `record` is the open event, or the one that `message` ends. `outcome` is None if no frame brought the report,
    and for a listener that has fallen far behind.
    """

    state: CameraState
    timestamp_s: float
    record: EventRecord | None = None
    message: Message | None = None
    outcome: Outcome | None = None

    @property
    def ended(self) -> Event | None:
        """The event that has just ended, if one has."""
        return self.record.event if self.record and self.message and self.message.type == "end" else None

    def to_keep(self) -> Report:
        """The same report with a mask of its own, since the detector writes over its mask on the next frame."""
        return self._replace(outcome=self.outcome._replace(mask=self.outcome.mask.copy())) if self.outcome else self
