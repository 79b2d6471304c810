"""A camera's stages in a row: the view check, the subtractor, the motion that counts, and events."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from edgekde.detection.settings import DetectionSettings
from edgekde.events.lifecycle import EventTracker
from edgekde.pipeline.settings import PipelineSettings
from edgekde.types import Blob, Detection, Frame, Image, InputError, Observation, Size
from edgekde.types.events import Crossing, EndReason, Event, EventChange, View

_BURST_S = 0.35  # the longest that a live frame waits for a burst
_FIRST_SNAPSHOT_S = 2.5  # by this long after ON, an event's first snapshot has been sent


class DamagedRecordingError(InputError):
    """A recording could not be read to its end. All that came before the damage has been reported."""


@dataclass(frozen=True, slots=True)
class Step:
    """What came of one frame. `event` is the one still open after it. The images last until the next frame.

    `outside` are the blobs that would have counted, but for `zones_only`. `quiet` says that nothing in the picture is
    changing, so that the next frames are not urgent. `steady` says that the next frames can turn no sensor ON or OFF,
    since an event is in full swing. The frame has its privacy areas black.
    """

    frame: Frame
    detection: Detection
    observation: Observation
    event: Event | None
    changes: tuple[EventChange, ...]
    outside: tuple[Blob, ...] = ()
    view: View = "clear"
    quiet: bool = False
    crossings: tuple[Crossing, ...] = ()
    steady: bool = False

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
        from edgekde.detection.view import ViewCheck
        from edgekde.pipeline.motion import MotionFinder

        self.subtractor = Subtractor(**{name: getattr(settings, name) for name in DetectionSettings.model_fields})
        self._settings = settings
        self._view = ViewCheck()
        self._motion = MotionFinder(settings)
        self._events = EventTracker(settings)
        self._size: Size | None = None
        self._was_quiet = False
        self.tune(settings)

    def tune(self, settings: PipelineSettings) -> None:
        """Take the sensitivity, sizes, areas and lines of `settings` from the next frame. What is learnt is kept."""
        from edgekde.events.privacy import Privacy

        if settings.privacy != self._settings.privacy:
            self.subtractor.reset()  # what a privacy area used to hide would pass for an object
        self._settings, self._privacy = settings, Privacy(settings.privacy.values())
        self.subtractor.sensitivity = settings.sensitivity
        self._motion.tune(settings)
        delays_s = {name: zone.off_delay_s for name, zone in settings.zones.items()}
        self._events.zone_delays_s = {name: delay_s for name, delay_s in delays_s.items() if delay_s is not None}

    def prime(self, opening: Iterable[Frame]) -> None:
        """Learn the background from the first seconds of a recording. Damage in them is left for the second pass."""
        self.subtractor.prime(map(self._hidden, _until_damage(opening, [])))

    def look_ahead(self, frames: Iterable[Frame], opening: Iterable[Frame] | None = None) -> Iterator[Frame]:
        """The frames of a recording, once the background has been learnt from its first seconds.

        Those are held in memory meanwhile, unless `opening` gives them a second time.
        """
        rest, held, damage = iter(frames), deque[Frame](), list[InputError]()

        def holding() -> Iterator[Frame]:
            for frame in _until_damage(rest, damage):
                held.append(frame)
                yield frame

        self.prime(holding() if opening is None else opening)
        self._events.max_crossings = None  # a recording has an end, and its events are all that is told of it
        while held:
            yield held.popleft()
        if damage:
            raise damage[0]
        yield from rest

    def process(self, frame: Frame) -> Step:
        now_s, view = to_milliseconds(frame.timestamp_s), self._view
        # An event's boxes are all in one size of picture.
        changes = self.restart("resized") if self._size not in (None, frame.source_size) else ()
        picture = self.subtractor.scaled(frame.picture)
        if view.due(now_s, self._was_quiet) and view.look(picture, now_s):
            changes += self.restart("blind")
        self._size = frame.source_size
        detection = self.subtractor.detect(self._privacy.apply(picture), now_s, self._motion.visitors)
        motion = self._motion.find(detection, now_s)
        # When the camera is knocked, everything in the picture moves, and none of it is a visitor.
        if motion.observation.blobs and not self._events.event and view.is_unfamiliar(picture):
            motion = motion._replace(observation=Observation(), zones={}, crossings=())
        detection, observation, zones, outside, crossings = motion
        since_s = None
        if self._settings.zones_only and self._settings.zones:
            since_s = min([*zones.values(), *(crossing.time for crossing in crossings)], default=None)
        if change := self._events.update(observation.blobs, now_s, frame.source_size, zones, since_s, crossings):
            changes += (change,)
        self._was_quiet = detection.quiet
        # While frames come in bursts, the first sign of a visitor is late. Confirmation must take longer than that.
        quiet = self._motion.idle and not self._events.event and self._settings.min_duration_s >= _BURST_S
        event = self._events.event
        steady = bool(observation.blobs) and self._is_steady(now_s)
        frame = self._hidden(frame)
        return Step(frame, detection, observation, event, changes, outside, view.view, quiet, crossings, steady)

    def _is_steady(self, now_s: float) -> bool:
        """For a frame with motion. A zone or a line may have news at any moment."""
        settings, event = self._settings, self._events.event
        if settings.zones or settings.lines or not event:
            return False
        return settings.off_delay_s >= 2 * _BURST_S and now_s - event.announced >= _FIRST_SNAPSHOT_S

    def _hidden(self, frame: Frame) -> Frame:
        return replace(frame, picture=self._privacy.apply(frame.picture)) if self._settings.privacy else frame

    def restart(self, reason: EndReason) -> tuple[EventChange, ...]:
        """End the open event and forget the background, since the next frame may not follow from the last."""
        change = self._events.close(reason)
        self._size = None
        self.subtractor.reset()
        self._motion.reset()
        if reason in ("relearn", "resized"):  # whatever the camera shows now is meant to be its view
            self._view.forget()
        return (change,) if change else ()


def steps(frames: Iterable[Frame], settings: PipelineSettings) -> Iterator[Step]:
    """One step for each frame of a recording. If an event is open at the end, the last frame comes again to end it.

    So it does if `frames` raises InputError, which is then raised again as DamagedRecordingError.
    """
    pipeline = Pipeline(settings)
    damage: list[InputError] = []
    step = None
    for frame in pipeline.look_ahead(_until_damage(frames, damage)):
        step = pipeline.process(frame)
        yield step
    if step and step.event:
        yield replace(step, event=None, changes=pipeline.restart("stopped"))
    if damage:
        raise DamagedRecordingError(str(damage[0]))


def to_milliseconds(time_s: float) -> float:
    """Rounds as Matroska does, so that a video gives the same result in every container."""
    return math.floor(1000 * time_s + 0.5001) / 1000


def _until_damage(frames: Iterable[Frame], damage: list[InputError]) -> Iterator[Frame]:
    try:
        # Not `yield from`, which would close `frames` if this generator were left unfinished.
        for frame in frames:  # noqa: UP028
            yield frame
    except InputError as error:
        damage.append(error)
