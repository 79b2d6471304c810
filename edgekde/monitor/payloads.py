"""An event as JSON, for subscribers and the history. Fields may be added; `version` rises if one changes or goes."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema

from edgekde.monitor.reports import EventRecord, Message
from edgekde.types import events
from edgekde.types.events import ChangeType, EndReason, PixelBox

# A busy road has an update each second, and each must stay small enough for thousands to wait out an outage.
_CROSSINGS_IN_UPDATE = 16


def utc_text(moment: datetime) -> str:
    # Always the same width, so that times sort as text.
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


UtcTime = Annotated[
    datetime,
    PlainSerializer(utc_text, when_used="json"),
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


class Crossing(BaseModel):
    line: str
    direction: Literal["in", "out"] = Field(description="`in` is to the line's right, seen from its first point.")
    time: UtcTime = Field(description="When the object's centre met the line.")
    object: int = Field(description="The id of the object, as in an event's `objects`.")

    @staticmethod
    def of(record: EventRecord, crossing: events.Crossing) -> Crossing:
        return Crossing(**{**crossing._asdict(), "time": record.utc(crossing.time)})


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

    crossings: tuple[Crossing, ...] = Field(
        default=(), description="The latest crossings of lines, oldest first: up to 256 in `end`, and 16 before it."
    )
    clip: str | None = Field(
        default=None, description="In `end`, the path of the event's clip, or of its first part. Otherwise null."
    )

    @classmethod
    def of(
        cls,
        camera: str,
        record: EventRecord,
        message: Message,
        timestamp_s: float,
        clip: Path | None = None,
        all_crossings: bool = False,
    ) -> EventPayload:
        event, utc = record.event, record.utc
        crossings = (
            event.crossings if all_crossings or message.type == "end" else event.crossings[-_CROSSINGS_IN_UPDATE:]
        )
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
            crossings=tuple(Crossing.of(record, crossing) for crossing in crossings),
            clip=str(clip) if clip else None,
        )
