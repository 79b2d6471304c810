"""Hands a camera's reports to a listener, so that one which raises or stalls harms nothing but itself."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable

from edgekde.monitor.reports import Report

log = logging.getLogger(__name__)

# Frames are large, so a listener that is further behind than this gets only states and messages, without frames.
MAX_FRAMES_WAITING = 32
# Nearly three hours of messages from a camera that never falls quiet. Past this, the oldest are dropped.
MAX_REPORTS_WAITING = 10_000
# A listener that asked for a frame this recently is showing live pictures, and will ask again.
_WATCHING_S = 1.0

Listener = Callable[[Report], None]


def is_due(since_last_s: float, fps: float) -> bool:
    return since_last_s * fps >= 1 - 1e-6


class Subscription:
    """One listener's thread and queue. The thread sleeps until there is something to tell.

    A listener is told of every change of state and every event message. It gets the frames of an open
    event too, up to `event_fps` a second, which may be changed at any time. With `ignored_too`, it is also given the
    frames in which something was seen but did not count as motion.
    """

    def __init__(self, name: str, listener: Listener, ignored_too: bool = False, event_fps: float = math.inf) -> None:
        self.event_fps = event_fps
        self._event_frame_s = -math.inf
        self._name, self._listener, self._ignored_too = name, listener, ignored_too
        self._changed = threading.Condition()
        self._waiting: deque[Report] = deque()
        self._frame_requested = False
        self._requested_at_s = -math.inf
        self._closed = False
        self._busy_since_s: float | None = None
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def stalled_s(self) -> float:
        """How long the listener has been busy with its present report."""
        since_s = self._busy_since_s
        return 0.0 if since_s is None else time.monotonic() - since_s

    @property
    def is_watching(self) -> bool:
        return time.monotonic() - self._requested_at_s < _WATCHING_S

    def request_frame(self) -> None:
        """Asks for the next frame, even if nothing happens in it. Safe from any thread."""
        self._frame_requested, self._requested_at_s = True, time.monotonic()

    def offer(self, report: Report, is_news: bool) -> None:
        """Never waits for the listener. `is_news` says that the report has a message or a new state."""
        if not (self._wants_frame(report) or is_news):
            return
        with self._changed:
            if len(self._waiting) >= MAX_FRAMES_WAITING:
                if not is_news:
                    return
                report = report._replace(outcome=None)
            if overflows := len(self._waiting) >= MAX_REPORTS_WAITING:
                self._waiting.popleft()
            if report.outcome:
                self._frame_requested = False
            self._waiting.append(report.to_keep())
            self._changed.notify()
        if overflows:
            log.error("%s is stuck, and is missing event messages", self._name)

    def close(self) -> None:
        """The thread ends once the listener has been told all that is waiting."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def join(self, timeout_s: float) -> bool:
        """Waits for the thread to end after `close`. False if it has not."""
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _wants_frame(self, report: Report) -> bool:
        if report.ended:
            self._event_frame_s = -math.inf
        if not (outcome := report.outcome):
            return False
        if report.state.motion and is_due(report.timestamp_s - self._event_frame_s, self.event_fps):
            self._event_frame_s = report.timestamp_s
            return True
        if self._frame_requested:
            return True
        return self._ignored_too and bool(outcome.observation.ignored or outcome.outside)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if not self._waiting:
                    return
                report = self._waiting.popleft()
            self._busy_since_s = time.monotonic()
            try:
                self._listener(report)
            except Exception:
                log.exception("%s failed on one report, and goes on with the next", self._name)
            # Its frame may be in memory that the camera's decoder is waiting to use again.
            del report
            self._busy_since_s = None
