"""One camera's thread: capture, pipeline, publish."""

import logging
import threading
import time
from dataclasses import dataclass, field

from edgekde.config import CameraConfig
from edgekde.outputs.link import Link
from edgekde.outputs.payloads import CameraStats, Status
from edgekde.outputs.publisher import CameraPublisher
from edgekde.pipeline import Pipeline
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

    `progress_at_s` moves on with each turn of the loop, also while the source is being retried.
    """

    def __init__(self, name: str, config: CameraConfig, link: Link) -> None:
        self.name = name
        self.publisher = CameraPublisher(name, config, link)
        self.progress_at_s = time.monotonic()
        self.fault: str | None = None
        self.fatal: str | None = None
        self._config = config
        self._capture: Capture | None = None
        self._tally = _Tally()
        self._stopping = False
        self._receiving = False
        self.thread = threading.Thread(target=self._run, name=f"camera {name}", daemon=True)

    def stop(self) -> None:
        """Ends the open event at once. The thread follows when it can."""
        self._stopping = True
        self.publisher.close()

    def take_stats(self) -> CameraStats:
        tally, self._tally = self._tally, _Tally()
        return CameraStats(
            status=self.publisher.status,
            fps=round(tally.frames / (self._tally.since_s - tally.since_s), 1),
            latency_ms=round(1000 * tally.busy_s / tally.frames, 1) if tally.frames else None,
            max_latency_ms=round(1000 * tally.longest_s, 1) if tally.frames else None,
            drops=self._capture.drops if self._capture else 0,
            reconnects=self._capture.reconnects if self._capture else 0,
            events=self.publisher.events,
        )

    def _run(self) -> None:
        try:
            # A camera can open while the detector loads. A file would run ahead, and then play too fast.
            self._capture = Capture(self._config) if self._config.is_live else None
            pipeline = Pipeline(self._config)
            self._capture = self._capture or Capture(self._config)
            self._watch(self._capture, pipeline)
        except InputError as error:
            self.fatal = str(error)
        except Exception as error:
            log.exception("%s: failed", self.name)
            self.fatal = f"{type(error).__name__}; the log has the details"
        finally:
            self.publisher.close()
            if self._capture:
                self._capture.close()

    def _watch(self, capture: Capture, pipeline: Pipeline) -> None:
        while not self._stopping:
            self.progress_at_s = time.monotonic()
            match capture.read(_POLL_S):
                case Frame() as frame:
                    self._examine(frame, pipeline)
                case Offline(reason):
                    self._receiving = False
                    self._go_offline(pipeline)
                    log.warning("%s: offline: %s", self.name, reason)
                case Ended(fault):
                    self.fault = fault
                    return

    def _examine(self, frame: Frame, pipeline: Pipeline) -> None:
        began_s = time.monotonic()
        try:
            step = pipeline.process(frame)
            status: Status = "warming_up" if step.detection.warming_up else "online"
            self.publisher.publish(status, step.changes, step.event, step.mask, frame.timestamp_s)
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
            log.info("%s: receiving %dx%d from %s", self.name, *frame.source_size, self._config.shown_source)

    def _go_offline(self, pipeline: Pipeline) -> None:
        self.publisher.suspend("offline", "offline")
        pipeline.restart("offline")
