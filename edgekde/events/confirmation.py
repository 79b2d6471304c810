"""Which blobs count as motion: those that are large enough, for long enough."""

import cv2
from pydantic import Field

from edgekde.types import Blob, Box, Detection, Ignored, Observation
from edgekde.types.settings import Settings


class ConfirmationSettings(Settings):
    min_area: float = Field(0.0005, ge=0, le=1)
    min_duration_s: float = Field(0.5, ge=0, le=60)


class Confirmation:
    def __init__(self, settings: ConfirmationSettings) -> None:
        self._settings = settings
        self._since_s: float | None = None

    def reset(self) -> None:
        self._since_s = None

    def update(self, detection: Detection, timestamp_s: float) -> Observation:
        height, width = detection.mask.shape
        since_s = timestamp_s if self._since_s is None else self._since_s
        _, labels, stats, _ = cv2.connectedComponentsWithStats(detection.mask)
        blobs, ignored = [], []
        for label, (x, y, w, h, pixels) in enumerate(stats[1:].tolist(), 1):
            box, area = Box(x / width, y / height, (x + w) / width, (y + h) / height), pixels / labels.size
            if area < self._settings.min_area:
                ignored.append(Ignored(box, "too small"))
            else:
                blobs.append(Blob(box, area, cv2.inRange(labels[y : y + h, x : x + w], label, label), since_s))
        self._since_s = since_s if blobs else None
        if timestamp_s - since_s < self._settings.min_duration_s:
            return Observation((), (*ignored, *(Ignored(blob.box, "too brief") for blob in blobs)))
        return Observation(tuple(blobs), tuple(ignored))
