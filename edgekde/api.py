"""`watch` and `scan`: one camera of the daemon, run from Python with no broker."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from typing import Any

import cv2
from pydantic import Field, ValidationError

from edgekde.config import CameraConfig
from edgekde.config.errors import faults_of, spell
from edgekde.monitor import Camera, CameraSettings, Outcome, Report
from edgekde.pictures.drawing import to_bgr
from edgekde.pipeline import in_batches
from edgekde.pipeline.stages import to_milliseconds
from edgekde.sources import Recording, SourceSettings
from edgekde.types import Image
from edgekde.types.events import Event, MovingObject, View
from edgekde.types.settings import Settings

# These decide only what the daemon publishes, and whether it runs.
_DAEMON_KEYS = {*CameraConfig.model_fields} - {*CameraSettings.model_fields}
_DAEMON_KEYS |= {"enabled", "update_interval_s", "clip_source"}
_LIVE_KEYS = {*SourceSettings.model_fields} - {"source", "rotate", "flip", "crop"}
_NETWORK_KEYS = {"username", "password", "password_file", "tls_verify", "ca_file"}


class _Rate(Settings):
    fps: float = Field(ge=0.001, le=1000)


class Moment:
    """What came of one frame. It stays valid after later frames have come.

    `objects` are the confirmed objects in this frame, largest first, and `event` is the open event, if there is one.
    """

    def __init__(self, report: Report, outcome: Outcome) -> None:
        self._frame, self._working_mask = outcome.frame, outcome.mask.copy()
        blobs = sorted(outcome.observation.blobs, key=lambda blob: -blob.area)
        self.timestamp_s: float = to_milliseconds(outcome.frame.timestamp_s)
        self.objects: tuple[MovingObject, ...] = tuple(MovingObject.of(b, self._frame.source_size) for b in blobs)
        self.event: Event | None = report.record.event if report.record and report.state.motion else None
        self.view: View = report.state.view

    @cached_property
    def image(self) -> Image:
        """The frame in BGR, at the source's size, with nothing drawn on it."""
        return to_bgr(self._frame.picture, self._frame.source_size)

    @cached_property
    def mask(self) -> Image:
        """The foreground, 0 or 255, at the size of `image`."""
        smooth = cv2.resize(self._working_mask, self._frame.source_size, interpolation=cv2.INTER_LINEAR)
        return cv2.threshold(smooth, 127, 255, cv2.THRESH_BINARY)[1]

    def __repr__(self) -> str:
        return f"<Moment at {self.timestamp_s:.3f} s: {len(self.objects)} objects, view {self.view}>"


def watch(source: str | int | os.PathLike[str], **settings: Any) -> Generator[Moment]:
    """Yield what came of each frame of a camera, video file or image folder. A recording goes as fast as it can.

    `settings` are a camera's keys in the config file, such as `sensitivity`, `zones` or `rotate`. A bad setting, or a
    source that cannot be opened, raises ValueError. A camera that drops out later is retried until it returns.
    """
    return _moments(*_read_settings(source, settings))


def scan(path: str | os.PathLike[str], **settings: Any) -> Iterator[Event]:
    """Yield each event of a video file or image folder once it has ended, timed from the recording's start.

    `settings` are as for `watch`. A bad setting or an unreadable recording raises ValueError; a damaged one first
    yields the events up to the damage.
    """
    return _finished_events(*_read_settings(path, settings))


def _moments(settings: CameraSettings, rate: float | None) -> Generator[Moment]:
    reports = Camera("camera", settings).run() if settings.is_live else _played(settings, rate, shrink=False)
    with closing(reports):
        for report in reports:
            if report.outcome:
                yield Moment(report, report.outcome)


def _finished_events(settings: CameraSettings, rate: float | None) -> Iterator[Event]:
    for report in _played(settings, rate, shrink=True):
        if event := report.ended:
            yield event


def _played(settings: CameraSettings, rate: float | None, shrink: bool) -> Generator[Report]:
    with Recording(settings, fps=rate) as frames:
        camera = Camera("recording", settings)
        if shrink:
            yield from camera.play(in_batches(frames, settings))
        else:
            # Seconds of full-size frames are too many to hold, so the look ahead reads them by itself.
            with Recording(settings, fps=rate) as opening:
                yield from camera.play(frames, opening)


def _read_settings(source: str | int | os.PathLike[str], given: dict[str, Any]) -> tuple[CameraSettings, float | None]:
    """The camera's settings, and the rate of a recording, if given. No setting is ever passed over in silence."""
    if "source" in given:
        raise ValueError("source: is given twice")
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    is_live = _validated(source, {}).is_live
    if is_live and "folder_fps" in given:
        raise ValueError("folder_fps: applies only to a folder of images")
    # A recording's rate may be slower than any live camera's, so it is not checked as the camera's key `fps` is.
    rates: dict[str, Any] = {key: given.pop(key) for key in ("fps", "folder_fps") if key in given and not is_live}
    settings = _validated(source, given)
    for key in given:
        if cause := _why_unused(key, settings):
            raise ValueError(f"{key}: {cause}")
    return settings, _recording_rate(rates, settings) if rates else None


def _validated(source: str | int, given: dict[str, Any]) -> CameraSettings:
    try:
        return CameraConfig.model_validate({**given, "source": source})
    except ValidationError as error:
        faults = faults_of(error, table=("cameras", ""))
        raise ValueError("; ".join(": ".join(filter(None, (spell(key), cause))) for key, cause in faults)) from None


def _why_unused(key: str, settings: CameraSettings) -> str | None:
    is_network = settings.address.kind in ("rtsp", "http")
    if key in _DAEMON_KEYS:
        return "applies only to the daemon"
    if key in _NETWORK_KEYS and not is_network:
        return "applies only to a network camera"
    if key in _LIVE_KEYS and not settings.is_live:
        return "applies only to a live camera"
    if key == "resolution" and is_network:
        return "applies only to a local camera; choose a network camera's size by its stream"
    return None


def _recording_rate(rates: dict[str, Any], settings: CameraSettings) -> float:
    (key, rate), *others = rates.items()
    if others:
        raise ValueError("fps: the rate is given twice; leave out folder_fps")
    try:
        fps = _Rate(fps=rate).fps
    except ValidationError as error:
        raise ValueError(f"{key}: {next(faults_of(error)).cause}") from None
    with Recording(settings) as recording:
        if recording.has_timestamps:
            raise ValueError(f"{key}: has no effect on a video with timestamps, whose frames are all examined")
    return fps
