"""What a worker and its parent say to each other. Each message is a packet of JSON on a socket that only they hold."""

import json
import socket
import struct
from collections.abc import Sequence
from typing import NamedTuple, get_args

from edgekde.sources.geometry import Geometry
from edgekde.types import Size

# While the picture is quiet, a worker sends its frames this often. The default `min_duration_s` is longer, so the
# frames that confirm a visitor already come one by one, and ON is not delayed.
BURST_S = 0.3
# The parent lets its caller hold this many pictures in shared memory. It copies any more, so slots never run out.
MAX_BORROWED_SLOTS = 3
# What the parent writes to the pipe for each picture that it has finished with: the picture's `number`.
RELEASED_NUMBER = struct.Struct("=Q")

_MAX_MESSAGE_BYTES = 1 << 16
# How long a board's camera may take to start, and to be let go of. A Jetson's camera daemon is slow at both, and
# can hang if its client is killed meanwhile.
_CAMERA_START_S = {"rpicam": 4.0, "jetson": 20.0}
_CAMERA_STOP_S = {"jetson": 5.0}


class Job(NamedTuple):
    """To the worker, first of all: what to read. `targets` may hold a password, so this is never a command line.

    `recording_fps` is the rate of a recording with no timestamps. `sound` asks an RTSP camera for its sound too.
    Without `decode`, the worker sends no pictures, and only keeps packets.
    """

    kind: str
    targets: list[str]
    geometry: Geometry
    fps: float
    resolution: Size | None
    timeout_s: float
    tls_verify: bool
    ca_file: str | None
    camera_options: dict[str, str | bool]
    recording_fps: float | None = None
    sound: bool = False
    decode: bool = True

    def __repr__(self) -> str:
        return f"Job({self.kind})"

    @property
    def camera_start_s(self) -> float:
        return _CAMERA_START_S.get(self.kind, 0.0)

    @property
    def camera_stop_s(self) -> float:
        return _CAMERA_STOP_S.get(self.kind, 0.7)


class SetQuiet(NamedTuple):
    """To the worker: whether frames may wait, and come in bursts."""

    quiet: bool


class Keep(NamedTuple):
    """To the worker: how many seconds of packets to keep. Unless they are `for_clips`, they serve only pictures."""

    duration_s: float = 0.0
    for_clips: bool = False
    sound: bool = False


class SendPackets(NamedTuple):
    """To the worker, with a socket: write there the kept packets from this time on, and then each that comes."""

    since_s: float


class SendPicture(NamedTuple):
    """To the worker, with a socket: write there the frame of this time, at its full size."""

    time_s: float


class PlaneLayout(NamedTuple):
    """Where a plane lies in its picture's slot. Rows begin `stride` bytes apart."""

    offset: int
    width: int
    height: int
    stride: int


class NewMemory(NamedTuple):
    """To the parent: later pictures are in the shared memory whose descriptor comes with this message.

    They all have these `planes`, and are not yet turned or cropped. The camera's own picture is of `source_size`.
    """

    slots: int
    slot_bytes: int
    planes: list[PlaneLayout]
    full_range: bool
    source_size: Size


class StoredPicture(NamedTuple):
    """A picture in shared memory. `drops` counts the frames that were due since the picture before, but were lost."""

    number: int
    offset: int
    timestamp_s: float
    drops: int


class Pictures(NamedTuple):
    """To the parent: one frame, or a burst of them. `sent_s` is by `time.monotonic()`."""

    pictures: list[StoredPicture]
    sent_s: float


class AwaitingKeyFrame(NamedTuple):
    """To the parent, about once a second: packets arrive, but they cannot be decoded until a key frame comes."""


class Receiving(NamedTuple):
    """To the parent, about once a second, from a worker that does not decode: packets are arriving."""


class Failed(NamedTuple):
    """To the parent: a CaptureError. Nothing follows."""

    reason: str
    login_refused: bool


class Finished(NamedTuple):
    """To the parent: the recording has been read to its end. Nothing follows."""


_ToWorker = Job | SetQuiet | Keep | SendPackets | SendPicture
Message = _ToWorker | NewMemory | Pictures | AwaitingKeyFrame | Receiving | Failed | Finished
_TYPES = {kind.__name__: kind for kind in get_args(Message)}


def send(link: socket.socket, message: Message, descriptors: Sequence[int] = ()) -> None:
    packet = json.dumps([type(message).__name__, message]).encode()
    if descriptors:
        socket.send_fds(link, [packet], descriptors)
    else:
        link.send(packet, socket.MSG_NOSIGNAL)


def receive(link: socket.socket) -> tuple[Message, list[int]]:
    """The next message, and any descriptor that came with it. Raises EOFError if the other side has gone."""
    packet, descriptors, _, _ = socket.recv_fds(link, _MAX_MESSAGE_BYTES, 1)
    if not packet:
        raise EOFError
    name, fields = json.loads(packet)
    message: Message = _TYPES[name](*fields)
    # JSON has turned the inner tuples into lists.
    if isinstance(message, Pictures):
        message = Pictures([StoredPicture(*each) for each in message.pictures], message.sent_s)
    elif isinstance(message, NewMemory):
        planes = [PlaneLayout(*plane) for plane in message.planes]
        message = message._replace(planes=planes, source_size=Size(*message.source_size))
    elif isinstance(message, Job):
        resolution = Size(*message.resolution) if message.resolution else None
        message = message._replace(geometry=Geometry(*message.geometry), resolution=resolution)
    return message, descriptors
