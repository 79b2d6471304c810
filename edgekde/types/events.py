"""An event, and the news of it."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from edgekde.types.frames import Size
from edgekde.types.motion import Blob

# Left, top, right, bottom in the source's pixels; right and bottom are exclusive.
PixelBox = tuple[int, int, int, int]
ChangeType = Literal["new", "update", "end"]
EndReason = Literal["quiet", "offline", "resized", "stopped", "disabled", "relearn", "blind"]
View = Literal["clear", "dark", "covered", "blurred", "moved", "frozen"]

# In the object's own lengths a second. The mask of someone who stands still wobbles by less than this.
_STANDING_SPEED = 0.2


class MovingObject(NamedTuple):
    """`direction_deg` is where it is heading, clockwise from the top of the picture, or None while it stands."""

    id: int
    box: PixelBox
    direction_deg: int | None

    @classmethod
    def of(cls, blob: Blob, size: Size) -> MovingObject:
        across, down = blob.velocity[0] * size.width, blob.velocity[1] * size.height
        standing = math.hypot(across, down) <= _STANDING_SPEED * math.sqrt(blob.area * size.width * size.height)
        direction_deg = None if standing else round(math.degrees(math.atan2(across, -down))) % 360
        return cls(blob.id, blob.box.xyxy(size), direction_deg)


class Crossing(NamedTuple):
    """`time` is when the centre of the object with the id `object` met the line."""

    line: str
    direction: Literal["in", "out"]
    time: float
    object: int


class ZoneMotion(NamedTuple):
    """A stretch of motion in one zone, from the first to the latest."""

    zone: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Event:
    """A stretch of motion, as known so far. Times are frame timestamps, in seconds.

    `start` and `end` are the first and last motion, and `announced` the frame that confirmed it. `boxes`, `objects`
    and `area` describe the last frame with motion; `extent` holds every box so far. Areas are fractions of the picture.
    `zones` has each stretch of motion in a zone, in order of start, and `current_zones` the zones that are ON.
    `crossings` are those of lines so far.
    """

    start: float
    announced: float
    end: float
    boxes: tuple[PixelBox, ...]
    extent: PixelBox
    area: float
    peak_area: float
    size: Size
    zones: tuple[ZoneMotion, ...] = ()
    current_zones: tuple[str, ...] = ()
    objects: tuple[MovingObject, ...] = ()
    crossings: tuple[Crossing, ...] = ()

    @property
    def duration_s(self) -> float:
        return self.end - self.start

    @property
    def by_zone(self) -> dict[str, list[ZoneMotion]]:
        grouped: dict[str, list[ZoneMotion]] = {}
        for motion in self.zones:
            grouped.setdefault(motion.zone, []).append(motion)
        return grouped


@dataclass(frozen=True, slots=True)
class EventChange:
    """`timestamp_s` is the frame that brought the change. Only an `end` has a `reason`."""

    type: ChangeType
    event: Event
    timestamp_s: float
    reason: EndReason | None = None
