"""Subtractor, confirmation and tracker in a row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from edgekde.detection.settings import DetectionSettings
from edgekde.events.confirmation import Confirmation
from edgekde.events.tracker import EventTracker
from edgekde.pipeline.settings import PipelineSettings
from edgekde.types import Detection, Frame, Image, Observation, Size
from edgekde.types.events import EndReason, Event, EventChange


@dataclass(frozen=True, slots=True)
class Step:
    """What came of one frame. `event` is the one still open after it. The images last until the next frame."""

    frame: Frame
    detection: Detection
    observation: Observation
    event: Event | None
    changes: tuple[EventChange, ...]

    @property
    def mask(self) -> Image:
        """The foreground at the working size, 0 or 255."""
        return self.detection.mask

    @property
    def finished(self) -> list[Event]:
        return [change.event for change in self.changes if change.type == "end"]


class Pipeline:
    """One camera's frames in, its events out."""

    def __init__(self, settings: PipelineSettings) -> None:
        # Imported here so that the daemon can reach its broker before ONNX Runtime has loaded.
        from edgekde.detection import Subtractor

        self.subtractor = Subtractor(**{name: getattr(settings, name) for name in DetectionSettings.model_fields})
        self._confirmation = Confirmation(settings)
        self._tracker = EventTracker(settings)
        self._size: Size | None = None

    def process(self, frame: Frame) -> Step:
        # An event's boxes are all in one size of picture.
        cut_short = self.restart("resized") if self._size not in (None, frame.source_size) else ()
        self._size = frame.source_size
        detection = self.subtractor.detect(frame.picture, frame.timestamp_s)
        observation = self._confirmation.update(detection, frame.timestamp_s)
        change = self._tracker.update(observation.blobs, frame.timestamp_s, frame.source_size)
        return Step(frame, detection, observation, self._tracker.event, (*cut_short, change) if change else cut_short)

    def restart(self, reason: EndReason) -> tuple[EventChange, ...]:
        """End the open event and forget the scene, since the next frame may not follow from the last."""
        change = self._tracker.close(reason)
        if self._size:
            self._size = None
            self.subtractor.reset()
            self._confirmation.reset()
        return (change,) if change else ()


def steps(frames: Iterable[Frame], settings: PipelineSettings) -> Iterator[Step]:
    """One step for each frame of a recording. If an event is open at the end, the last frame comes again to end it."""
    pipeline = Pipeline(settings)
    step = None
    for frame in frames:
        step = pipeline.process(frame)
        yield step
    if step and step.event:
        yield replace(step, event=None, changes=pipeline.restart("stopped"))
