"""Figures that move through a scene, and the shadows that they cast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgekde.synthetic.textures import blurred, tinted
from edgekde.types import Image


class Waypoint(NamedTuple):
    """Where the feet are, and how tall the figure is, in fractions of the picture."""

    time_s: float
    x: float
    y: float
    height: float


@dataclass(frozen=True)
class Shadow:
    """The top of the figure falls `across` and `down` from its feet, in figure heights."""

    across: float
    down: float
    depth: tuple[float, float, float]
    softness: float


@dataclass(frozen=True)
class Actor:
    """On stage from the first waypoint to the last. Before `scenery_until_s` it counts as background."""

    poses: list[Image]
    path: Sequence[Waypoint]
    shadow: Shadow | None = None
    fidget: float = 0  # gait cycles a second while standing
    tilt: float = 0
    reflection: float = 0
    shutter_s: float = 0
    scenery_until_s: float = -1

    def draw(self, image: Image, truth: Image, time_s: float, visible: Image | None = None) -> None:
        if not self.path[0].time_s <= time_s < self.path[-1].time_s:
            return
        rows, columns = truth.shape
        times, xs, ys, heights = np.array(self.path).T
        x, y, height = (float(np.interp(time_s, times, values)) for values in (xs * columns, ys * rows, heights * rows))
        strides = np.hypot(np.diff(xs), np.diff(ys)) / heights[1:] + 2 * np.abs(np.diff(np.log(heights)))
        cycles = np.interp(time_s, times, np.append(0, strides.cumsum())) * 1.5 + self.fidget * time_s
        phase = float(cycles) * len(self.poses)
        before, after = (self.poses[(int(phase) + step) % len(self.poses)] for step in (0, 1))
        pose = cv2.addWeighted(before, 1 - phase % 1, after, phase % 1, 0)
        x += min(1, self.fidget) * 0.01 * height * np.sin(2.1 * time_s)

        def placed(layer: Image, across: float, down: float) -> Image:
            axes = np.array([[1, -across], [self.tilt, -down]]) * height / pose.shape[0]
            feet = np.array([x, y]) - axes @ (pose.shape[1] / 2, pose.shape[0])
            return cv2.warpAffine(layer, np.column_stack([axes, feet]), (columns, rows))

        if self.shadow:
            cast = placed(np.ascontiguousarray(pose[..., 3]), self.shadow.across, self.shadow.down)
            cast = blurred(cast, min(self.shadow.softness * height, rows / 20))
            image *= 1 - tinted(cast, self.shadow.depth)
        if self.reflection:
            _cover(image, blurred(placed(pose, 0, 0.8), min(0.03 * height, 3)) * self.reflection)
        layer = placed(pose, self.tilt / 2, -1)
        smear = round(abs(np.interp(time_s + self.shutter_s, times, xs) - np.interp(time_s, times, xs)) * columns / 2)
        if smear:
            layer = cv2.blur(layer, (2 * smear + 1, 1))
        if visible is not None:
            layer *= visible
        _cover(image, layer)
        if time_s >= self.scenery_until_s:
            np.maximum(truth, layer[..., 3], out=truth)


def _cover(image: Image, layer: Image) -> None:
    x, y, width, height = cv2.boundingRect((layer[..., 3] > 0).view(np.uint8))
    part, layer = image[y : y + height, x : x + width], layer[y : y + height, x : x + width]
    part *= 1 - layer[..., 3:]
    part += layer[..., :3]
