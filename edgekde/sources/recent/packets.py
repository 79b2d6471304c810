"""The packets that a worker keeps, and how they travel through a socket."""

import json
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import IO, TYPE_CHECKING, NamedTuple

from edgekde.types import Picture

if TYPE_CHECKING:
    from edgekde.sources.worker.sender import RawPicture

# Packets of these codecs are kept as they came. Of any other source, the decoded pictures are kept.
KEPT_CODECS = ("h264", "hevc", "mjpeg")
RAW = "raw"

_HEADER = struct.Struct("=BdI")
_LAYOUT_SIZE = struct.Struct("=H")


class Kind(IntEnum):
    FORMATS = 0
    KEY_FRAME = 1
    OTHER_FRAME = 2
    SOUND = 3


class Packet(NamedTuple):
    """`time_s` is when a frame is shown, on the same scale as the timestamps of the source's frames."""

    kind: Kind
    time_s: float
    data: bytes


class Track(NamedTuple):
    """`extradata` is FFmpeg's term for a codec's header, here in hexadecimal. The last two fields are for sound."""

    codec: str
    extradata: str = ""
    sample_rate: int = 0
    channels: int = 0


class Formats(NamedTuple):
    """What the packets hold. It goes ahead of them, as a packet of its own."""

    video: Track = Track(RAW)
    sound: Track | None = None

    def to_packet(self) -> Packet:
        return Packet(Kind.FORMATS, 0, json.dumps(self).encode())

    @classmethod
    def from_packet(cls, packet: Packet) -> Formats:
        video, sound = json.loads(packet.data)
        return cls(Track(*video), sound and Track(*sound))


def write_packet(file: IO[bytes], packet: Packet) -> None:
    file.write(_HEADER.pack(packet.kind, packet.time_s, len(packet.data)))
    file.write(packet.data)


def read_packets(file: IO[bytes]) -> Iterator[Packet]:
    """Ends when the writer has gone, even if that was in the middle of a packet."""
    while len(header := file.read(_HEADER.size)) == _HEADER.size:
        kind, time_s, size_bytes = _HEADER.unpack(header)
        if len(data := file.read(size_bytes)) < size_bytes:
            return
        yield Packet(Kind(kind), time_s, data)


def pack_picture(picture: RawPicture) -> bytes:
    """The data of a RAW packet."""
    planes = [(len(plane.rows), plane.width, plane.height, plane.stride) for plane in picture.planes]
    layout = json.dumps([picture.full_range, planes]).encode()
    return b"".join([_LAYOUT_SIZE.pack(len(layout)), layout, *(plane.rows for plane in picture.planes)])


def unpack_picture(data: bytes) -> Picture:
    import numpy as np  # which a worker does without

    offset = _LAYOUT_SIZE.size + _LAYOUT_SIZE.unpack_from(data)[0]
    full_range, layouts = json.loads(data[_LAYOUT_SIZE.size : offset])
    planes = []
    for size_bytes, width, height, stride in layouts:
        planes.append(np.ndarray((height, width), np.uint8, data, offset, (stride, 1)))
        offset += size_bytes
    luma, *chroma = planes
    return Picture(luma, (chroma[0], chroma[1]) if chroma else None, full_range)
