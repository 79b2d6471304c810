"""One camera's thread: capture, pipeline, publish."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from edgekde.config import CameraConfig
from edgekde.mqtt.client import Link
from edgekde.mqtt.payloads import CameraStats, Status
from edgekde.mqtt.publisher import CameraPublisher
from edgekde.pipeline import Pipeline, Step
from edgekde.sources import Capture, Ended, Offline
from edgekde.types import Frame, InputError

log = logging.getLogger(__name__)

_POLL_S = 0.25


@dataclass
class _Tally:
    """Frames since the last report."""

    since_s: float = field(default_factory=time.monotonic)
    frames: int = 0
    busy_s: float = 0.0
    longest_s: float = 0.0


class Camera:
    """`fault` says why a file could not be played to its end, and `fatal` why no detector could be made.

    `progress_at_s` moves on with each turn of the loop, also while the source is being retried. The loop takes up
    a new `config` by its next frame. `on_step` is given the outcome of each frame, on the camera's thread.
    """

    def __init__(self, name: str, config: CameraConfig, link: Link) -> None:
        self.name = name
        self.publisher = CameraPublisher(name, config, link, status="warming_up" if config.enabled else "disabled")
        self.config = self._applied = config
        self.on_step: Callable[[Step], None] | None = None
        self.progress_at_s = time.monotonic()
        self.fault: str | None = None
        self.fatal: str | None = None
        self._capture: Capture | None = None
        self._tally = _Tally()
        self._earlier_drops = self._earlier_reconnects = 0
        self._relearn_wanted = False
        self._stopping = False
        self._receiving = False
        self.thread = threading.Thread(target=self._run, name=f"camera {name}", daemon=True)

    def stop(self) -> None:
        """Ends the open event at once. The thread follows when it can."""
        self._stopping = True
        self.publisher.close()

    def relearn(self) -> None:
        self._relearn_wanted = True

    def take_stats(self) -> CameraStats:
        tally, self._tally, capture = self._tally, _Tally(), self._capture
        return CameraStats(
            status=self.publisher.status,
            fps=round(tally.frames / (self._tally.since_s - tally.since_s), 1),
            latency_ms=round(1000 * tally.busy_s / tally.frames, 1) if tally.frames else None,
            max_latency_ms=round(1000 * tally.longest_s, 1) if tally.frames else None,
            drops=self._earlier_drops + (capture.drops if capture else 0),
            reconnects=self._earlier_reconnects + (capture.reconnects if capture else 0),
            events=self.publisher.events,
        )

    def _run(self) -> None:
        try:
            # A camera can open while the detector loads. A file would run ahead, and then play too fast.
            config = self._applied
            self._capture = Capture(config) if config.is_live and config.enabled else None
            pipeline = Pipeline(config)
            if not config.is_live:
                self._capture = Capture(config)
            self._watch(pipeline)
        except InputError as error:
            self.fatal = str(error)
        except Exception as error:
            log.exception("%s: failed", self.name)
            self.fatal = f"{type(error).__name__}; the log has the details"
        finally:
            self.publisher.close()
            if self._capture:
                self._capture.close()

    def _watch(self, pipeline: Pipeline) -> None:
        while not self._stopping:
            self.progress_at_s = time.monotonic()
            news = None
            if self._capture:
                news = self._capture.read(_POLL_S)
            else:
                time.sleep(_POLL_S)
            if self.config is not self._applied:
                self._apply(self.config, pipeline)
            if self._relearn_wanted:
                self._relearn(pipeline)
            match news:
                case Frame() as frame if self._applied.enabled:
                    self._examine(frame, pipeline)
                case Offline(reason) if self._applied.enabled:
                    self._receiving = False
                    self._go_offline(pipeline)
                    log.warning("%s: offline: %s", self.name, reason)
                case Ended(fault):
                    self.fault = fault
                    return

    def _apply(self, config: CameraConfig, pipeline: Pipeline) -> None:
        """A camera that is switched off is let go of, so it costs nothing. A file plays on, unseen."""
        was_enabled, self._applied = self._applied.enabled, config
        pipeline.tune(config)
        if config.enabled == was_enabled:
            return
        self._receiving = False
        self.publisher.suspend("warming_up" if config.enabled else "disabled", "disabled")
        pipeline.restart("disabled")
        if config.is_live:
            capture, self._capture = self._capture, Capture(config) if config.enabled else None
            if capture:
                self._earlier_drops += capture.drops
                self._earlier_reconnects += capture.reconnects
                capture.close()

    def _relearn(self, pipeline: Pipeline) -> None:
        self._relearn_wanted = False
        if self._receiving:
            self.publisher.suspend("warming_up", "relearn")
            pipeline.restart("relearn")

    def _examine(self, frame: Frame, pipeline: Pipeline) -> None:
        began_s = time.monotonic()
        try:
            step = pipeline.process(frame)
            status: Status = "warming_up" if step.detection.warming_up else "online"
            self.publisher.publish(status, step.changes, step.event, step.mask, frame)
            if self.on_step:
                self.on_step(step)
        except Exception:
            # One frame's fault must not leave the sensor ON, nor end a camera that the next frame would mend.
            self._go_offline(pipeline)
            log.exception("%s: a frame could not be examined, so learning starts again", self.name)
            return
        tally, busy_s = self._tally, time.monotonic() - began_s
        tally.frames += 1
        tally.busy_s += busy_s
        tally.longest_s = max(tally.longest_s, busy_s)
        if not self._receiving:
            self._receiving = True
            log.info("%s: receiving %dx%d from %s", self.name, *frame.source_size, self.config.shown_source)

    def _go_offline(self, pipeline: Pipeline) -> None:
        self.publisher.suspend("offline", "offline")
        pipeline.restart("offline")
