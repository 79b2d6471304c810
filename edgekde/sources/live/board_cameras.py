"""The cameras of the Pi and the Jetson, which only their makers' programs can drive. Those pipe us raw I420."""

import fcntl
import math
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from edgekde.sources.errors import CaptureError
from edgekde.sources.live.feeds import Capacity, Feed, UnstampedFeed
from edgekde.sources.live.sensor_modes import SensorMode, jetson_modes, pi_modes, widest_mode
from edgekde.sources.worker.messages import Job
from edgekde.sources.worker.sender import Plane, RawPicture
from edgekde.types import Size

_DEFAULT_WIDTH = 640
# Neither program says how it pads its rows. These widths need no padding on any board.
_WIDTH_STEP = {"rpicam": 128, "jetson": 32}
# The most that Linux gives a user who is not root: three frames of 640x360.
_PIPE_BYTES = 1 << 20
# The Jetson's sensors run no slower than this.
_JETSON_LEAST_FPS = 2
_KEPT_OUTPUT_BYTES = 1 << 16
_PACKAGES = {"rpicam": "rpicam-apps, on Raspberry Pi OS", "jetson": "gstreamer1.0-tools"}
_ADVICE = {
    "rpicam": "check the cable, and that `rpicam-hello --list-cameras` shows the camera and nothing else uses it",
    "jetson": "check the cable, and that nvargus-daemon runs",
}


def open_camera(job: Job, at_end: ExitStack) -> tuple[Feed, RawDecoder]:
    mode = _choose_mode(job, at_end)
    shape = mode.size if mode else Size(4, 3)
    wanted = job.resolution or Size(_DEFAULT_WIDTH, round(_DEFAULT_WIDTH * shape.height / shape.width))
    size = unpadded_size(job.kind, wanted)
    frame_bytes = size.width * size.height * 3 // 2

    pipe, their_pipe = os.pipe()
    with suppress(OSError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    if job.kind == "rpicam":
        program = _Program(job, _pi_command(job, mode, size), at_end, pipe, stdout=their_pipe)
    else:
        # nvarguscamerasrc chatters on stdout, so GStreamer's frames have a descriptor of their own.
        program = _Program(job, _jetson_command(job, mode, size, their_pipe), at_end, pipe, pass_fds=[their_pipe])
    os.close(their_pipe)
    timeout_s = job.timeout_s + job.camera_start_s

    def read_frame() -> tuple[list[bytearray], int]:
        frame = bytearray(frame_bytes)
        rest = memoryview(frame)
        while rest:
            if not program.wait_for(pipe, timeout_s) or not (count := os.readv(pipe, [rest])):
                raise program.failure()
            rest = rest[count:]
        return [frame], frame_bytes

    # Each program has a few buffers of its own, so it loses nothing by waiting to write one more frame.
    capacity = Capacity(size_bytes=fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) + frame_bytes)
    return UnstampedFeed(read_frame, pipe, capacity), RawDecoder(size, full_range=job.kind == "rpicam")


def unpadded_size(kind: str, wanted: Size) -> Size:
    """The nearest size, no narrower and of the same shape, whose rows are not padded."""
    width = math.ceil(wanted.width / _WIDTH_STEP[kind]) * _WIDTH_STEP[kind]
    return Size(width, 2 * max(1, round(wanted.height * width / wanted.width / 2)))


def _choose_mode(job: Job, at_end: ExitStack) -> SensorMode | None:
    """The mode that the user named, or else the one with the widest view. None if the program lists no such mode."""
    number = int(job.targets[0])
    if job.kind == "rpicam":
        command, key = ["rpicam-vid", "--list-cameras"], "mode"
    else:
        command = f"gst-launch-1.0 -q nvarguscamerasrc sensor-id={number} num-buffers=1 ! fakesink".split()
        key = "sensor-mode"
    program = _Program(job, command, at_end)
    if not program.wait_for(None, job.timeout_s + job.camera_start_s):
        raise program.failure()
    program.stop()
    modes = pi_modes(program.output, number) if job.kind == "rpicam" else jetson_modes(program.output)
    if named := job.camera_options.get(key):
        # A Pi's mode may be named without its bits, or with its packing too.
        return next((mode for mode in modes if mode.name.split(":")[:2] == str(named).split(":")[:2]), None)
    return widest_mode(modes, job.resolution.width if job.resolution else _DEFAULT_WIDTH, job.fps)


def _pi_command(job: Job, mode: SensorMode | None, size: Size) -> list[str]:
    options: dict[str, str | bool] = {"mode": mode.name} if mode else {}
    if "autofocus-mode" not in job.camera_options:
        # A lens that refocuses by itself changes the whole picture. "default" is sharp from about a metre to infinity.
        options["lens-position"] = "default"
    # Verbosity 0 still prints errors, and not a line for each frame.
    command = (
        f"rpicam-vid --camera {job.targets[0]} -t 0 -n -v 0 --codec yuv420 --width {size.width} --height {size.height}"
        f" --framerate {job.fps:g} --flush -o -"
    ).split()
    for key, value in (options | job.camera_options).items():
        if value is not False:
            command.append(f"--{key}" if value is True else f"--{key}={value}")
    return command


def _jetson_command(job: Job, mode: SensorMode | None, size: Size, pipe: int) -> list[str]:
    options = ({"sensor-mode": mode.name} if mode else {}) | job.camera_options
    properties = [f"{key}={str(value).lower() if isinstance(value, bool) else value}" for key, value in options.items()]
    # Asking for no more frames than we take lets each be exposed for longer at night.
    fps = max(math.ceil(job.fps), _JETSON_LEAST_FPS)
    if mode:
        fps = min(fps, max(round(mode.fps), 1))
    sensor = mode.size if mode else size
    # -e ends the stream in good order at SIGINT. The converter scales in hardware.
    return [
        *f"gst-launch-1.0 -q -e nvarguscamerasrc sensor-id={job.targets[0]}".split(),
        *properties,
        *(
            f"! video/x-raw(memory:NVMM),width={sensor.width},height={sensor.height},framerate={fps}/1,format=NV12"
            f" ! nvvidconv ! video/x-raw,format=I420,width={size.width},height={size.height}"
            f" ! fdsink fd={pipe} sync=false"
        ).split(),
    ]


class RawDecoder:
    """I420 needs no decoding: it is the three planes in a row."""

    intra_only = True

    def __init__(self, size: Size, full_range: bool) -> None:
        self._size = size
        self._full_range = full_range

    def decode(self, packet: bytearray, time_s: float) -> Iterable[tuple[bytearray, float]]:
        return [(packet, time_s)]

    def picture(self, frame: bytearray) -> RawPicture:
        planes, rest = [], memoryview(frame)
        for step in (1, 2, 2):
            width, height = self._size.width // step, self._size.height // step
            planes.append(Plane(rest[: width * height], width, height, width))
            rest = rest[width * height :]
        return RawPicture(planes, self._full_range, self._size)

    def speed_up(self) -> None:
        """There is no work to save."""


class _Program:
    """A running camera program. `output` is the end of what it has printed."""

    def __init__(
        self,
        job: Job,
        command: list[str],
        at_end: ExitStack,
        frames_pipe: int | None = None,
        stdout: int | None = None,
        pass_fds: Iterable[int] = (),
    ) -> None:
        self._job = job
        self._name = command[0]
        self._frames_pipe = frames_pipe
        self.output = ""
        self._output_pipe, theirs = os.pipe()
        self._prints = True
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=theirs if stdout is None else stdout,
                stderr=theirs,
                pass_fds=tuple(pass_fds),
            )
        except OSError as error:
            raise CaptureError(f"{self._name} cannot be run: {error.strerror}; install {_PACKAGES[job.kind]}") from None
        finally:
            os.close(theirs)
        at_end.callback(self.stop)

    def wait_for(self, pipe: int | None, timeout_s: float) -> bool:
        """Waits until `pipe` can be read, or with None until the program has ended. Returns false if time ran out.

        Meanwhile it reads what the program prints, which would block the program once its pipe is full.
        """
        until_s = time.monotonic() + timeout_s
        while watched := [*([] if pipe is None else [pipe]), *([self._output_pipe] if self._prints else [])]:
            ready = select.select(watched, [], [], max(until_s - time.monotonic(), 0))[0]
            if self._output_pipe in ready:
                printed = os.read(self._output_pipe, _KEPT_OUTPUT_BYTES)
                self.output = (self.output + printed.decode(errors="replace"))[-_KEPT_OUTPUT_BYTES:]
                self._prints = bool(printed)
            if pipe in ready:
                return True
            if time.monotonic() >= until_s:
                return False
        return True

    def failure(self) -> CaptureError:
        self.wait_for(None, 0.5)
        complaints = [line.strip() for line in self.output.splitlines() if "error" in line.lower()]
        said = f" ({''.join(filter(str.isprintable, complaints[-1]))[:200]})" if complaints else ""
        options = ", and `camera_options`" if self._job.camera_options else ""
        return CaptureError(f"{self._name} gives no picture{said}; {_ADVICE[self._job.kind]}{options}")

    def stop(self) -> None:
        """Asks first: a Jetson's camera daemon can hang when its client is killed."""
        until_s = time.monotonic() + self._job.camera_stop_s
        if self._frames_pipe is not None:
            self._process.send_signal(signal.SIGINT)
            # The program cannot finish until it has written its last frames.
            while (left_s := until_s - time.monotonic()) > 0 and select.select([self._frames_pipe], [], [], left_s)[0]:
                if not os.read(self._frames_pipe, _PIPE_BYTES):
                    break
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(until_s - time.monotonic())
        self._process.kill()
        self._process.wait()
