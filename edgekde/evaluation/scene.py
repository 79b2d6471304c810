"""A labelled sequence, wherever its frames come from."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edgekde.evaluation.measures import OUTSIDE
from edgekde.events.areas import Area
from edgekde.events.zones import rasterise
from edgekde.sources.geometry import Geometry
from edgekde.types import Image, Picture, Size

Frames = Generator[tuple[Image, Image | None]]


class DecodedFrame(tuple[Image, "Image | None"]):
    """A BGR image and its labels, as any scene gives them. `picture` is the same frame as the decoder gave it."""

    picture: Picture

    def __new__(cls, image: Image, labels: Image | None, picture: Picture) -> DecodedFrame:
        frame = super().__new__(cls, (image, labels))
        frame.picture = picture
        return frame


def _changed(
    frame: tuple[Image, Image | None], image: Image, labels: Image | None, geometry: Geometry
) -> tuple[Image, Image | None]:
    if isinstance(frame, DecodedFrame):
        return DecodedFrame(image, labels, geometry.apply(frame.picture))
    return image, labels


@dataclass(frozen=True)
class LabelledScene:
    """`frames()` streams each BGR image with its labels or None, up to the last of `scored`.

    `scored` holds the rising indices of the labelled frames, counted from 0. Models learn no more from
    the index `frozen_from` on.
    """

    name: str
    fps: float
    scored: Sequence[int]
    frames: Callable[[], Frames]
    frozen_from: float = math.inf

    @property
    def frame_count(self) -> int:
        return self.scored[-1] + 1

    def seen_through(self, geometry: Geometry) -> LabelledScene:
        """Pictures and labels alike turned, flipped and cropped, as a camera's settings ask."""

        def turned(plane: Image) -> Image:
            return np.ascontiguousarray(geometry.apply(Picture(plane)).luma)

        def frames() -> Frames:
            with closing(self.frames()) as source:
                for frame in source:
                    image, labels = frame
                    image = cv2.merge([turned(plane) for plane in cv2.split(image)])
                    yield _changed(frame, image, None if labels is None else turned(labels), geometry)

        return self if geometry == Geometry() else replace(self, frames=frames)

    def ignoring(self, areas: Sequence[Area]) -> LabelledScene:
        """With a camera's ignore areas left out of the score."""

        def frames() -> Frames:
            with closing(self.frames()) as source:
                for frame in source:
                    image, labels = frame
                    if labels is not None:
                        labels = np.where(rasterise(areas, Size(*labels.shape[::-1])), np.uint8(OUTSIDE), labels)
                    yield _changed(frame, image, labels, Geometry())

        return replace(self, frames=frames) if areas else self


def shown_size(image: Image) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
