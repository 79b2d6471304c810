"""Which of a camera's frames are worth the work."""

import threading
from collections import deque
from typing import Generic, TypeVar

from edgekde.sources.worker.wire import CaptureError

T = TypeVar("T")

_LATE_S = 0.5
_MAX_BACKLOG_S = 20.0
_MAX_BACKLOG_BYTES = 64 << 20


class RateLimit:
    """Passes `fps` frames a second. One frame of credit is kept, so jitter costs nothing at the camera's own rate."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._due_s: float | None = None

    def admits(self, time_s: float) -> bool:
        if self._due_s is None:
            self._due_s = time_s
        if time_s < self._due_s:
            return False
        self._due_s = max(self._due_s + self._period_s, time_s)
        return True


class Backlog(Generic[T]):
    """Packets between the thread that receives and the one that decodes.

    Left in the kernel's buffers, they would make a slow decoder run minutes late unseen. Here their age is known,
    and a decoder that has fallen behind skips to the newest key frame.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[tuple[T, float, int]] = deque()
        self._bytes = 0
        self._error: Exception | None = None

    def put(self, packet: T, arrival_s: float, size: int, *, key: bool, alone: bool = False) -> None:
        """`alone` says that no packet depends on another, as in MJPEG."""
        with self._changed:
            age_s = arrival_s - self._waiting[0][1] if self._waiting else 0
            if alone or (key and age_s > _LATE_S):
                self._waiting.clear()
                self._bytes = 0
            elif age_s > _MAX_BACKLOG_S or self._bytes > _MAX_BACKLOG_BYTES:
                raise CaptureError("the stream is too heavy to decode here; use the camera's smaller stream")
            self._waiting.append((packet, arrival_s, size))
            self._bytes += size
            self._changed.notify()

    def fail(self, error: Exception) -> None:
        with self._changed:
            self._error = error
            self._changed.notify()

    def get(self) -> T:
        """Waits for the next packet. Raises what was passed to `fail`."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._error)
            if self._error:
                raise self._error
            packet, _, size = self._waiting.popleft()
            self._bytes -= size
            return packet
