"""The loop that takes frames from a source, through the pipeline, to the camera's monitor."""

import logging
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from edgekde.monitor.footage import Footage
from edgekde.monitor.monitor import CameraMonitor
from edgekde.monitor.reports import Report
from edgekde.monitor.settings import CameraSettings
from edgekde.monitor.states import VIEW_PROBLEMS, Status
from edgekde.pipeline import DamagedRecordingError, Pipeline
from edgekde.sources import Capture, Ended, Offline
from edgekde.types import Frame, InputError, Size
from edgekde.types.events import EndReason, View

log = logging.getLogger(__name__)

# While no frame comes, a stop or a changed setting is still noticed this soon. It outlasts the wait for a burst.
_POLL_S = 0.45
# A new connection mends most frozen streams at once. One that stays frozen is tried less and less often.
FIRST_RECONNECT_PAUSE_S, LAST_RECONNECT_PAUSE_S = 30.0, 600.0


@dataclass
class Tally:
    """The frames that have been examined since `since_s`, and the time that they took."""

    since_s: float = field(default_factory=time.monotonic)
    frames: int = 0
    busy_s: float = 0.0
    longest_s: float = 0.0


class Camera:
    """Runs on the thread that iterates over `run` or `play`. Other threads may assign `settings`, relearn and stop.

    An `unattended` camera, as in the daemon, keeps going if the detector fails on a frame or the source cannot be
    opened at first; any other raises. `progress_at_s` moves on with each turn of `run`, also while the source is
    being retried. `outage` says why the source gives no frames, and `source_size` is that of its latest frame.
    """

    def __init__(self, name: str, settings: CameraSettings, unattended: bool = False) -> None:
        self.name = name
        self._settings = self._applied = settings
        self.footage = Footage(name, settings)
        self.monitor = CameraMonitor(name, "warming_up" if settings.enabled else "disabled")
        self.progress_at_s = time.monotonic()
        self.tally = Tally()
        self.outage: str | None = None
        self.source_size: Size | None = None
        self._unattended = unattended
        self._capture: Capture | None = None
        self._earlier_drops = self._earlier_reconnects = 0
        self._reconnect_at_s, self._reconnect_pause_s = 0.0, FIRST_RECONNECT_PAUSE_S
        self._relearn_wanted = self._stopping = self._receiving = False

    @property
    def settings(self) -> CameraSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: CameraSettings) -> None:
        # A new privacy area applies at once to all that has not yet been shown, and not only from the next frame.
        self.footage.note_settings(settings, self.monitor.timestamp_s)
        self._settings = settings

    @property
    def drops(self) -> int:
        return self._earlier_drops + (capture.drops if (capture := self._capture) else 0)

    @property
    def reconnects(self) -> int:
        return self._earlier_reconnects + (capture.reconnects if (capture := self._capture) else 0)

    def relearn(self) -> None:
        self._relearn_wanted = True

    def stop(self) -> None:
        """Ends the open event at once. The loop follows when it can."""
        self._stopping = True
        self.monitor.close()

    def run(self) -> Generator[Report]:
        """Watches the source in real time, until it ends or is stopped. A file plays at its own speed."""
        try:
            # A camera can open while the detector loads. A file would run ahead, and then play too fast.
            if self._applied.is_live:
                self._open_capture(self._applied.enabled)
            _ = self._pipeline
            if self._applied.is_live:
                for frame in self._captured_frames():
                    yield from self._examine(frame)
            else:
                from edgekde.sources import Recording  # It loads PyAV, which a live camera leaves to its worker.

                with Recording(self._applied, self._applied.recording_fps) as opening:
                    self._pipeline.prime(opening)
                self._open_capture(True)
                yield from self.play(self._captured_frames(), ())
        finally:
            self.monitor.close()
            self._open_capture(False)

    def play(self, frames: Iterable[Frame], opening: Iterable[Frame] | None = None) -> Generator[Report]:
        """Examines a recording, as fast as its frames come. Every recording enters the pipeline here.

        The background is first learnt from the opening seconds, which are held in memory unless `opening` gives them
        again. If `frames` raises InputError, the open event is ended first, and then DamagedRecordingError is raised.
        """
        _ = self._pipeline  # A detector that cannot be made is no damage to the recording.
        try:
            for frame in self._pipeline.look_ahead(frames, opening):
                yield from self._examine(frame)
        except InputError as damage:
            yield from self.monitor.close()
            raise DamagedRecordingError(str(damage)) from None
        yield from self.monitor.close()

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self._applied)

    def _open_capture(self, wanted: bool) -> None:
        if capture := self._capture:
            self._capture = None
            self._earlier_drops += capture.drops
            self._earlier_reconnects += capture.reconnects
            self.footage.attach(None)
            capture.close()
        if wanted:
            self._capture = Capture(self._applied, self.footage.source_keep)
            self.footage.attach(self._capture)

    def _captured_frames(self) -> Iterator[Frame]:
        """Between frames, this sees to outages and to what other threads have asked for."""
        has_opened = False
        while not self._stopping:
            self.progress_at_s = time.monotonic()
            news = None
            if self._capture:
                news = self._capture.read(_POLL_S)
            else:
                time.sleep(_POLL_S)
            self._carry_out_requests()
            match news:
                case Frame() as frame if self._applied.enabled:
                    if not self._receiving:
                        self._receiving = has_opened = True
                        log.info("%s: receiving %dx%d from %s", self.name, *frame.source_size, self._shown_source)
                    self.outage, self.source_size = None, frame.source_size
                    yield frame
                case Offline(reason) if self._applied.enabled:
                    if not (has_opened or self._unattended):
                        raise InputError(f"{self._shown_source}: {reason}")
                    self._receiving, self.outage = False, reason
                    self._start_again("offline", "offline")
                    log.warning("%s: offline: %s", self.name, reason)
                case Ended(fault):
                    self.outage = fault or "the recording has played to its end"
                    if fault:
                        raise InputError(fault)
                    return

    @property
    def _shown_source(self) -> str:
        return self._applied.shown_source

    def _carry_out_requests(self) -> None:
        if (settings := self.settings) is not self._applied:
            was_enabled, self._applied = self._applied.enabled, settings
            self._pipeline.tune(settings)
            if settings.enabled != was_enabled:
                self._receiving = False
                self._start_again("warming_up" if settings.enabled else "disabled", "disabled")
                # A camera that is switched off is let go of, so it costs nothing. A file plays on, unseen.
                if settings.is_live:
                    self._open_capture(settings.enabled)
        if self._relearn_wanted:
            self._relearn_wanted = False
            if self._receiving:
                self._start_again("warming_up", "relearn")

    def _start_again(self, status: Status, reason: EndReason) -> None:
        self.monitor.suspend(status, reason)
        self._pipeline.restart(reason)
        self.monitor.resume()

    def _examine(self, frame: Frame) -> list[Report]:
        began_s, view_before = time.monotonic(), self.monitor.state.view
        try:
            step = self._pipeline.process(frame)
        except Exception:
            if not self._unattended:
                raise
            # One frame's fault must not leave the sensor ON, nor end a camera that the next frame would mend.
            self._start_again("offline", "offline")
            log.exception("%s: a frame could not be examined, so learning starts again", self.name)
            return []
        if not (reports := self.monitor.take(step)):
            # Another thread has ended the event, because this one was stuck or is to stop.
            self._start_again("offline", "offline")
            return []
        tally, busy_s = self.tally, time.monotonic() - began_s
        tally.frames += 1
        tally.busy_s += busy_s
        tally.longest_s = max(tally.longest_s, busy_s)
        if self._capture:
            # Whoever follows a moving object, on the page or through `watch`, wants each frame at once.
            self._capture.set_quiet(step.quiet or (step.steady and self._unattended and not self.monitor.is_watched))
        if step.view != view_before:
            self._note_new_view(step.view)
        if step.view == "frozen":
            self._reconnect_if_due()
        return reports

    def _note_new_view(self, view: View) -> None:
        self._reconnect_pause_s = FIRST_RECONNECT_PAUSE_S
        # In Python, `watch` and `scan` hand the view to their caller, who needs no warning on stderr as well.
        level = logging.WARNING if self._unattended else logging.INFO
        if view == "clear":
            log.info("%s: the view is clear again", self.name)
        else:
            # Each view has a line of its own, so that the log's rate limit cannot hide a covered lens behind nightfall.
            log.log(level, f"%s: the view is {view}: {VIEW_PROBLEMS[view]}", self.name)

    def _reconnect_if_due(self) -> None:
        now_s = time.monotonic()
        if self._capture and self._applied.is_live and now_s >= self._reconnect_at_s:
            self._reconnect_at_s = now_s + self._reconnect_pause_s
            self._reconnect_pause_s = min(2 * self._reconnect_pause_s, LAST_RECONNECT_PAUSE_S)
            log.info("%s: connecting to the camera again, since its picture is frozen", self.name)
            self._capture.reconnect()
