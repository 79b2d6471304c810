"""What the daemon and a clip's process say to each other."""

import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from edgekde.sources.geometry import Geometry

_HEADER = struct.Struct("=IQddI")


class ClipJob(NamedTuple):
    """To the process, pickled. `hidden` are privacy areas, each with the time of the last frame that it applies to.

    A part ends at the first key frame after it has reached `part_s` or `part_bytes`.
    """

    since_s: float
    fps: float
    geometry: Geometry
    hidden: list[tuple[Any, float]]
    sound: bool
    part_s: float
    part_bytes: int


class Chunk(NamedTuple):
    """From the process: bytes to write at `offset` in a part, which shows the frames from `start_s` to `latest_s`."""

    part: int
    offset: int
    start_s: float
    latest_s: float
    data: bytes


def write_chunk(file: IO[bytes], chunk: Chunk) -> None:
    file.write(_HEADER.pack(*chunk[:-1], len(chunk.data)))
    file.write(chunk.data)
    file.flush()


def read_chunks(file: IO[bytes]) -> Iterator[Chunk]:
    while len(header := file.read(_HEADER.size)) == _HEADER.size:
        part, offset, start_s, latest_s, size_bytes = _HEADER.unpack(header)
        yield Chunk(part, offset, start_s, latest_s, file.read(size_bytes))
