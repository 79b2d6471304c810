"""The JSON that subscribers receive, other than that of events, which is in `monitor.payloads`."""

from typing import Literal

from pydantic import BaseModel, Field

from edgekde.monitor import Status
from edgekde.monitor.payloads import Crossing, Payload, UtcTime

Trigger = Literal["start", "zone", "object", "request", "end"]


def as_text(value: bool | float | str) -> str:
    """A state or a setting, as its retained topic holds it."""
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    return value if isinstance(value, str) else f"{value:g}"


class CrossingPayload(Crossing, Payload):
    """A message on `<camera>/lines/<line>/crossed`."""

    id: str = Field(description="The event's id.")
    seq: int = Field(description="Counts an event's crossings from 0. A repeated id and seq is a duplicate.")
    camera: str
    timestamp_s: float = Field(description="`time` on the source's own clock.")


class MaskPayload(Payload):
    """The text inside a mask's PNG."""

    id: str = Field(description="The event's id.")
    time: UtcTime = Field(description="The frame that the mask was made from.")
    timestamp_s: float
    last: bool = Field(description="True in the mask that is sent as the event ends.")
    width: int = Field(description="Of the picture in which boxes are given; the mask itself is smaller.")
    height: int


class SnapshotPayload(Payload):
    """The comment inside a snapshot's JPEG."""

    id: str | None = Field(description="The event's id. Null only in a snapshot that was asked for between events.")
    time: UtcTime = Field(description="The frame that is shown.")
    timestamp_s: float
    last: bool = Field(description="True in the event's best frame, which is sent as it ends.")
    trigger: Trigger = Field(description="Why it was sent.")
    zones: tuple[str, ...] = Field(description="The zones that were ON in that frame.")


class ResultPayload(Payload):
    """The answer to a command, on `<camera>/result`."""

    setting: str
    ok: bool = Field(description="If false, nothing has changed.")
    error: str | None = Field(default=None, description="Why the command was refused.")
    warning: str | None = Field(default=None, description="Why the change will not outlast a stop.")


class CameraStats(BaseModel):
    status: Status
    fps: float = Field(description="Frames examined each second, since the last report.")
    latency_ms: float | None = Field(description="Mean time from taking a decoded frame to knowing its outcome.")
    max_latency_ms: float | None
    drops: int = Field(description="Frames passed over for a newer one, since the daemon started.")
    reconnects: int
    events: int
    recording_problem: str | None = Field(default=None, description="Why events cannot be recorded as the config asks.")


class StatsPayload(Payload):
    """A message on `stats`."""

    uptime_s: int
    memory_mb: float | None = Field(description="Proportional set size of the daemon and its decoders.")
    events_waiting: int = Field(description="Event messages that the broker has not acknowledged.")
    events_lost: int = Field(description="Event messages dropped from a full outbox or as too large, since the start.")
    masks_dropped: int
    cameras: dict[str, CameraStats]
