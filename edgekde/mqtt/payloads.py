"""The JSON that subscribers receive. Fields may be added; `version` rises only when one changes or goes."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema

from edgekde.monitor import EventRecord, Message, Status
from edgekde.types.events import ChangeType, EndReason, PixelBox


def as_text(value: bool | float | str) -> str:
    """A state or a setting, as its retained topic holds it."""
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    return value if isinstance(value, str) else f"{value:g}"


def _to_the_millisecond(moment: datetime) -> str:
    # Always the same width, so that times sort as text.
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


UtcTime = Annotated[
    datetime,
    PlainSerializer(_to_the_millisecond, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, json_schema_serialization_defaults_required=True)

    version: Literal[1] = 1


class Stretch(BaseModel):
    start: UtcTime = Field(description="The first motion.")
    end: UtcTime = Field(description="The latest motion.")


class MovingObject(BaseModel):
    id: int = Field(description="The same for as long as the object is followed.")
    box: PixelBox = Field(description="Left, top, right and bottom.")
    direction_deg: int | None = Field(description="Clockwise from the top of the picture; null while it stands.")


class EventPayload(Payload):
    """A message on `<camera>/events`."""

    type: ChangeType
    id: str = Field(description="The same in every message of one event.")
    seq: int = Field(description="Counts an event's messages from 0. A repeated id and seq is a duplicate.")
    camera: str
    time: UtcTime = Field(description="The frame that brought this message.")
    timestamp_s: float = Field(description="That frame on the source's own clock; for a file, from its start.")
    start: UtcTime = Field(description="The first motion.")
    announced: UtcTime = Field(description="The frame on which motion became ON.")
    end: UtcTime | None = Field(description="The last motion; null until the event ends.")
    duration_s: float = Field(description="From the first motion to the latest.")
    reason: EndReason | None = Field(description="Why the event ended; null until it does.")
    boxes: tuple[PixelBox, ...] = Field(description="Left, top, right and bottom of the latest motion, largest first.")
    objects: tuple[MovingObject, ...] = Field(description="The objects of the latest motion, largest first.")
    extent: PixelBox = Field(description="The box around all of the event's motion.")
    area: float = Field(description="The latest motion, as a fraction of the picture.")
    peak_area: float
    width: int = Field(description="Of the picture in which boxes are given.")
    height: int
    zones: dict[str, list[Stretch]] = Field(description="Each zone that has had motion in this event, and when.")
    current_zones: tuple[str, ...] = Field(description="The zones whose motion is ON.")

    @classmethod
    def of(cls, camera: str, record: EventRecord, message: Message, timestamp_s: float) -> "EventPayload":
        event, utc = record.event, record.utc
        return cls(
            type=message.type,
            id=record.id,
            seq=message.seq,
            camera=camera,
            time=utc(timestamp_s),
            timestamp_s=round(timestamp_s, 3),
            start=utc(event.start),
            announced=utc(event.announced),
            end=utc(event.end) if message.type == "end" else None,
            duration_s=round(event.duration_s, 3),
            reason=message.reason,
            boxes=event.boxes,
            objects=tuple(MovingObject(**each._asdict()) for each in event.objects),
            extent=event.extent,
            area=round(event.area, 5),
            peak_area=round(event.peak_area, 5),
            width=event.size.width,
            height=event.size.height,
            zones={
                zone: [Stretch(start=utc(motion.start), end=utc(motion.end)) for motion in stretches]
                for zone, stretches in event.by_zone.items()
            },
            current_zones=event.current_zones,
        )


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

    id: str = Field(description="The event's id.")
    time: UtcTime = Field(description="The frame that is shown.")
    timestamp_s: float
    last: bool = Field(description="False as the event starts, and true in its best frame, which is sent as it ends.")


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


class StatsPayload(Payload):
    """A message on `stats`."""

    uptime_s: int
    memory_mb: float | None = Field(description="Proportional set size of the daemon and its decoders.")
    events_waiting: int = Field(description="Event messages that the broker has not acknowledged.")
    events_lost: int = Field(description="Event messages dropped from a full outbox or as too large, since the start.")
    masks_dropped: int
    cameras: dict[str, CameraStats]
