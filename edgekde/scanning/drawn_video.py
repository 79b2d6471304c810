"""The pictures of `scan --output`."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgekde.events.areas import Area, Line, Point
from edgekde.monitor import CameraSettings, CameraState, Outcome
from edgekde.pictures.drawing import (
    IGNORE_AREA_COLOUR,
    MOTION_COLOUR,
    ZONE_COLOUR,
    annotate,
    draw_label,
    draw_outline,
)
from edgekde.types import Image

# Of the arrow that shows a line's direction `in`, as a share of the picture's height.
_ARROW_LENGTH = 0.08


class Painter:
    """Draws what the detector found on each frame, with the camera's areas and lines."""

    def __init__(self, camera: CameraSettings) -> None:
        self._ignored = [outline for area in camera.ignore.values() for outline in _outlines(area)]
        self._zones = [(name, outline) for name, zone in camera.zones.items() for outline in _outlines(zone)]
        self._lines = camera.lines.values()

    def draw(self, outcome: Outcome, state: CameraState) -> Image:
        image = annotate(outcome.frame.picture, outcome.mask, outcome.observation)
        for outline in self._ignored:
            draw_outline(image, outline, IGNORE_AREA_COLOUR)
        for name, outline in self._zones:
            draw_outline(image, outline, MOTION_COLOUR if name in state.zones else ZONE_COLOUR)
        for line in self._lines:
            _draw_line(image, line)
        if state.motion:
            draw_label(image, "motion ON")
        elif state.view != "clear":
            draw_label(image, f"view {state.view}", colour=IGNORE_AREA_COLOUR)
        return image


def _outlines(area: Area) -> list[Sequence[Point]]:
    if area.points:
        return [area.points]
    mask = area.mask()
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [((contour[:, 0] + 0.5) / mask.shape[::-1]).tolist() for contour in contours]


def _draw_line(image: Image, line: Line) -> None:
    draw_outline(image, line.points, ZONE_COLOUR)
    first, second = np.multiply(line.points, image.shape[1::-1])
    middle, (across, down) = (first + second) / 2, (second - first) / np.linalg.norm(second - first)
    tip = middle + np.array([-down, across]) * _ARROW_LENGTH * len(image)
    cv2.arrowedLine(image, middle.astype(int).tolist(), tip.astype(int).tolist(), ZONE_COLOUR, 2, tipLength=0.4)
