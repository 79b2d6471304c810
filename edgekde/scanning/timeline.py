"""One or more recordings, read one after another as if they were one."""

from bisect import bisect_right
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edgekde.sources import Recording, SourceSettings
from edgekde.types import Frame, InputError


class Segment(NamedTuple):
    """A recording that could be opened. `start_s` is where it begins on the timeline."""

    path: Path
    start_s: float
    fps: float
    has_timestamps: bool


class Progress(NamedTuple):
    """`files` counts the one being read by its share. The frames are those of that file alone."""

    files: float
    frames: int
    frame_count: int | None


class Timeline:
    """Each recording begins where the one before it ended. One that is damaged is read as far as it can be.

    `segments`, `faults`, `length_s` and `progress` follow the reading, and another thread may look at them.
    """

    def __init__(self, paths: Sequence[Path], settings: SourceSettings, fps: float | None, cores: int = 1) -> None:
        self._paths, self._settings, self._fps, self._cores = paths, settings, fps, cores
        self.segments: list[Segment] = []
        self.faults: dict[Path, str] = {}
        self.length_s = 0.0
        self.progress = Progress(0, 0, None)

    def frames(self) -> Generator[Frame]:
        for index, path in enumerate(self._paths):
            try:
                with Recording(self._settings, self._fps, path=path, cores=self._cores) as recording:
                    start_s, total = self.length_s, recording.frame_count
                    self.segments.append(Segment(path, start_s, recording.fps, recording.has_timestamps))
                    for count, frame in enumerate(recording, 1):
                        self.length_s = start_s + frame.timestamp_s + 1 / recording.fps
                        self.progress = Progress(index + (min(count / total, 1) if total else 0), count, total)
                        yield replace(frame, timestamp_s=start_s + frame.timestamp_s) if start_s else frame
            except InputError as error:
                self.faults[path] = str(error)

    def between(self, start_s: float, end_s: float) -> list[Segment]:
        """The segments that hold this stretch of the timeline."""
        first, last = (bisect_right(self.segments, t, key=lambda segment: segment.start_s) for t in (start_s, end_s))
        return self.segments[max(first, 1) - 1 : max(last, 1)]
