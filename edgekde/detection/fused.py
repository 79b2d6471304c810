"""The default subtractor: both papers' models, and a small fitted graph that weighs their evidence."""

from typing import Any

from edgekde.detection.appearance import picture_from_image, shrink_picture
from edgekde.detection.base import BaseSubtractor
from edgekde.detection.fusion import Fusion
from edgekde.detection.runtime import load_graph
from edgekde.detection.scaling import working_size
from edgekde.detection.settings import DetectionSettings
from edgekde.types import Detection, Image, Picture, Size, check_size

_LOG_ODDS_RANGE = 6  # from the least sensitivity to the most
_LEAN = 0.5  # the graph is fitted on more than its share of false alarms, which leaves it too cautious
_SIDE_MULTIPLE = 8  # the fusion graph halves the cells twice without rounding


class Subtractor(BaseSubtractor):
    """The keyword arguments are the fields of `DetectionSettings`."""

    def __init__(self, fps: float = 25, **settings: Any) -> None:
        super().__init__(fps)
        self.settings = DetectionSettings(**settings)
        for name in ("kde", "cluster_smooth", "cluster_score"):
            load_graph(name, self.settings.provider)
        self._graph = load_graph("fusion", self.settings.provider)
        self._fusion: Fusion | None = None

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
        small = working_picture(picture, self.settings)
        return self._started(small).detect(small, self._bias(), elapsed_s)

    def _start(self) -> None:
        self._fusion = None

    def _score(self, image: Image, size: Size, elapsed_s: float | None) -> Image:
        picture = picture_from_image(image, _working_size(size, self.settings))
        return self._started(picture).score(picture, self._bias(), elapsed_s)

    def _started(self, picture: Picture) -> Fusion:
        if self._fusion is None:
            self._fusion = Fusion(picture, self._graph, self.settings.still_s, self.settings.provider)
        return self._fusion

    def _bias(self) -> float:
        return _LEAN + (self.settings.sensitivity - 0.5) * _LOG_ODDS_RANGE


def working_picture(picture: Picture, settings: DetectionSettings) -> Picture:
    """A new picture of the working size, in which `Subtractor.detect` finds just what it would in the original."""
    return shrink_picture(picture, _working_size(picture.size, settings))


def _working_size(size: Size, settings: DetectionSettings) -> Size:
    return working_size(size, settings.working_pixels, _SIDE_MULTIPLE)
