"""The pictures of `scan --output`."""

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


def draw(outcome: Outcome, state: CameraState, camera: CameraSettings) -> Image:
    image = annotate(outcome.frame.picture, outcome.mask, outcome.observation)
    for area in camera.ignore.values():
        draw_outline(image, area.points, IGNORE_AREA_COLOUR)
    for name, zone in camera.zones.items():
        draw_outline(image, zone.points, MOTION_COLOUR if name in state.zones else ZONE_COLOUR)
    if state.motion:
        draw_label(image, "motion ON")
    return image
