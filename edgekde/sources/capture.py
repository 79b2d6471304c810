"""Frames from any source, as the daemon wants them: never blocking for long, and never giving up on a camera."""

import logging
import math
import socket
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from edgekde.sources.errors import CaptureError
from edgekde.sources.recent.packets import read_packets, unpack_picture
from edgekde.sources.retries import Retries
from edgekde.sources.settings import SourceSettings
from edgekde.sources.worker.messages import (
    BURST_S,
    AwaitingKeyFrame,
    Finished,
    Job,
    Keep,
    NewMemory,
    Pictures,
    Receiving,
    SendPackets,
    SendPicture,
    SetQuiet,
    StoredPicture,
)
from edgekde.sources.worker.process import WorkerProcess
from edgekde.types import Frame, InputError, Picture, Size
from edgekde.waker import Waker

log = logging.getLogger(__name__)

# The first frame may take this much more than `timeout_s`: PyAV loads on a small board, then a key frame must come.
_START_S = 15.0
# Some cameras send a key frame only once a minute in a still scene. Connecting again would not bring it sooner.
_LONGEST_KEY_FRAME_WAIT_S = 180.0
# A camera's frame that has waited this long for `read` is dropped, so that a slow caller never runs far behind.
_STALE_S = 2.0
_FILE_STALL_S = 60.0
# A gap in a recording is not sat out for longer.
_LONGEST_PAUSE_S = 60.0
# How often to look whether a worker that was told to stop has done so.
_STOP_CHECK_S = 0.05

_KEEP_NOTHING = Keep()
_NO_KEY_FRAME = (
    "packets arrive, but no key frame has come yet; check the camera's key frame (I-frame) interval, "
    "which should be a few seconds, and switch off any smart codec such as H.264+"
)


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


class Capture:
    """Starts at once, and raises nothing: faults come out of `read`.

    A camera gives each frame that is due, stamped with when it was taken, on the scale of `time.monotonic()`. `drops`
    counts the frames that were due but were damaged or not read in time, and `reconnects` the outages that have
    ended. A file plays at its own speed, and gives exactly the frames of `Recording`. Planes are read-only.

    `keep` is as for the method of that name. Without `decode`, a network camera only keeps packets.

    There is no thread in here. All the work, retrying included, happens inside `read`, so keep calling it.
    The other methods are safe from any thread.
    """

    def __init__(self, settings: SourceSettings, keep: Keep = _KEEP_NOTHING, decode: bool = True) -> None:
        self.drops = 0
        self.reconnects = 0
        self._settings = settings
        self._address = settings.address
        self._geometry = settings.geometry
        self._is_live = settings.is_live
        self._retries = Retries(settings)
        self._keep, self._decode = keep, decode

        self._reading = threading.Lock()
        self._closed = self._reconnect_wanted = self._quiet = False
        self._waker = Waker()

        self._worker: WorkerProcess | None = None
        self._stopping_worker: WorkerProcess | None = None
        self._waiting: deque[StoredPicture] = deque()
        self._waiting_since_s = 0.0
        self._source_size = Size(0, 0)
        self._picture_due_s = self._allowed_s = 0.0
        self._online_since_s: float | None = None
        self._awaiting_key_frame_at_s = -math.inf
        self._latest_timestamp_s = -math.inf
        self._file_origin_s: float | None = None
        self._outage_reasons: set[str] = set()
        self._ended: Ended | None = None
        # A fault here comes again in the first `read`, which reports it.
        with suppress(Exception):
            self._start_worker()

    def read(self, timeout_s: float | None) -> Frame | Offline | Ended | None:
        """None if nothing came in time. A frame after Offline means that the outage is over.

        Offline comes once for each outage. It comes again only if the camera then turns out to refuse the login or
        to send no key frame, since the first reason would send the user the wrong way.
        """
        until_s = math.inf if timeout_s is None else time.monotonic() + timeout_s
        with self._reading:
            while not (self._closed or self._ended):
                news: Frame | Offline | None
                try:
                    news = self._step(until_s)
                except CaptureError as error:
                    news = self._fail(error)
                except Exception as error:
                    # The error's own text may hold the camera's password.
                    where = "".join(traceback.format_tb(error.__traceback__))
                    log.error("%s while reading %s:\n%s", type(error).__name__, self._address.shown, where)
                    news = self._fail(CaptureError(f"reading failed ({type(error).__name__}); the log has details"))
                if news:
                    return news
                if time.monotonic() >= until_s and not (self._ended or (self._is_live and self._waiting)):
                    return None
            return self._ended or Ended()

    def set_quiet(self, quiet: bool) -> None:
        """Says whether the next frames may wait, as when nothing is happening.

        While quiet, a camera's frames come in bursts, about three a second, which takes less CPU. None is dropped.
        Otherwise each frame comes at once. This is cheap enough to call for each frame.
        """
        if quiet != self._quiet:
            self._quiet = quiet
            if worker := self._worker:
                worker.tell(SetQuiet(quiet))

    @property
    def is_receiving(self) -> bool:
        """Whether a camera is connected, and has sent something that can be shown."""
        return self._online_since_s is not None

    def keep(self, keep: Keep) -> None:
        """Says how much of the source to keep in memory, for `follow` and `picture_at`."""
        self._keep = keep
        if worker := self._worker:
            worker.tell(keep)
            # An RTSP camera sends sound only if it was asked to as the connection was made.
            if keep.sound and worker.job.kind == "rtsp" and not worker.job.sound:
                self.reconnect()

    def follow(self, since_s: float) -> socket.socket | None:
        """A socket that gives the packets from that time on. None during an outage.

        Shut down its writing to end it after the packets that have come so far. It also ends if the connection does.
        """
        return worker.ask(SendPackets(since_s)) if (worker := self._worker) else None

    def picture_at(self, time_s: float, timeout_s: float) -> Picture | None:
        """The frame of that time at its full size, turned and cropped. None unless its packets are still kept."""
        if worker := self._worker:
            with suppress(OSError), worker.ask(SendPicture(time_s)) as link, link.makefile("rb") as reply:
                link.settimeout(timeout_s)
                for packet in read_packets(reply):
                    return self._geometry.apply(unpack_picture(packet.data))
        return None

    def reconnect(self) -> None:
        """Drops a camera's connection and opens it again at once. No Offline comes if that works."""
        if self._is_live and self._worker:
            self._reconnect_wanted = True
            self._waker.wake()

    def close(self) -> None:
        """Safe more than once. Every `read`, waiting or later, gives Ended."""
        self._closed = True
        self._waker.wake()
        with self._reading:
            self._stop_worker()
            if self._stopping_worker:
                self._stopping_worker.stop(wait=True)
            self._waker.close()

    def __enter__(self) -> Capture:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _step(self, until_s: float) -> Frame | Offline | None:
        """Does the next thing that there is to do, and waits no longer than `until_s`."""
        if self._reconnect_wanted:
            self._reconnect_wanted = False
            self._waker.clear()
            self._stop_worker()
        if not self._worker:
            self._wait_to_start(until_s)
            return None
        if not self._waiting:
            return self._receive(self._worker, until_s)
        return self._next_of_camera(self._worker) if self._is_live else self._next_of_file(self._worker, until_s)

    def _wait_to_start(self, until_s: float) -> None:
        # The new worker cannot have the camera until the old one has let go of it.
        if self._stopping_worker and not self._stopping_worker.stop(wait=False):
            self._waker.sleep(min(until_s - time.monotonic(), _STOP_CHECK_S))
        elif (wait_s := self._retries.wait_s()) > 0:
            self._waker.sleep(min(until_s - time.monotonic(), wait_s))
        else:
            self._start_worker()

    def _start_worker(self) -> None:
        settings, kind = self._settings, self._address.kind
        try:
            job = Job(
                kind,
                settings.secret_urls() if kind in ("rtsp", "http") else [self._address.target],
                self._geometry,
                settings.fps,
                settings.resolution,
                settings.timeout_s,
                settings.tls_verify,
                str(settings.ca_file.expanduser()) if settings.ca_file else None,
                settings.camera_options,
                settings.recording_fps,
                self._keep.sound,
                self._decode,
            )
            self._worker = WorkerProcess(job, self._waker)
        except InputError as error:
            raise CaptureError(str(error)) from None
        except OSError as error:
            raise CaptureError(f"a worker process cannot be started: {error.strerror}") from None
        self._worker.tell(SetQuiet(self._quiet))
        self.keep(self._keep)
        self._online_since_s = None
        # A board's camera starts twice: to list its modes, and then in the one that is chosen.
        self._allow(settings.timeout_s + _START_S + 2 * job.camera_start_s if self._is_live else _FILE_STALL_S)

    def _stop_worker(self) -> None:
        if worker := self._worker:
            self._worker, self._stopping_worker = None, worker
            if self._is_live and not self._closed:
                self.drops += sum(1 + stored.drops for stored in self._waiting)
            self._waiting.clear()
            worker.stop(wait=False)

    def _allow(self, wait_s: float) -> None:
        """Sets how long the next picture may take. Frames that wait for a burst get that time on top."""
        self._allowed_s = wait_s
        self._picture_due_s = time.monotonic() + wait_s + 2 * BURST_S

    def _receive(self, worker: WorkerProcess, until_s: float) -> Offline | None:
        match worker.receive(min(until_s, self._picture_due_s) - time.monotonic()):
            case Pictures(pictures, sent_s):
                self._waiting.extend(pictures)
                self._waiting_since_s = sent_s
                self._awaiting_key_frame_at_s = -math.inf
                # At a low rate, much of the wait for a frame is of our own making.
                self._allow(max(self._settings.timeout_s, 3 / self._settings.fps) if self._is_live else _FILE_STALL_S)
            case NewMemory(source_size=size):
                self._source_size = self._geometry.size(size)
            case Receiving():
                self._note_online(time.monotonic())
                self._allow(self._settings.timeout_s + 1)
            case AwaitingKeyFrame():
                self._awaiting_key_frame_at_s = time.monotonic()
            case Finished():
                self._end(None)
            case None if time.monotonic() >= self._picture_due_s:
                return self._picture_is_overdue()
            case None if time.monotonic() < until_s:
                self._waker.clear()
        return None

    def _picture_is_overdue(self) -> Offline | None:
        if time.monotonic() - self._awaiting_key_frame_at_s > self._settings.timeout_s + 1:
            raise CaptureError(f"no picture for {self._allowed_s:g} s; check the camera's power and connection")
        if self._online_since_s is not None or self._allowed_s == _LONGEST_KEY_FRAME_WAIT_S:
            raise CaptureError(_NO_KEY_FRAME)
        # The worker keeps the connection. It reports a fault itself if the packets stop.
        self._allow(_LONGEST_KEY_FRAME_WAIT_S)
        return self._outage(_NO_KEY_FRAME, even_if_reported=True)

    def _next_of_camera(self, worker: WorkerProcess) -> Frame | None:
        stored, now_s = self._waiting.popleft(), time.monotonic()
        self.drops += stored.drops
        if now_s - self._waiting_since_s > _STALE_S:
            self.drops += 1
            worker.pictures.discard(stored)
            return None
        # A new connection may begin with frames from before the last one ended.
        self._latest_timestamp_s = max(stored.timestamp_s, math.nextafter(self._latest_timestamp_s, math.inf))
        frame = self._frame(worker, stored, self._latest_timestamp_s)
        self._note_online(now_s)
        return frame

    def _note_online(self, now_s: float) -> None:
        if self._online_since_s is None:
            self._online_since_s = now_s
            self.reconnects += bool(self._outage_reasons)
            self._outage_reasons.clear()

    def _next_of_file(self, worker: WorkerProcess, until_s: float) -> Frame | None:
        timestamp_s, now_s = self._waiting[0].timestamp_s, time.monotonic()
        if self._file_origin_s is None:
            self._file_origin_s = now_s - timestamp_s
        self._file_origin_s = min(self._file_origin_s, now_s + _LONGEST_PAUSE_S - timestamp_s)
        if (due_s := self._file_origin_s + timestamp_s) > now_s:
            self._waker.sleep(min(until_s, due_s) - now_s)
            return None
        self._allow(_FILE_STALL_S)
        return self._frame(worker, self._waiting.popleft(), timestamp_s)

    def _frame(self, worker: WorkerProcess, stored: StoredPicture, timestamp_s: float) -> Frame:
        picture = self._geometry.apply(worker.pictures.take(stored))
        return Frame(picture, timestamp_s, self._source_size)

    def _fail(self, error: CaptureError) -> Offline | None:
        if not self._is_live:
            self._end(str(error))
            return None
        self._stop_worker()
        online_s = 0.0 if self._online_since_s is None else time.monotonic() - self._online_since_s
        self._online_since_s = None
        self._retries.note_failure(online_s, error.login_refused)
        return self._outage(str(error), even_if_reported=error.login_refused)

    def _outage(self, reason: str, even_if_reported: bool) -> Offline | None:
        if reason in self._outage_reasons or (self._outage_reasons and not even_if_reported):
            return None
        self._outage_reasons.add(reason)
        return Offline(reason)

    def _end(self, fault: str | None) -> None:
        self._ended = Ended(fault)
        self._stop_worker()
        if self._stopping_worker:
            self._stopping_worker.stop(wait=True)
