"""What one camera costs at a live pace, when each frame meets cold caches and wakes two processes."""

import time
from contextlib import closing

import psutil

from edgekde.monitor import Camera, CameraSettings


def live_share(settings: CameraSettings, seconds: float) -> float | None:
    """The share of one core that it takes to play a recording as the daemon would, its decoder's process included.

    None if the recording ends at once.
    """
    first, last = None, None
    with closing(Camera("bench", settings).run()) as reports:
        for report in reports:
            # Asking for the time is not free, so it is done once a second.
            if report.outcome and (last is None or time.monotonic() - last[0] >= 1):
                if (cpu_s := _cpu_s()) is None:
                    break
                last = time.monotonic(), cpu_s
                first = first or last
                if last[0] - first[0] >= seconds:
                    break
    return (last[1] - first[1]) / (last[0] - first[0]) if first and last and last != first else None


def _cpu_s() -> float | None:
    """None once the decoder has finished, since its time goes with it."""
    try:
        decoders = [sum(child.cpu_times()[:2]) for child in psutil.Process().children()]
    except psutil.NoSuchProcess:
        return None
    return time.process_time() + sum(decoders) if decoders else None
