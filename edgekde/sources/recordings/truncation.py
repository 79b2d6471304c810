"""Whether a file is shorter than its container says. FFmpeg reads most such files with no error.

The stated duration cannot tell: a whole file may state more than its frames add up to, when its last frame lasts long.
So the length in bytes is read from the header. MP4 is not here, since FFmpeg's index of it shows a cut.
"""

import struct
from pathlib import Path
from typing import BinaryIO

_MATROSKA = b"\x1a\x45\xdf\xa3"
_TS_SYNC = b"\x47"


def is_cut_short(path: Path) -> bool:
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            head = file.read(1024)
            if head.startswith(b"RIFF"):
                return _chunks_overrun(file, size)
    except OSError:
        return True
    if head.startswith(_MATROSKA):
        return _segment_overruns(head, size)
    if head.startswith(b"FLV"):
        stated = head.partition(b"filesize\0")[2][:8]
        return len(stated) == 8 and struct.unpack(">d", stated)[0] > size
    return len(head) > 376 and head[:377:188] == 3 * _TS_SYNC and size % 188 != 0


def _chunks_overrun(file: BinaryIO, size: int) -> bool:
    """An AVI is one RIFF chunk for each gigabyte. A writer that could not seek leaves the length all ones."""
    position = 0
    while position + 8 <= size:
        file.seek(position)
        kind, length = struct.unpack("<4sI", file.read(8).ljust(8))
        if kind != b"RIFF" or length == 0xFFFFFFFF:
            return False
        position += 8 + length
    return position > size


def _segment_overruns(head: bytes, size: int) -> bool:
    """Matroska is a header and a segment: each a 4-byte name, then a length whose leading zeros give its width."""
    position = 0
    for _ in ("header", "segment"):
        if position + 12 > len(head):
            return size <= len(head)
        width = 9 - head[position + 4].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[position + 4 : position + 4 + width], "big") & unknown
        if length == unknown:
            return False
        position += 4 + width + length
    return position > size
