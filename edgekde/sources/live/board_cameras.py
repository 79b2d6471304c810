"""The cameras of the Pi and the Jetson, which only their makers' programs can drive. Those pipe us raw I420."""

import fcntl
import math
import os
import select
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import numpy as np

from edgekde.sources.live.pacing import RateLimit
from edgekde.sources.worker.wire import CaptureError, Job
from edgekde.types import Frame, Image, Picture, Size

DEFAULT_SIZE = Size(640, 360)
# Neither program says how it pads its rows. These widths need no padding on any board.
_WIDTH_STEP = {"rpicam": 128, "jetson": 32}
# The sensor needs this long to start, beyond `timeout_s`.
_START_S = 4.0
_PACKAGES = {"rpicam": "rpicam-apps, on Raspberry Pi OS", "jetson": "gstreamer1.0-tools"}
_ADVICE = {
    "rpicam": "check the cable, and that `rpicam-hello --list-cameras` shows the camera and nothing else uses it",
    "jetson": "check the cable, and that nvargus-daemon runs",
}


def unpadded_size(kind: str, wanted: Size) -> Size:
    """The nearest size, no narrower and of the same shape, whose rows are not padded."""
    width = math.ceil(wanted.width / _WIDTH_STEP[kind]) * _WIDTH_STEP[kind]
    return Size(width, 2 * max(1, round(wanted.height * width / wanted.width / 2)))


def _command(job: Job, size: Size, pipe: int) -> list[str]:
    number, (width, height) = int(job.targets[0]), size
    if job.kind == "rpicam":
        # Verbosity 0 still prints errors, and not a line for each frame.
        return (
            f"rpicam-vid --camera {number} -t 0 -n -v 0 --codec yuv420 --width {width} --height {height}"
            f" --framerate {job.fps:g} --flush -o -"
        ).split()
    # Every supported sensor can give 1280x720 at 30 frames a second. The converter scales in hardware.
    sensor = size if job.resolution and width > 1280 else Size(1280, 720)
    return (
        f"gst-launch-1.0 -q nvarguscamerasrc sensor-id={number}"
        f" ! video/x-raw(memory:NVMM),width={sensor.width},height={sensor.height},framerate=30/1,format=NV12"
        f" ! nvvidconv ! video/x-raw,format=I420,width={width},height={height} ! fdsink fd={pipe} sync=false"
    ).split()


def frames(job: Job, at_end: ExitStack) -> Iterator[Frame]:
    size = unpadded_size(job.kind, job.resolution or DEFAULT_SIZE)
    ours, theirs = os.pipe()
    with suppress(OSError):
        fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, 1 << 19)
    command = _command(job, size, theirs)
    try:
        program = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            # nvarguscamerasrc chatters on stdout, so GStreamer's frames have a descriptor of their own.
            stdout=theirs if job.kind == "rpicam" else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[theirs],
        )
    except OSError as error:
        raise CaptureError(f"{command[0]} cannot be run: {error.strerror}; install {_PACKAGES[job.kind]}") from None
    at_end.callback(_stop, program)
    os.close(theirs)
    complaints: deque[str] = deque(maxlen=1)
    listener = threading.Thread(target=_keep_complaints, args=(program, complaints), daemon=True)
    listener.start()

    rate = RateLimit(job.fps)
    data = np.empty(size.width * size.height * 3 // 2, np.uint8)
    picture = job.geometry.apply(_i420(data, size, full_range=job.kind == "rpicam"))
    while _fill(data, ours, job.timeout_s + _START_S):
        now_s = time.monotonic()
        if rate.admits(now_s):
            yield Frame(picture, now_s, picture.size)
    listener.join(0.5)
    said = f" ({complaints[0]})" if complaints else ""
    raise CaptureError(f"{command[0]} gives no picture{said}; {_ADVICE[job.kind]}")


def _i420(data: Image, size: Size, full_range: bool) -> Picture:
    luma, chroma = np.split(data, [size.width * size.height])
    cb, cr = chroma.reshape(2, size.height // 2, size.width // 2)
    return Picture(luma.reshape(size.height, size.width), (cb, cr), full_range)


def _fill(data: Image, pipe: int, timeout_s: float) -> bool:
    rest = data.data
    while rest:
        if not select.select([pipe], [], [], timeout_s)[0] or not (count := os.readv(pipe, [rest])):
            return False
        rest = rest[count:]
    return True


def _keep_complaints(program: "subprocess.Popen[bytes]", complaints: deque[str]) -> None:
    """Also drains the pipe, which would block the program once full."""
    assert program.stderr
    for line in program.stderr:
        text = line.decode(errors="replace").strip()
        if "error" in text.lower():
            complaints.append("".join(filter(str.isprintable, text))[:200])


def _stop(program: "subprocess.Popen[bytes]") -> None:
    """Asks first: a Jetson's camera daemon can hang when its client is killed."""
    program.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        program.wait(0.7)
    program.kill()
    program.wait()
