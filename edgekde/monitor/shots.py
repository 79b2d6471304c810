"""Choosing the frame of an event that is most worth looking at."""

from dataclasses import dataclass

from edgekde.monitor.footage import Footage
from edgekde.monitor.reports import Report
from edgekde.types import Box, Frame, Image
from edgekde.types.events import Event

# A worker keeps packets for this long for the sake of pictures: a shot's `_SETTLED_S`, and time to ask for it.
KEEP_S = 4.0
# A frame that has stayed the best for this long is fetched at full size, before its packets are dropped.
_SETTLED_S = 2.1
# Each new best frame may cost a decoding, so it must be clearly better than the last.
_CLEARLY_BETTER = 1.1
# A box this near to the picture's side or top, as a fraction of the picture, is cut off by it.
_EDGE = 0.01
# A subject that is cut off beats a whole one only if it is more than four times as large.
_CUT_OFF = 0.25


@dataclass
class Shot:
    """A frame, and the event as it stood in that frame if something moved in it."""

    frame: Frame
    event: Event | None = None
    is_enlarged: bool = False

    @property
    def is_whole(self) -> bool:
        """Whether the largest object is clear of the sides and top. Most visitors' feet are below the picture."""
        if not self.event:
            return False
        (left, top, right, _), (width, height) = self.event.boxes[0], self.event.size
        return left > _EDGE * width and right < (1 - _EDGE) * width and top > _EDGE * height

    @property
    def score(self) -> float:
        return self.event.area * (1 if self.is_whole else _CUT_OFF) if self.event else 0

    def enlarge(self, footage: Footage) -> None:
        if not self.is_enlarged:
            self.frame, self.is_enlarged = footage.enlarged(self.frame), True

    def draw(self, footage: Footage, longest_side: int, boxes: bool) -> Image:
        from edgekde.pictures import drawing

        self.enlarge(footage)
        picture = footage.hide(self.frame)
        image = drawing.to_bgr(picture, drawing.fitted(picture.size, longest_side))
        if boxes and self.event:
            width, height = self.event.size
            for left, top, right, bottom in self.event.boxes:
                drawing.draw_box(image, Box(left / width, top / height, right / width, bottom / height))
        return image


def shot_of(report: Report) -> Shot | None:
    """None if no frame came with the report."""
    if not report.outcome:
        return None
    event = report.record.event if report.record else None
    has_motion = event and event.boxes and event.end == report.timestamp_s
    return Shot(report.outcome.frame, event if has_motion else None)


def better(best: Shot | None, shot: Shot | None, footage: Footage) -> Shot | None:
    """The one to keep, of the best so far and the latest."""
    if not (best and shot):
        return best or shot
    if shot.score > _CLEARLY_BETTER * best.score:
        return shot
    if shot.frame.timestamp_s - best.frame.timestamp_s >= _SETTLED_S:
        best.enlarge(footage)
    return best
