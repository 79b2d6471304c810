"""A backdrop, actors and effects, rendered frame by frame."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from edgekde.synthetic.actors import Actor
from edgekde.synthetic.backdrops import Backdrop
from edgekde.types import Image

Effect = Callable[[Image, float], Image]
Curve = Callable[[float], float]
Footage = Iterator[tuple[Image, Image]]


def curve(*points: tuple[float, float]) -> Curve:
    """Straight lines through (time_s, value) points, level before the first and after the last."""
    times, values = np.array(points, float).T
    return lambda time_s: float(np.interp(time_s, times, values))


def pulse(on_s: float, off_s: float, settle_s: float = 0.3) -> Curve:
    return curve((on_s, 0), (on_s + settle_s, 1), (off_s, 1), (off_s + settle_s, 0))


@dataclass
class Scene:
    """Effects run in order: those `behind` on the backdrop, and those `over` once the actors are drawn.

    `visible` is four equal channels that are 0 where scenery hides the actors. `shift` moves the camera, in pixels.
    """

    backdrop: Backdrop
    actors: list[Actor] = field(default_factory=list)
    behind: list[Effect] = field(default_factory=list)
    over: list[Effect] = field(default_factory=list)
    visible: Image | None = None
    shift: Callable[[float], tuple[float, float]] | None = None

    def render(self, time_s: float) -> tuple[Image, Image]:
        """The uint8 BGR picture, and how much of each pixel the actors cover, from 0 to 255."""
        image = self.backdrop.image.copy()
        truth = np.zeros(image.shape[:2], np.float32)
        for effect in self.behind:
            image = effect(image, time_s).astype(np.float32, copy=False)
        for actor in self.actors:
            actor.draw(image, truth, time_s, self.visible)
        if self.shift and any(self.shift(time_s)):
            # Two exposures, since a shaken camera blurs.
            first, second = (self._shifted(image, *self.shift(time_s + delay_s)) for delay_s in (0, 0.012))
            image, truth = cv2.addWeighted(first, 0.5, second, 0.5, 0), self._shifted(truth, *self.shift(time_s))
        for effect in self.over:
            image = effect(image, time_s).astype(np.float32, copy=False)
        return to_bytes(image), to_bytes(truth * 255)

    def film(self, times_s: Iterable[float]) -> Footage:
        """The picture and its true mask, 0 or 255, at each time."""
        for time_s in times_s:
            image, truth = self.render(time_s)
            yield image, cv2.threshold(truth, 127, 255, cv2.THRESH_BINARY)[1]

    def _shifted(self, image: Image, x: float, y: float) -> Image:
        move = np.array([[1, 0, x], [0, 1, y]])
        return cv2.warpAffine(image, move, self.backdrop.size, borderMode=cv2.BORDER_REFLECT)


def to_bytes(image: Image) -> Image:
    return cv2.addWeighted(image, 1, image, 0, 0, dtype=cv2.CV_8U)


def frame_times(duration_s: float, fps: float) -> list[float]:
    return [index / fps for index in range(round(duration_s * fps))]
