"""The default subtractor, as users and the pipeline call it."""

from collections.abc import Iterable, Sequence
from typing import Any

from edgekde.detection.base import BaseSubtractor
from edgekde.detection.default.appearance import picture_from_image, shrink_picture
from edgekde.detection.default.description import describe
from edgekde.detection.default.fusion import Fusion
from edgekde.detection.default.priming import LOOK_AHEAD_S, SAMPLE_STEP_S
from edgekde.detection.default.scene_model import Result, SceneModel
from edgekde.detection.runtime import load_graph
from edgekde.detection.scaling import working_size
from edgekde.detection.settings import DetectionSettings
from edgekde.types import Box, Detection, Frame, Image, Picture, Size, check_size

_LOG_ODDS_RANGE = 6  # from the least sensitivity to the most
_SIDE_MULTIPLE = 8  # the fusion graph halves the cells twice without rounding
_WARM_UP_S = 1.0
_LEAST_AHEAD = 3  # pictures; fewer have no median


class Subtractor(BaseSubtractor):
    """The keyword arguments are the fields of `DetectionSettings`."""

    def __init__(self, fps: float = 25, **settings: Any) -> None:
        super().__init__(fps)
        self.settings = DetectionSettings(**settings)
        for name in ("kde", "cluster_smooth", "cluster_score"):
            load_graph(name, self.settings.provider)
        self._fusion = Fusion(load_graph("fusion", self.settings.provider))
        self._model: SceneModel | None = None

    @property
    def sensitivity(self) -> float:
        """From 0 to 1. A change takes effect at the next frame, and keeps what has been learnt."""
        return self.settings.sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        self.settings = DetectionSettings(**{**self.settings.model_dump(), "sensitivity": value})

    def scaled(self, picture: Picture) -> Picture:
        return working_picture(picture, self.settings)

    def prime(self, frames: Iterable[Frame]) -> None:
        """Learn from the start of a recording before any of it is judged, so that it needs no warm-up.

        Takes no more of `frames` than it needs.
        """
        ahead: list[Picture] = []
        for frame in frames:
            if not ahead:
                first = frame
            passed_s = frame.timestamp_s - first.timestamp_s
            if passed_s > LOOK_AHEAD_S or frame.source_size != first.source_size:
                break
            if not ahead or passed_s >= SAMPLE_STEP_S * len(ahead) - 1e-6:
                ahead.append(self.scaled(frame.picture))
        if len(ahead) >= _LEAST_AHEAD:
            self.reset()
            self._advance(ahead[0].size, None, True)
            self._model = SceneModel.primed(ahead, self._fusion, self.settings.still_s, self.settings.provider)

    def detect(self, picture: Picture, timestamp_s: float | None = None, visitors: Sequence[Box] = ()) -> Detection:
        """As `apply`, for a decoder's planes, and with the result left at the working size.

        `visitors` are where objects are known to be. They are kept out of the background, however faint they are.
        """
        picture = working_picture(picture, self.settings)
        elapsed_s = self._advance(picture.size, timestamp_s, True)
        model = self._model_for(picture)
        model.locates_light = True
        result = self._examine(model, picture, elapsed_s, visitors)
        warming_up = model.background.age_s < _WARM_UP_S
        return describe(result, model, warming_up)

    def _start(self) -> None:
        self._model = None

    def _score(self, image: Image, size: Size, elapsed_s: float | None) -> Image:
        picture = picture_from_image(image, _detail_size(size, self.settings))
        model = self._model_for(picture)
        result = self._examine(model, picture, elapsed_s, ())
        return model.nothing if result.score is None else result.score

    def _model_for(self, picture: Picture) -> SceneModel:
        self._model = self._model or SceneModel(picture, self._fusion, self.settings.still_s, self.settings.provider)
        return self._model

    def _examine(self, model: SceneModel, picture: Picture, elapsed_s: float | None, visitors: Sequence[Box]) -> Result:
        if elapsed_s is None:
            return model.examine_frozen(picture, self._bias())
        result = model.examine(picture, self._bias(), elapsed_s)
        model.learn(result, elapsed_s, visitors)
        return result

    def _bias(self) -> float:
        return self._fusion.bias + (self.settings.sensitivity - 0.5) * _LOG_ODDS_RANGE


class _WorkingPicture(Picture):
    """A picture that has been scaled already."""


def working_picture(picture: Picture, settings: DetectionSettings) -> Picture:
    """A picture of the detail size, in which `Subtractor.detect` finds just what it would in the original."""
    if isinstance(picture, _WorkingPicture):
        return picture
    small = shrink_picture(picture, _detail_size(check_size(*picture.size), settings))
    return _WorkingPicture(small.luma, small.chroma, small.full_range)


def _detail_size(size: Size, settings: DetectionSettings) -> Size:
    width, height = working_size(size, settings.working_pixels, _SIDE_MULTIPLE)
    return Size(2 * width, 2 * height)
