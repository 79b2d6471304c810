"""The capture process: reads one source, and sends its frames to the daemon until either of them goes away."""

import os
import resource
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edgekde.sources import programs, wire
from edgekde.sources.wire import CaptureError, Job
from edgekde.types import Frame, InputError


def main() -> None:
    # A core dump would hold the password, and one at each retry would wear out an SD card.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # systemd signals the whole service at a stop, which the daemon must not take for a crash.
    signal.signal(signal.SIGTERM, lambda *_: None)
    link = socket.socket(fileno=0)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 18)
    job = wire.receive_job(link)
    threading.Thread(target=_end_with_daemon, args=(link,)).start()
    error = None
    try:
        for frame, drops in _frames(job):
            wire.send_frame(link, frame, drops)
    except CaptureError as fault:
        error = fault
    except InputError as fault:
        error = CaptureError(str(fault))
    except Exception as fault:
        # Its text may hold the URL.
        error = CaptureError(f"the decoder failed ({type(fault).__name__})")
    with suppress(OSError):
        wire.send_end(link, error)


def _end_with_daemon(link: socket.socket) -> None:
    with suppress(OSError):
        link.recv(1)
    programs.stop_all()
    os._exit(0)


def _frames(job: Job) -> Iterator[tuple[Frame, int]]:
    """Imports are local, so that a board's own camera does without PyAV."""
    if job.kind in ("rpicam", "jetson"):
        return programs.frames(job)
    if job.kind == "file":
        from edgekde.sources.folders import ImageFolder
        from edgekde.sources.videos import VideoFile

        path = Path(job.targets[0])
        reader = ImageFolder(path) if path.is_dir() else VideoFile(path)
        return ((frame, 0) for frame in reader.frames(job.geometry))
    from edgekde.sources import streams

    return streams.frames(job)
