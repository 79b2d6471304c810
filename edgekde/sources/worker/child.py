"""The worker process: reads one source, and sends its pictures to the parent until either of them goes away."""

import os
import resource
import signal
import socket
import threading
from contextlib import ExitStack, suppress

from edgekde.sources.errors import CaptureError
from edgekde.sources.recent.replies import send_packets, send_picture
from edgekde.sources.recent.ring import Ring
from edgekde.sources.worker import messages
from edgekde.sources.worker.messages import Failed, Finished, Job, Keep, Message, SendPackets, SendPicture, SetQuiet
from edgekde.sources.worker.sender import Plane, RawPicture, Sender
from edgekde.types import InputError

_MAX_REASON_LENGTH = 4000


def main(releases: int) -> None:
    """Standard input is the socket to the parent, and `releases` the pipe from it."""
    # A core dump would hold the password, and one at each retry would wear out an SD card.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A worker writes no file, but shared memory counts as one.
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.getrlimit(resource.RLIMIT_FSIZE)[1],) * 2)
    # systemd may signal the whole service at a stop, which the daemon must not take for a crash. A camera's program
    # inherits this, and so is still there to be stopped in good order.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    link = socket.socket(fileno=0)
    job, _ = messages.receive(link)
    assert isinstance(job, Job)
    # A recording is played frame by frame, so reading far ahead would only take memory.
    sender = Sender(link, releases, most_in_flight=2 if job.kind == "file" else 12)
    ring, at_end = Ring(), ExitStack()
    threading.Thread(target=_listen_to_parent, args=(link, sender, ring, at_end)).start()
    last: Message = Finished()
    try:
        _work(job, sender, ring, at_end)
    except (CaptureError, InputError) as fault:
        last = Failed(str(fault)[:_MAX_REASON_LENGTH], isinstance(fault, CaptureError) and fault.login_refused)
    except Exception as fault:
        # Its text may hold the URL.
        last = Failed(f"the decoder failed ({type(fault).__name__})", False)
    with suppress(OSError):
        sender.send(last)


def _listen_to_parent(link: socket.socket, sender: Sender, ring: Ring, at_end: ExitStack) -> None:
    """Sleeps until the parent speaks. It has a thread of its own so that it can end a worker whose decoder hangs."""
    try:
        with at_end:
            while True:
                message, descriptors = messages.receive(link)
                match message:
                    case SetQuiet(quiet):
                        sender.set_quiet(quiet)
                    case Keep():
                        ring.keep = message
                    case SendPackets(time_s) | SendPicture(time_s):
                        reply = send_packets if isinstance(message, SendPackets) else send_picture
                        threading.Thread(
                            target=reply, args=(ring, socket.socket(fileno=descriptors[0]), time_s)
                        ).start()
    finally:
        os._exit(0)


def _work(job: Job, sender: Sender, ring: Ring, at_end: ExitStack) -> None:
    """Imports are local, so that each kind of source pays for its own libraries alone."""
    if job.kind == "file":
        _send_recording(job, sender, ring)
        return
    from edgekde.sources.live.delivery import deliver, keep_only

    if job.kind in ("rpicam", "jetson"):
        from edgekde.sources.live import board_cameras

        deliver(*board_cameras.open_camera(job, at_end), job.fps, sender, ring)
    else:
        from edgekde.sources.live import streams

        feed, decoder = streams.open_camera(job, ring)
        if job.decode:
            deliver(feed, decoder, job.fps, sender, ring)
        else:
            keep_only(feed, decoder, sender, ring)


def _send_recording(job: Job, sender: Sender, ring: Ring) -> None:
    from pathlib import Path

    from edgekde.sources.geometry import Geometry
    from edgekde.sources.recordings.readers import open_reader

    for frame in open_reader(Path(job.targets[0]), job.recording_fps).frames(Geometry()):
        images = (frame.picture.luma, *(frame.picture.chroma or ()))
        planes = [Plane(image.ravel().data, image.shape[1], image.shape[0], image.shape[1]) for image in images]
        picture = RawPicture(planes, frame.picture.full_range, frame.source_size)
        ring.add_picture(picture, frame.timestamp_s)
        sender.add(picture, frame.timestamp_s)
        sender.flush()
