"""What one camera costs at a live pace, when each frame meets cold caches and wakes two processes."""

import ctypes
import os
import time
from collections.abc import Iterable
from contextlib import closing, suppress

import psutil

from edgekde.monitor import Camera, CameraSettings

_LIBC = ctypes.CDLL(None)


def live_share(settings: CameraSettings, seconds: float) -> float | None:
    """The share of one core that it takes to play a recording as the daemon would, its decoder's process included.

    None if the recording ends at once.
    """
    first, last = None, None
    with closing(Camera("bench", settings).run()) as reports:
        for report in reports:
            # Asking for the time is not free, so it is done once a second.
            if report.outcome and (last is None or time.monotonic() - last[0] >= 1):
                if (used_s := _cpu_with_decoder_s()) is None:
                    break
                last = time.monotonic(), used_s
                first = first or last
                if last[0] - first[0] >= seconds:
                    break
    return (last[1] - first[1]) / (last[0] - first[0]) if first and last and last != first else None


def cpu_s(processes: Iterable[psutil.Process]) -> float:
    """By their CPU clocks, since psutil's ticks are too coarse for a process that mostly sleeps.

    Raises OSError if one of them has gone.
    """
    total_s, clock = 0.0, ctypes.c_int()
    for process in processes:
        if error := _LIBC.clock_getcpuclockid(process.pid, ctypes.byref(clock)):
            raise OSError(error, os.strerror(error))
        total_s += time.clock_gettime(clock.value)
    return total_s


def _cpu_with_decoder_s() -> float | None:
    """None once the decoder has finished, since its time goes with it."""
    with suppress(psutil.NoSuchProcess, OSError):
        if decoders := psutil.Process().children():
            return time.process_time() + cpu_s(decoders)
    return None
