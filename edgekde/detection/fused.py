"""The default subtractor: both models together."""

from typing import Any

import cv2

from edgekde.detection.base import BaseSubtractor
from edgekde.detection.cluster_position import ClusterPositionSubtractor
from edgekde.detection.kde import KDESubtractor
from edgekde.detection.scaling import shrink, working_size
from edgekde.detection.settings import DetectionSettings
from edgekde.types import Detection, Image, Picture, Size


class Subtractor(BaseSubtractor):
    """Weighs the two models' votes. The keyword arguments are the fields of `DetectionSettings`."""

    def __init__(self, fps: float = 25, **settings: Any) -> None:
        super().__init__(fps)
        self.settings = DetectionSettings(**settings)
        self.sensitivity = self.settings.sensitivity
        shared = self.settings.model_dump(include={"working_pixels", "provider"})
        self._kde, self._clusters = KDESubtractor(fps, **shared), ClusterPositionSubtractor(fps, **shared)
        self._previous: Image | None = None

    def detect(self, picture: Picture, timestamp_s: float | None = None) -> Detection:
        """As `apply`, for a decoder's planes, and with the result left at the working size."""
        elapsed_s = self._advance(picture.size, timestamp_s, True)
        luma = shrink(picture.luma, working_size(picture.size, self.settings.working_pixels)).copy()
        previous, self._previous = self._previous, luma
        score = self._score(luma, picture.size, elapsed_s)
        mask = cv2.threshold(score, 127, 255, cv2.THRESH_BINARY)[1]
        change = cv2.absdiff(luma, luma if previous is None else previous)
        return Detection(mask, score, change, warming_up=previous is None)

    def _start(self) -> None:
        self._kde._start()
        self._clusters._start()
        self._previous = None

    def _score(self, image: Image, size: Size, elapsed_s: float | None) -> Image:
        kde, clusters = (model._score(image, size, elapsed_s) for model in (self._kde, self._clusters))
        return cv2.addWeighted(kde, 0.25 + self.sensitivity, clusters, 0.25, 0)
