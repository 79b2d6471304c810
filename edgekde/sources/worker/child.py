"""The capture process: reads one source, and sends its frames to the daemon until either of them goes away."""

import os
import resource
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from edgekde.sources.worker import wire
from edgekde.sources.worker.wire import CaptureError, Job, Parcel
from edgekde.types import InputError


def main() -> None:
    # A core dump would hold the password, and one at each retry would wear out an SD card.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # systemd signals the whole service at a stop, which the daemon must not take for a crash.
    signal.signal(signal.SIGTERM, lambda *_: None)
    link = socket.socket(fileno=0)
    link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 18)
    job = wire.receive_job(link)
    at_end = ExitStack()
    threading.Thread(target=_end_with_daemon, args=(link, at_end)).start()
    error = None
    try:
        for parcel in _parcels(job, at_end):
            wire.send_parcel(link, parcel)
    except CaptureError as fault:
        error = fault
    except InputError as fault:
        error = CaptureError(str(fault))
    except Exception as fault:
        # Its text may hold the URL.
        error = CaptureError(f"the decoder failed ({type(fault).__name__})")
    with suppress(OSError):
        wire.send_end(link, error)


def _end_with_daemon(link: socket.socket, at_end: ExitStack) -> None:
    with suppress(OSError):
        link.recv(1)
    at_end.close()
    os._exit(0)


def _parcels(job: Job, at_end: ExitStack) -> Iterator[Parcel]:
    """Imports are local, so that each kind of camera pays for its own libraries alone."""
    if job.kind in ("rpicam", "jetson"):
        from edgekde.sources.live import board_cameras

        return map(Parcel.of, board_cameras.frames(job, at_end))
    if job.kind == "file":
        from edgekde.sources.recordings.readers import open_reader

        reader = open_reader(Path(job.targets[0]))
        return map(Parcel.of, reader.frames(job.geometry))
    from edgekde.sources.live import streams

    return streams.parcels(job)
