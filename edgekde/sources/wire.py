"""What the daemon and a capture process say to each other, over a socket that only they hold."""

import json
import socket
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgekde.sources.address import Kind
from edgekde.sources.geometry import Geometry
from edgekde.types import Frame, Image, Picture, Size, check_size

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


def send_frame(link: socket.socket, frame: Frame, drops: int = 0) -> None:
    planes = (frame.picture.luma, *(frame.picture.chroma or ()))
    shapes = [plane.shape for plane in planes]
    _send(link, {"frame": [shapes, frame.picture.full_range, frame.timestamp_s, frame.source_size, drops]})
    for plane in planes:
        link.sendall(np.ascontiguousarray(plane).data)


def send_end(link: socket.socket, error: CaptureError | None) -> None:
    _send(link, {"error": [str(error)[:4000], error.login_refused]} if error else {})


def receive_frame(link: socket.socket) -> tuple[Frame, int] | None:
    """A frame and the drops since the one before, or None at the end of a file. Raises CaptureError or EOFError."""
    message = _receive(link)
    if "error" in message:
        raise CaptureError(message["error"][0], login_refused=message["error"][1])
    if "frame" not in message:
        return None
    shapes, full_range, timestamp_s, source_size, drops = message["frame"]
    luma, *chroma = (_receive_plane(link, check_size(width, height)) for height, width in shapes)
    picture = Picture(luma, (chroma[0], chroma[1]) if chroma else None, full_range)
    return Frame(picture, timestamp_s, Size(*source_size)), drops


def _size(sides: list[int] | None) -> Size | None:
    return Size(*sides) if sides else None


def _send(link: socket.socket, message: dict[str, Any]) -> None:
    text = json.dumps(message).encode()
    link.sendall(_LENGTH.pack(len(text)) + text)


def _receive(link: socket.socket) -> Any:
    (length,) = _LENGTH.unpack(_read(link, _LENGTH.size))
    return json.loads(_read(link, length))


def _receive_plane(link: socket.socket, size: Size) -> Image:
    return np.frombuffer(_read(link, size.width * size.height), np.uint8).reshape(size.height, size.width)


def _read(link: socket.socket, length: int) -> bytearray:
    data = bytearray(length)
    rest = memoryview(data)
    while rest:
        count = link.recv_into(rest)
        if not count:
            raise EOFError
        rest = rest[count:]
    return data
