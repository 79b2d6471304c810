"""The one owner of a camera's status, view, event ids and wall times."""

import math
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from edgekde.monitor.listeners import Listener, Subscription
from edgekde.monitor.reports import EventRecord, Message, Outcome, Report
from edgekde.monitor.states import CameraState, Status
from edgekde.pipeline import Step
from edgekde.types.events import EndReason, EventChange


class CameraMonitor:
    """Turns the pipeline's steps into reports, and hands them to its listeners. Safe from any thread.

    The pipeline decides when events begin and end. The monitor can only cut one short, with `suspend`, which works
    even while the camera's thread is stuck. It then refuses steps until the pipeline has been restarted and `resume`
    called, so the two never disagree about which event is open.
    """

    def __init__(self, name: str, status: Status = "warming_up", wall_clock: Callable[[], float] = time.time) -> None:
        self.name = name
        self.state = CameraState(status)
        self.timestamp_s = 0.0
        self.events = 0
        self._wall_clock = wall_clock
        self._lock = threading.Lock()
        self._subscriptions: list[Subscription] = []
        self._open: EventRecord | None = None
        self._next_seq = 0
        self._suspended = self._closed = False

    @property
    def is_watched(self) -> bool:
        """Whether some listener is showing live pictures."""
        return any(subscription.is_watching for subscription in self._subscriptions)

    def listen(
        self, name: str, listener: Listener, ignored_too: bool = False, event_fps: float = math.inf
    ) -> Subscription:
        """Calls `listener` on a thread of its own, starting with the present state. `name` is for the log."""
        subscription = Subscription(f"{self.name}: {name}", listener, ignored_too, event_fps)
        with self._lock:
            subscription.offer(Report(self.state, self.timestamp_s, self._open), is_news=True)
            self._subscriptions.append(subscription)
            if self._closed:
                subscription.close()
        return subscription

    def take(self, step: Step) -> list[Report]:
        """Reports on one frame, or gives nothing while suspended. Only the last report has the frame's outcome."""
        status: Status = "warming_up" if step.detection.warming_up else "online"
        outcome = Outcome(step.frame, step.mask, step.observation, step.outside)
        with self._lock:
            if self._suspended:
                return []
            self.timestamp_s = step.frame.timestamp_s
            state = CameraState(status, step.view)
            if not step.changes:
                if self._open and step.event:
                    self._open = self._open._replace(event=step.event)
                return [self._report(state, self._open, None, outcome)]
            *earlier, last = step.changes
            return [*(self._announce(state, change) for change in earlier), self._announce(state, last, outcome)]

    def suspend(self, status: Status, reason: EndReason) -> list[Report]:
        """Ends the open event, since no frame will come to do so, and takes on `status`."""
        with self._lock:
            return self._suspend(status, reason)

    def resume(self) -> None:
        with self._lock:
            self._suspended = self._closed

    def close(self) -> list[Report]:
        """Ends the open event and goes offline for good. Listeners are still told all that they have not yet heard."""
        with self._lock:
            reports = self._suspend("offline", "stopped")
            self._closed = True
            for subscription in self._subscriptions:
                subscription.close()
            return reports

    def _suspend(self, status: Status, reason: EndReason) -> list[Report]:
        if self._closed:
            return []
        self._suspended = True
        state = CameraState(status, self.state.view)
        if not self._open:
            return [self._report(state)]
        ended = replace(self._open.event, current_zones=())
        return [self._announce(state, EventChange("end", ended, self.timestamp_s, reason))]

    def _announce(self, state: CameraState, change: EventChange, outcome: Outcome | None = None) -> Report:
        if self._open:
            record = self._open._replace(event=change.event)
        else:
            record = EventRecord(secrets.token_hex(8), self._wall_clock() - change.timestamp_s, change.event)
            self._next_seq = 0
            self.events += 1
        message = Message(change.type, self._next_seq, change.reason)
        self._next_seq += 1
        self._open = None if change.type == "end" else record
        return self._report(state, record, message, outcome, change.timestamp_s)

    def _report(
        self,
        state: CameraState,
        record: EventRecord | None = None,
        message: Message | None = None,
        outcome: Outcome | None = None,
        timestamp_s: float | None = None,
    ) -> Report:
        if self._open:
            state = state._replace(motion=True, zones=self._open.event.current_zones)
        is_news = message is not None or state != self.state
        self.state = state
        report = Report(state, self.timestamp_s if timestamp_s is None else timestamp_s, record, message, outcome)
        for subscription in self._subscriptions:
            subscription.offer(report, is_news)
        return report
