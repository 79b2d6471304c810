"""A scene in the making, and the random choices that its parts share."""

from dataclasses import dataclass

import numpy as np

from edgekde.synthetic.scene import Curve, Scene, curve
from edgekde.synthetic.textures import Random, spread
from edgekde.types import Size

ALWAYS = curve((0, 1))


@dataclass
class Draw:
    random: Random
    scene: Scene
    duration_s: float
    night: bool
    has_camera: bool = True  # without one, the picture is as sharp and clean as it was drawn

    @property
    def size(self) -> Size:
        return self.scene.backdrop.size

    def chance(self, by_day: float, by_night: float | None = None) -> bool:
        return self.random.random() < (by_night if self.night and by_night is not None else by_day)

    def between(self, low: float, high: float) -> float:
        return spread(self.random, low, high)

    def switching(self, quickest_s: float, slowest_s: float, levels: bool = False) -> Curve:
        """Between 0 and 1, or between any levels, at one to four random times."""
        random, settle_s = self.random, self.between(quickest_s, slowest_s)
        value = float(random.random() < 0.4)
        points = [(0.0, value)]
        for time_s in np.sort(random.uniform(0.3, self.duration_s, random.integers(1, 5))):
            start_s = max(time_s, points[-1][0] + 0.2)
            new = random.random() if levels else 1 - value
            points += [(start_s, value), (start_s + settle_s * random.uniform(0.5, 1.5), new)]
            value = new
        return curve(*points)

    def gusts(self) -> Curve:
        if self.chance(0.3):
            return ALWAYS
        gusts, least = self.switching(0.3, 3, self.chance(0.5)), self.random.uniform(0, 0.6) ** 2
        return lambda time_s: max(least, gusts(time_s))
