"""Subtractor, zoning and tracker in a row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from edgekde.detection.settings import DetectionSettings
from edgekde.events.lifecycle import EventTracker
from edgekde.pipeline.settings import PipelineSettings
from edgekde.types import Blob, Detection, Frame, Image, InputError, Observation, Size
from edgekde.types.events import EndReason, Event, EventChange, View


class DamagedRecordingError(InputError):
    """A recording could not be read to its end. All that came before the damage has been reported."""


@dataclass(frozen=True, slots=True)
class Step:
    """What came of one frame. `event` is the one still open after it. The images last until the next frame.

    `outside` are the blobs that would have counted, but for `zones_only`. `quiet` says that nothing in the picture is
    changing, so that the next frames are not urgent.
    """

    frame: Frame
    detection: Detection
    observation: Observation
    event: Event | None
    changes: tuple[EventChange, ...]
    outside: tuple[Blob, ...] = ()
    view: View = "clear"
    quiet: bool = False

    @property
    def mask(self) -> Image:
        """The foreground at the working size, 0 or 255, with ignore areas blank."""
        return self.detection.mask

    @property
    def finished(self) -> list[Event]:
        return [change.event for change in self.changes if change.type == "end"]


class Pipeline:
    """One camera's frames in, its events out."""

    def __init__(self, settings: PipelineSettings) -> None:
        # Imported here so that the daemon can reach its broker before ONNX Runtime and OpenCV have loaded.
        from edgekde.detection import Subtractor
        from edgekde.pipeline.zoning import Zoning

        self.subtractor = Subtractor(**{name: getattr(settings, name) for name in DetectionSettings.model_fields})
        self._settings = settings
        self._zoning = Zoning(settings)
        self._tracker = EventTracker(settings)
        self._size: Size | None = None

    def tune(self, settings: PipelineSettings) -> None:
        """Take the sensitivity, zones and ignore areas of `settings` from the next frame, and keep what is learnt."""
        self._settings = settings
        self.subtractor.sensitivity = settings.sensitivity
        self._zoning.redraw(settings)

    def process(self, frame: Frame) -> Step:
        # An event's boxes are all in one size of picture.
        cut_short = self.restart("resized") if self._size not in (None, frame.source_size) else ()
        self._size = frame.source_size
        detection = self.subtractor.detect(frame.picture, frame.timestamp_s)
        detection, observation, zones, outside = self._zoning.judge(detection, frame.timestamp_s)
        since_s = min(zones.values()) if zones and self._settings.zones_only else None
        change = self._tracker.update(observation.blobs, frame.timestamp_s, frame.source_size, zones, since_s)
        changes = (*cut_short, change) if change else cut_short
        return Step(frame, detection, observation, self._tracker.event, changes, outside)

    def restart(self, reason: EndReason) -> tuple[EventChange, ...]:
        """End the open event and forget the scene, since the next frame may not follow from the last."""
        change = self._tracker.close(reason)
        if self._size:
            self._size = None
            self.subtractor.reset()
            self._zoning.reset()
        return (change,) if change else ()


def steps(frames: Iterable[Frame], settings: PipelineSettings) -> Iterator[Step]:
    """One step for each frame of a recording. If an event is open at the end, the last frame comes again to end it.

    So it does if `frames` raises InputError, which is then raised again as DamagedRecordingError.
    """
    pipeline = Pipeline(settings)
    damage: list[InputError] = []
    step = None
    for frame in _until_damage(frames, damage):
        step = pipeline.process(frame)
        yield step
    if step and step.event:
        yield replace(step, event=None, changes=pipeline.restart("stopped"))
    if damage:
        raise DamagedRecordingError(str(damage[0]))


def _until_damage(frames: Iterable[Frame], damage: list[InputError]) -> Iterator[Frame]:
    try:
        yield from frames
    except InputError as error:
        damage.append(error)
