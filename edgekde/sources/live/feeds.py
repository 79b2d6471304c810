"""A camera's packets with their times, and whether the camera can be left alone for a moment."""

import fcntl
import math
import resource
import sys
import termios
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from edgekde.sources.live.timing import CameraClock, EvenSpacing, RunningMean, spread

# A worker that has lost this much time is too slow for its camera, and skips ahead.
_BEHIND_S = 2.0
# The most that is read ahead in one go.
_MAX_BATCH_BYTES = 64 << 20
_MAX_BATCH_S = 1.0
# A packet that is later than this was held up on its way, and more are about to follow it.
_HELD_UP_S = 0.5
# Timestamps tell when nothing is waiting to be read. This often, that is checked by reading on until we must wait.
_RECHECK_S = 2.0
# Fewer waiting bytes than this are only the line ends and boundary that follow a picture.
_FRAMING_BYTES = 256


class Capacity(NamedTuple):
    """How much the kernel keeps for us while we do not read."""

    size_bytes: float = math.inf
    frames: float = math.inf

    def lasts_s(self, packet_bytes: float, interval_s: float) -> float:
        return interval_s * min(self.frames, self.size_bytes / max(packet_bytes, 1))


# Linux's first receive buffer for TCP. It grows by itself, but past it a camera might have to drop frames.
TCP_CAPACITY = Capacity(size_bytes=128 << 10)


class Arrival(NamedTuple):
    """`stamp_s` is the camera's own timestamp, if it gives one."""

    packet: object
    time_s: float
    is_key_frame: bool
    stamp_s: float | None = None


class Batch(NamedTuple):
    """`pause_s` is how long the camera may now be left unread, or None if more may be waiting already.

    `late` says that the packets were held up, and `behind` that they piled up because we are too slow.
    """

    arrivals: list[Arrival]
    pause_s: float | None
    late: bool = False
    behind: bool = False


class Feed(Protocol):
    def read(self) -> Batch:
        """Waits for at least one packet. Raises CaptureError, and never just ends."""


class Stamped(NamedTuple):
    """A packet with the camera's own timestamp. `reordered` says that the stream has B-frames."""

    packet: object
    stamp_s: float | None
    size_bytes: int
    is_key_frame: bool
    reordered: bool


def count_waits() -> int:
    """How often this thread has blocked. Elapsed time would not tell, since a busy board makes everything slow."""
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


class StampedFeed:
    """For streams with timestamps of their own: RTSP, MPEG-TS, FLV and USB cameras."""

    def __init__(self, packets: Iterator[Stamped], capacity: Capacity) -> None:
        self._packets = packets
        self._capacity = capacity
        self._clock = CameraClock()
        self._spacing = EvenSpacing()
        self._packet_bytes = RunningMean()
        self._waited_at_s = self._woke_s = time.monotonic()
        self._may_have_slept = False
        self._lag_at_wait_s = 0.0

    def read(self) -> Batch:
        if self._may_have_slept:
            self._woke_s, self._may_have_slept = time.monotonic(), False
        stamped, time_s, now_s, waited = self._next()
        arrivals = [self._arrival(stamped, time_s)]
        lag_s, interval_s = now_s - time_s, self._clock.interval.value
        # Packets that the network held up are late too, but less so with each one that is decoded.
        lost_s = now_s - self._waited_at_s if self._clock.is_useless else lag_s - self._lag_at_wait_s
        if lost_s > _BEHIND_S:
            return Batch(arrivals + self._read_all_waiting(), None, late=True, behind=True)
        if lag_s > _HELD_UP_S or not self._clock.is_steady(now_s):
            return Batch(arrivals, None, late=True)
        next_is_still_to_come = lag_s < interval_s and not stamped.reordered and now_s - self._waited_at_s < _RECHECK_S
        if waited or next_is_still_to_come:
            self._may_have_slept = True
            return Batch(arrivals, self._capacity.lasts_s(self._packet_bytes.value, interval_s))
        return Batch(arrivals, None)

    def _next(self) -> tuple[Stamped, float, float, bool]:
        """A packet, its time, the time now, and whether it had to be waited for."""
        waits = count_waits()
        stamped = next(self._packets)
        now_s, waited = time.monotonic(), count_waits() > waits
        busy_s = 0.0 if waited else max(now_s - self._woke_s, 1e-6)
        time_s = self._clock.time_s(stamped.stamp_s, now_s, busy_s, stamped.reordered)
        self._packet_bytes.add(stamped.size_bytes)
        if waited:
            self._waited_at_s = self._woke_s = now_s
            self._lag_at_wait_s = now_s - time_s
        return stamped, time_s, now_s, waited

    def _arrival(self, stamped: Stamped, clock_s: float) -> Arrival:
        time_s = self._spacing.time_s(stamped.stamp_s, clock_s)
        return Arrival(stamped.packet, time_s, stamped.is_key_frame, stamped.stamp_s)

    def _read_all_waiting(self) -> list[Arrival]:
        arrivals, size_bytes, waited = [], 0, False
        while not waited and size_bytes < _MAX_BATCH_BYTES:
            stamped, time_s, _, waited = self._next()
            arrivals.append(self._arrival(stamped, time_s))
            size_bytes += stamped.size_bytes
        return arrivals


class UnstampedFeed[Packet]:
    """For whole pictures that come with no timestamps: MJPEG over HTTP, and the pipe from a board's camera.

    `read_some` reads once from `descriptor`, and returns the pictures which that completes, with the bytes read.
    All the pictures that are waiting are read together, and share out the time since the one before them.
    """

    def __init__(self, read_some: Callable[[], tuple[list[Packet], int]], descriptor: int, capacity: Capacity) -> None:
        self._read_some = read_some
        self._descriptor = descriptor
        self._capacity = capacity
        self._interval = RunningMean()
        self._packet_bytes = RunningMean()
        self._previous_s: float | None = None

    def read(self) -> Batch:
        previous_s = self._previous_s
        behind = previous_s is not None and time.monotonic() - previous_s > _BEHIND_S
        packets: list[Packet] = []
        size_bytes = 0
        while not packets:
            packets, count = self._read_some()
            size_bytes += count
        first_s = now_s = time.monotonic()
        interval_s = self._interval.value
        # After a stall, the pictures that were held up come faster than the camera's rate, but not all at once.
        late = previous_s is not None and now_s - previous_s > max(_HELD_UP_S, 3 * interval_s)
        patience_s = min(interval_s / 2, 0.05) if late else 0
        while size_bytes < _MAX_BATCH_BYTES and now_s - first_s < _MAX_BATCH_S and self._more_comes(patience_s):
            more, count = self._read_some()
            packets += more
            size_bytes += count
            now_s = time.monotonic()
        if previous_s is not None:
            self._interval.add((now_s - previous_s) / len(packets))
        self._packet_bytes.add(size_bytes / len(packets))
        self._previous_s = now_s
        times_s = spread(len(packets), previous_s, now_s)
        arrivals = [Arrival(packet, time_s, True) for packet, time_s in zip(packets, times_s, strict=True)]
        return Batch(arrivals, self._capacity.lasts_s(self._packet_bytes.value, self._interval.value), late, behind)

    def _more_comes(self, patience_s: float) -> bool:
        if patience_s and not self._more_comes(0):
            time.sleep(patience_s)
        waiting = fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4))
        return int.from_bytes(waiting, sys.byteorder) >= _FRAMING_BYTES
