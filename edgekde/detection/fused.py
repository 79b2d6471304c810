"""The default subtractor: both papers' models, and a small fitted graph that weighs their evidence."""

from typing import Any

import cv2

from edgekde.detection.appearance import picture_from_image, shrink_picture
from edgekde.detection.base import BaseSubtractor
from edgekde.detection.fusion import Fusion
from edgekde.detection.runtime import load_graph
from edgekde.detection.scaling import working_size
from edgekde.detection.settings import DetectionSettings
from edgekde.types import Box, Detection, Image, Picture, Size, check_size

_LOG_ODDS_RANGE = 6  # from the least sensitivity to the most
_LEAN = 0.5  # the graph is fitted on more than its share of false alarms, which leaves it too cautious
_SIDE_MULTIPLE = 8  # the fusion graph halves the cells twice without rounding
_WARM_UP_S = 1.0


class Subtractor(BaseSubtractor):
    """The keyword arguments are the fields of `DetectionSettings`."""

    def __init__(self, fps: float = 25, **settings: Any) -> None:
        super().__init__(fps)
        self.settings = DetectionSettings(**settings)
        for name in ("kde", "cluster_smooth", "cluster_score"):
            load_graph(name, self.settings.provider)
        self._graph = load_graph("fusion", self.settings.provider)
        self._fusion: Fusion | None = None
        self._light: Box | None = None

    @property
    def sensitivity(self) -> float:
        """From 0 to 1. A change takes effect at the next frame, and keeps what has been learnt."""
        return self.settings.sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        self.settings = DetectionSettings(**{**self.settings.model_dump(), "sensitivity": value})

    def detect(self, picture: Picture, timestamp_s: float | None = None) -> Detection:
        """As `apply`, for a decoder's planes, and with the result left at the working size."""
        elapsed_s = self._advance(check_size(*picture.size), timestamp_s, True)
        small = shrink_picture(picture, self._working_size(picture.size))
        fusion = self._started(small)
        before = fusion.concealer.previous.luma
        score = fusion.score(small, self._bias(), elapsed_s)
        if fusion.just_learnt:
            self._light = fusion.background.relit()
        return Detection(
            mask=cv2.threshold(score, 127, 255, cv2.THRESH_BINARY)[1],
            score=score,
            change=cv2.absdiff(fusion.concealer.previous.luma, before),
            light=self._light,
            warming_up=fusion.background.seen_s < _WARM_UP_S,
        )

    def _start(self) -> None:
        self._fusion = self._light = None

    def _score(self, image: Image, size: Size, elapsed_s: float | None) -> Image:
        picture = picture_from_image(image, self._working_size(size))
        return self._started(picture).score(picture, self._bias(), elapsed_s)

    def _started(self, picture: Picture) -> Fusion:
        if self._fusion is None:
            self._fusion = Fusion(picture, self._graph, self.settings.still_s, self.settings.provider)
        return self._fusion

    def _working_size(self, size: Size) -> Size:
        return working_size(size, self.settings.working_pixels, _SIDE_MULTIPLE)

    def _bias(self) -> float:
        return _LEAN + (self.settings.sensitivity - 0.5) * _LOG_ODDS_RANGE
