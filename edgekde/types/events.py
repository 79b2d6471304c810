"""An event, and the news of it."""

from dataclasses import dataclass
from typing import Literal

from edgekde.types.frames import Size

# Left, top, right, bottom in the source's pixels; right and bottom are exclusive.
PixelBox = tuple[int, int, int, int]
ChangeType = Literal["new", "update", "end"]
EndReason = Literal["quiet", "offline", "resized", "stopped"]


@dataclass(frozen=True, slots=True)
class Event:
    """A stretch of motion, as known so far. Times are frame timestamps, in seconds.

    `start` and `end` are the first and last motion, and `announced` the frame that confirmed it. `boxes` and `area`
    describe the last frame with motion; `extent` holds every box so far. Areas are fractions of the picture.
    """

    start: float
    announced: float
    end: float
    boxes: tuple[PixelBox, ...]
    extent: PixelBox
    area: float
    peak_area: float
    size: Size

    @property
    def duration_s(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, slots=True)
class EventChange:
    """`timestamp_s` is the frame that brought the change. Only an `end` has a `reason`."""

    type: ChangeType
    event: Event
    timestamp_s: float
    reason: EndReason | None = None
