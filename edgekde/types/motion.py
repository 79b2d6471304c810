"""What detection finds in one frame, and which of it counts as motion."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from edgekde.types.frames import Image, Size

SCORE_PER_LOG_ODDS = 16

Reason = Literal["light", "too small", "too large", "too faint", "motionless", "too brief"]


class Box(NamedTuple):
    """Edges as fractions of the picture's width and height."""

    left: float
    top: float
    right: float
    bottom: float

    def xyxy(self, size: Size) -> tuple[int, int, int, int]:
        """The edges in pixels; right and bottom are exclusive."""
        width, height = size
        return (
            round(self.left * width),
            round(self.top * height),
            round(self.right * width),
            round(self.bottom * height),
        )


@dataclass(frozen=True, slots=True)
class Detection:
    """One frame's foreground. All images have the working size.

    `mask` is 0 or 255. `score` is 128 plus the scaled log odds of being part of an object, and
    `confidence` likewise for there being a visitor at or beside the pixel. `changing` is 255 at
    the pixels that have changed by more than their noise in the last quarter of a second; it is given only near the
    foreground. `light` is where a change was put down to lighting. In a `quiet` frame nothing stood out from noise.
    `light_switched` says that the light of the whole picture has jumped within the last second.
    With any foreground come the frame's `luma` and the `background` that it was compared with, at twice the size.
    """

    mask: Image
    score: Image
    confidence: Image
    changing: Image
    light: Box | None = None
    warming_up: bool = False
    quiet: bool = False
    light_switched: bool = False
    luma: Image | None = None
    background: Image | None = None


@dataclass(frozen=True, slots=True)
class Blob:
    """A connected piece of a mask. `pixels` is that piece alone, cut out of the mask at `box.xyxy(mask size)`.

    `area` is a fraction of the picture, and `since_s` the time of the frame in which the object was first seen.
    `id` stays the same while the object is followed. `velocity` is in picture widths and heights a second.
    """

    box: Box
    area: float
    pixels: Image
    since_s: float
    id: int = 0
    velocity: tuple[float, float] = (0.0, 0.0)


class Ignored(NamedTuple):
    box: Box
    reason: Reason


@dataclass(frozen=True, slots=True)
class Observation:
    """The blobs of one frame that count as motion, and what was set aside."""

    blobs: tuple[Blob, ...] = ()
    ignored: tuple[Ignored, ...] = ()
