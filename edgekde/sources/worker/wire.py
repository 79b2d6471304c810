"""What the daemon and a capture process say to each other, over a socket that only they hold."""

import json
import socket
import struct
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edgekde.sources.address import Kind
from edgekde.sources.geometry import Geometry
from edgekde.types import Frame, Size

_LENGTH = struct.Struct("=H")


@dataclass(frozen=True)
class Job:
    """What to capture. It travels over the socket, since `targets` may hold a password."""

    kind: Kind
    targets: list[str] = field(repr=False)
    geometry: Geometry
    fps: float
    resolution: Size | None
    timeout_s: float
    tls_verify: bool
    ca_file: str | None


class Plane(NamedTuple):
    """`rows` may be padded."""

    rows: memoryview
    width: int
    height: int


class Parcel(NamedTuple):
    """A Frame as plain bytes, which needs no NumPy, and how many frames were dropped since the one before."""

    planes: list[Plane]
    full_range: bool
    timestamp_s: float
    source_size: Size
    drops: int

    @classmethod
    def of(cls, frame: Frame, drops: int = 0) -> "Parcel":
        images = (frame.picture.luma, *(frame.picture.chroma or ()))
        planes = [Plane(image.copy().ravel().data, image.shape[1], image.shape[0]) for image in images]
        return cls(planes, frame.picture.full_range, frame.timestamp_s, frame.source_size, drops)


class CaptureError(Exception):
    """Why there are no frames, and what to fix. Never holds a secret."""

    def __init__(self, reason: str, *, login_refused: bool = False) -> None:
        super().__init__(reason)
        self.login_refused = login_refused


def send_job(link: socket.socket, job: Job) -> None:
    _send(link, vars(job))


def receive_job(link: socket.socket) -> Job:
    job = _receive(link)
    return Job(**job | {"geometry": Geometry(*job["geometry"]), "resolution": _size(job["resolution"])})


def send_parcel(link: socket.socket, parcel: Parcel) -> None:
    shapes = [(plane.width, plane.height, len(plane.rows)) for plane in parcel.planes]
    _send(link, {"parcel": [shapes, *parcel[1:]]})
    for plane in parcel.planes:
        link.sendall(plane.rows)


def send_end(link: socket.socket, error: CaptureError | None) -> None:
    _send(link, {"error": [str(error)[:4000], error.login_refused]} if error else {})


def receive_parcel(link: socket.socket) -> Parcel | None:
    """None at the end of a file. Raises CaptureError, or EOFError if the process has gone."""
    message = _receive(link)
    if "error" in message:
        raise CaptureError(message["error"][0], login_refused=message["error"][1])
    if "parcel" not in message:
        return None
    shapes, full_range, timestamp_s, source_size, drops = message["parcel"]
    planes = [Plane(memoryview(_read(link, length)), width, height) for width, height, length in shapes]
    return Parcel(planes, full_range, timestamp_s, Size(*source_size), drops)


def _size(sides: list[int] | None) -> Size | None:
    return Size(*sides) if sides else None


def _send(link: socket.socket, message: dict[str, Any]) -> None:
    text = json.dumps(message).encode()
    link.sendall(_LENGTH.pack(len(text)) + text)


def _receive(link: socket.socket) -> Any:
    (length,) = _LENGTH.unpack(_read(link, _LENGTH.size))
    return json.loads(_read(link, length))


def _read(link: socket.socket, length: int) -> bytearray:
    data = bytearray(length)
    rest = memoryview(data)
    while rest:
        count = link.recv_into(rest)
        if not count:
            raise EOFError
        rest = rest[count:]
    return data
