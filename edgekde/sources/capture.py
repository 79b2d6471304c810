"""Frames from any source, as the daemon wants them: never blocking for long, and never giving up on a camera."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from edgekde.sources.settings import SourceSettings
from edgekde.sources.worker.process import CaptureProcess
from edgekde.sources.worker.wire import CaptureError, Job
from edgekde.types import Frame, InputError

_FIRST_RETRY_S = 0.5
# With a start of 2 s and a key frame every 4 s, a camera is back within 15 s of its return.
_LAST_RETRY_S = 8.0
# Cameras lock an account that keeps failing to log in.
_LAST_LOGIN_RETRY_S = 120.0
# A camera that drops out again sooner than this keeps its back-off.
_STEADY_S = 10.0
# Beyond `timeout_s`: loading PyAV on a small board, then waiting for a key frame.
_START_S = 15.0
_FILE_STALL_S = 60.0
# A gap in a recording, or a wild timestamp, is not sat out for longer.
_LONGEST_PAUSE_S = 60.0


@dataclass(frozen=True)
class Offline:
    """An outage has begun. `reason` says what to fix, and holds no secret."""

    reason: str


@dataclass(frozen=True)
class Ended:
    """A file or folder is over, or the capture was closed.

    `fault` is set if the file was missing, no video, or damaged: show it as an error.
    """

    fault: str | None = None


def retry_delay_s(failures: int, login_refused: bool) -> float:
    return min(_FIRST_RETRY_S * 2.0 ** min(failures, 16), _LAST_LOGIN_RETRY_S if login_refused else _LAST_RETRY_S)


class Capture:
    """Starts at once, and raises nothing: faults come out of `read`.

    A camera gives its newest frame, stamped with `time.monotonic()`. `drops` counts the frames that were due but
    were overtaken or damaged, and `reconnects` the outages that have ended. A file plays at its own speed, and
    gives exactly the frames of `Recording`.
    """

    def __init__(self, settings: SourceSettings) -> None:
        self.drops = 0
        self.reconnects = 0
        self._settings = settings
        self._address = settings.address
        self._changed = threading.Condition()
        self._closed = False
        self._reconnect_wanted = False
        self._alarm, self._alarm_bell = socket.socketpair()
        self._process: CaptureProcess | None = None
        self._frame: Frame | None = None
        self._outage: Offline | None = None
        self._outage_told = False
        self._ended: Ended | None = None
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._thread.start()

    def read(self, timeout_s: float | None) -> Frame | Offline | Ended | None:
        """None if nothing came in time. Offline comes once for each outage; a frame after it means it is over."""
        with self._changed:
            self._changed.wait_for(lambda: self._outage or self._frame or self._ended, timeout_s)
            if outage := self._outage:
                self._outage, self._outage_told = None, True
                return outage
            if frame := self._frame:
                self._frame, self._outage_told = None, False
                self._changed.notify_all()
                return frame
            return self._ended

    def reconnect(self) -> None:
        """Drops a camera's connection and opens it again at once. No Offline comes if that works."""
        with self._changed:
            if self._process and self._address.kind != "file":
                self._reconnect_wanted = True
                self._process.interrupt()

    def set_quiet(self, quiet: bool) -> None:
        """Says whether nothing is happening in the picture. Frames come one by one either way."""

    def close(self) -> None:
        """Safe from any thread, and more than once. Every `read`, waiting or later, gives Ended."""
        with self._changed:
            self._closed = True
            self._alarm_bell.close()
            self._frame, self._outage, self._ended = None, None, self._ended or Ended()
            self._changed.notify_all()
            if self._process:
                self._process.interrupt()
        self._thread.join(2)

    def __enter__(self) -> "Capture":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> None:
        with self._alarm, self._alarm_bell:
            if self._address.kind == "file":
                self._play()
            else:
                self._watch()

    def _sleep(self, duration_s: float) -> None:
        """Cut short by `close`. Python 3.10 would time an Event by the wall clock, which may be stepped back."""
        if duration_s > 0:
            self._alarm.settimeout(duration_s)
            with suppress(TimeoutError):
                self._alarm.recv(1)

    def _start_process(self) -> CaptureProcess:
        settings, kind = self._settings, self._address.kind
        try:
            job = Job(
                kind,
                settings.secret_urls() if kind in ("rtsp", "http") else [self._address.target],
                settings.geometry,
                settings.fps,
                settings.resolution,
                settings.timeout_s,
                settings.tls_verify,
                str(settings.ca_file.expanduser()) if settings.ca_file else None,
            )
            process = CaptureProcess(job)
        except InputError as error:
            raise CaptureError(str(error)) from None
        except OSError as error:
            raise CaptureError(f"a capture process cannot be started: {error.strerror}") from None
        with self._changed:
            self._process = process
            if self._closed:
                process.interrupt()
        return process

    def _stop_process(self) -> None:
        with self._changed:
            process, self._process = self._process, None
        if process:
            process.stop()

    def _watch(self) -> None:
        failures, in_outage = 0, False
        while not self._closed:
            online_since_s = None
            try:
                process = self._start_process()
                timeout_s = self._settings.timeout_s + _START_S
                while received := process.receive(timeout_s):
                    if online_since_s is None:
                        online_since_s = time.monotonic()
                        # At a low rate, much of the wait for a frame is of our own making.
                        timeout_s = max(self._settings.timeout_s, 3 / self._settings.fps)
                        self.reconnects += in_outage
                        in_outage = False
                    self._offer(*received)
                raise CaptureError("the stream ended")
            except CaptureError as error:
                if self._reconnect_wanted:
                    self._stop_process()
                    self._reconnect_wanted = False
                    continue
                login_refused = error.login_refused
                in_outage = True
                self._report(Offline(str(error)))
            self._stop_process()
            if online_since_s is not None and time.monotonic() - online_since_s >= _STEADY_S:
                failures = 0
            self._sleep(retry_delay_s(failures, login_refused))
            failures += 1

    def _offer(self, frame: Frame, drops: int) -> None:
        with self._changed:
            if not self._closed:
                self.drops += drops + (self._frame is not None)
                self._frame = frame
                self._changed.notify_all()

    def _report(self, outage: Offline) -> None:
        with self._changed:
            self.drops += self._frame is not None
            self._frame = None
            if not (self._closed or self._outage_told or self._outage):
                self._outage = outage
                self._changed.notify_all()

    def _play(self) -> None:
        fault, origin_s = None, None
        try:
            process = self._start_process()
            while received := process.receive(_FILE_STALL_S):
                frame = received[0]
                now_s = time.monotonic()
                if origin_s is None:
                    origin_s = now_s - frame.timestamp_s
                origin_s = min(origin_s, now_s + _LONGEST_PAUSE_S - frame.timestamp_s)
                self._sleep(origin_s + frame.timestamp_s - now_s)
                with self._changed:
                    self._changed.wait_for(lambda: self._frame is None)
                    self._offer(frame, 0)
        except CaptureError as error:
            fault = str(error)
        self._stop_process()
        with self._changed:
            self._ended = self._ended or Ended(fault)
            self._changed.notify_all()
