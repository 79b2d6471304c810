"""Figures that move through a scene, and the shadows that they cast."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from edgekde.synthetic.textures import blurred, tinted
from edgekde.types import Image

_Place = tuple[slice, slice]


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

    def position(self, time_s: float) -> Waypoint:
        times, *tracks = np.array(self.path).T
        return Waypoint(time_s, *(float(np.interp(time_s, times, values)) for values in tracks))

    def on_stage(self, time_s: float) -> bool:
        return self.path[0].time_s <= time_s < self.path[-1].time_s

    def draw(self, image: Image, truth: Image, time_s: float, visible: Image | None = None) -> None:
        if not self.on_stage(time_s):
            return
        rows, columns = truth.shape
        now, pose = self.position(time_s), self._pose(time_s)
        x, y, height = now.x * columns, now.y * rows, now.height * rows
        x += min(1, self.fidget) * 0.01 * height * np.sin(2.1 * time_s)

        def placed(layer: Image, across: float, down: float, margin: float) -> Iterator[tuple[_Place, Image]]:
            """The part of the picture that the layer falls on, with room for a blur, unless it is out of view."""
            axes = np.array([[1, -across], [self.tilt, -down]]) * height / pose.shape[0]
            origin = np.array([x, y]) - axes @ (pose.shape[1] / 2, pose.shape[0])
            corners = (np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * (np.array(pose.shape[1::-1]) + 1) - 1) @ axes.T
            left, top = np.maximum(origin + corners.min(axis=0) - margin - 1, 0).astype(int).tolist()
            right, bottom = np.minimum(origin + corners.max(axis=0) + margin + 2, (columns, rows)).astype(int).tolist()
            if left < right and top < bottom:
                move = np.column_stack([axes, origin - (left, top)])
                yield np.s_[top:bottom, left:right], cv2.warpAffine(layer, move, (right - left, bottom - top))

        if self.shadow:
            sigma = min(self.shadow.softness * height, rows / 20)
            outline = np.ascontiguousarray(pose[..., 3])
            for place, cast in placed(outline, self.shadow.across, self.shadow.down, 3 * sigma):
                image[place] *= 1 - tinted(blurred(cast, sigma), self.shadow.depth)
        if self.reflection:
            for place, mirrored in placed(pose, 0, 0.8, 9):
                _cover(image[place], blurred(mirrored, min(0.03 * height, 3)) * self.reflection)
        smear = round(abs(self.position(time_s + self.shutter_s).x - now.x) * columns / 2)
        for place, layer in placed(pose, self.tilt / 2, -1, smear):
            layer = cv2.blur(layer, (2 * smear + 1, 1)) if smear else layer
            if visible is not None:
                layer *= visible[place]
            _cover(image[place], layer)
            if time_s >= self.scenery_until_s:
                np.maximum(truth[place], layer[..., 3], out=truth[place])

    def _pose(self, time_s: float) -> Image:
        """The gait keeps step with the distance covered."""
        times, xs, ys, heights = np.array(self.path).T
        strides = np.hypot(np.diff(xs), np.diff(ys)) / heights[1:] + 2 * np.abs(np.diff(np.log(heights)))
        cycles = np.interp(time_s, times, np.cumulative_sum(strides, include_initial=True)) * 1.5 + self.fidget * time_s
        phase = float(cycles) * len(self.poses)
        before, after = (self.poses[(int(phase) + step) % len(self.poses)] for step in (0, 1))
        return cv2.addWeighted(before, 1 - phase % 1, after, phase % 1, 0)


def _cover(image: Image, layer: Image) -> None:
    image *= tinted(1 - layer[..., 3])
    image += cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR)
