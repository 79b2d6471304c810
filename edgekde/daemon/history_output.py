"""All that the daemon does to keep a history."""

import logging
import math
import threading
import time
from contextlib import suppress
from pathlib import Path

from edgekde.config import CameraConfig
from edgekde.daemon.controls import Controls
from edgekde.history import History, HistoryError
from edgekde.history.recorder import PRE_ROLL_S, Recorder
from edgekde.history.settings import HistorySettings
from edgekde.history.store import Store
from edgekde.monitor import EventRecord, Subscription, shots
from edgekde.sources.worker.messages import Keep

log = logging.getLogger(__name__)

# An event starts when its object was first seen. A faint one may take this long to be confirmed.
_CONFIRMATION_S = 6.0
# A zone may ask for a long stay before an event begins. The clip goes back over this much of it.
_LONGEST_STAY_S = 120.0
# How often the limits are applied, and how often a disk that is at fault is tried again.
_TIDY_INTERVAL_S, _TIDY_AFTER_FAULT_S = 60.0, 5.0
# From the start of a stop: for the clips to be finished, and then for their events to be closed.
_CLIPS_DEADLINE_S, _EVENTS_DEADLINE_S = 1.7, 2.0


class HistoryOutput:
    """Listens to every camera of `controls`, and tells each how much footage to keep."""

    # A disk that hangs is reported, but is no reason for the watchdog to restart a daemon that still detects.
    stalled_s = 0.0

    def __init__(self, history: History, settings: HistorySettings, controls: Controls) -> None:
        self._store, self._cameras = Store(history, settings), controls.cameras
        self._recorders = {name: Recorder(camera, self._store) for name, camera in self._cameras.items()}
        self._subscriptions: dict[str, Subscription] = {}
        self._tidier = threading.Thread()
        self._tidied_at_s = -math.inf
        self._logged: list[str] = []
        controls.observe(self._keep_footage)

    @property
    def problems(self) -> list[str]:
        problems = [f"events are not being recorded: {self._store.problem}"] if self._disk_is_at_fault else []
        for name, camera in self._cameras.items():
            problems += [f"{name}: {each}" for each in (self._recorders[name].problem, camera.footage.problem) if each]
        return problems

    @property
    def threads_remain(self) -> bool:
        return any(thread.is_alive() for thread in self._threads) or not all(
            s.join(0) for s in self._subscriptions.values()
        )

    @property
    def is_finishing(self) -> bool:
        """Once the cameras have ended: whether their last clips are still being made, on a disk that works."""
        return self.threads_remain and not self._store.problem

    def problem_of(self, camera: str) -> str | None:
        """Why that camera's events cannot be kept as the config asks."""
        recorder = self._recorders[camera]
        return (
            (self._store.problem or recorder.problem or self._cameras[camera].footage.problem)
            if recorder.is_on
            else None
        )

    def clip_of(self, camera: str, record: EventRecord) -> Path | None:
        return self._recorders[camera].clip_of(record)

    def start(self) -> None:
        for name, recorder in self._recorders.items():
            self._subscriptions[name] = self._cameras[name].monitor.listen("the recorder", recorder.hear, event_fps=0)
            self._wake_for_frames_if_on(name)

    def tick(self) -> None:
        """Applies the limits when that is due, and logs each new problem."""
        interval_s = _TIDY_AFTER_FAULT_S if self._disk_is_at_fault else _TIDY_INTERVAL_S
        if time.monotonic() - self._tidied_at_s >= interval_s and not self._tidier.is_alive():
            self._tidied_at_s = time.monotonic()
            self._tidier = threading.Thread(target=self._tidy, name="history", daemon=True)
            self._tidier.start()
        if (problems := self.problems) != self._logged:
            for problem in problems:
                if problem not in self._logged:
                    log.warning("%s", problem)
            if not problems and self._is_recording:
                log.info("recording works again")
            self._logged = problems

    def stop(self, began_s: float) -> None:
        for subscription in self._subscriptions.values():
            subscription.join(began_s + _CLIPS_DEADLINE_S - time.monotonic())
        self._join_threads(began_s + _CLIPS_DEADLINE_S)
        for recorder in self._recorders.values():
            recorder.abort_clips()
        self._join_threads(began_s + _EVENTS_DEADLINE_S)
        self._store.release()

    @property
    def _is_recording(self) -> bool:
        return any(recorder.is_on for recorder in self._recorders.values())

    @property
    def _disk_is_at_fault(self) -> bool:
        return self._store.problem is not None and self._is_recording

    @property
    def _threads(self) -> list[threading.Thread]:
        return [self._tidier, *(thread for recorder in self._recorders.values() for thread in recorder.threads)]

    def _join_threads(self, until_s: float) -> None:
        for thread in self._threads:
            if thread.is_alive():
                thread.join(until_s - time.monotonic())

    def _tidy(self) -> None:
        with suppress(HistoryError):  # The store has noted why.
            self._store.tidy(self._is_recording)

    def _wake_for_frames_if_on(self, name: str) -> None:
        """This is never undone: once recording is off, the recorder needs an event's frames to finish its clip."""
        if self._recorders[name].is_on and (subscription := self._subscriptions.get(name)):
            subscription.event_fps = math.inf

    def _keep_footage(self, name: str, config: CameraConfig) -> None:
        keep = Keep(shots.KEEP_S if config.snapshots else 0.0)
        if config.record:
            stays_s = [zone.min_stay_s for zone in config.zones.values() if config.zones_only]
            duration_s = PRE_ROLL_S + _CONFIRMATION_S + min(max([config.min_duration_s, *stays_s]), _LONGEST_STAY_S)
            keep = Keep(duration_s, for_clips=True, sound=config.clip_sound)
        was_on = self._recorders[name].is_on
        self._cameras[name].footage.want(keep)
        self._wake_for_frames_if_on(name)
        if config.record and not was_on:
            self._tidied_at_s = -math.inf  # so that a missing disk is reported before the first event
