"""Steps as a pipeline would give them, from a script instead of a detector."""

import numpy as np

from edgekde.events.lifecycle import EventTracker, TrackerSettings
from edgekde.pipeline import Step
from edgekde.types import Blob, Box, Detection, Frame, Observation, Picture, Size

SIZE = Size(640, 480)
BOX = Box(0.25, 0.5, 0.5, 1)


class ScriptedPipeline:
    """Ten frames a second, from 500 s. The mask shows the frame's number as the length of a line.

    Like the real detector, it writes each mask over the last.
    """

    def __init__(self, size=SIZE, off_delay_s=0.95):
        self.frames, self._size = 0, size
        self._tracker = EventTracker(TrackerSettings(off_delay_s=off_delay_s))
        self._mask = np.zeros((119, 161), np.uint8)

    def step(self, moving, box=BOX, area=0.1, shade=0, ignored=(), object_id=7, zones=(), crossings=(), **fields):
        time_s, mask = 500 + self.frames / 10, self._mask
        mask[3, : self.frames] = 255
        self.frames += 1
        blobs = (Blob(box, area, mask, time_s - 0.5, id=object_id, velocity=(0.5, 0)),) if moving else ()
        change = self._tracker.update(blobs, time_s, self._size, dict.fromkeys(zones, time_s), None, crossings)
        return Step(
            frame=Frame(Picture(np.full(self._size[::-1], shade, np.uint8)), time_s, self._size),
            detection=Detection(mask, mask, mask, mask),
            observation=Observation(blobs, ignored),
            event=self._tracker.event,
            changes=(change,) if change else (),
            **fields,
        )

    def restart(self, reason):
        self._tracker.close(reason)
