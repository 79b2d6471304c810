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

Frames = Generator[tuple[Image, Image | None], None, None]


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

    def seen_through(self, geometry: Geometry) -> "LabelledScene":
        """Pictures and labels alike turned, flipped and cropped, as a camera's settings ask."""

        def turned(plane: Image) -> Image:
            return np.ascontiguousarray(geometry.apply(Picture(plane)).luma)

        def frames() -> Frames:
            with closing(self.frames()) as source:
                for image, labels in source:
                    image = cv2.merge([turned(plane) for plane in cv2.split(image)])
                    yield image, None if labels is None else turned(labels)

        return self if geometry == Geometry() else replace(self, frames=frames)

    def ignoring(self, areas: Sequence[Area]) -> "LabelledScene":
        """With a camera's ignore areas left out of the score."""

        def frames() -> Frames:
            with closing(self.frames()) as source:
                for image, labels in source:
                    if labels is not None:
                        labels = np.where(rasterise(areas, Size(*labels.shape[::-1])), np.uint8(OUTSIDE), labels)
                    yield image, labels

        return replace(self, frames=frames) if areas else self


def shown_size(image: Image) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
