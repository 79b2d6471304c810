"""The worker's side of the channels to its parent."""

import ctypes
import mmap
import os
import select
import socket
import time
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from edgekde.sources.errors import CaptureError
from edgekde.sources.worker import messages
from edgekde.sources.worker.messages import (
    MAX_BORROWED_SLOTS,
    RELEASED_NUMBER,
    Message,
    NewMemory,
    Pictures,
    PlaneLayout,
    StoredPicture,
)
from edgekde.types import Size

# The pictures on their way to the parent take at most this much, which is a burst of 1080p at 10 frames a second.
_IN_FLIGHT_BYTES = 13 << 20


class Plane(NamedTuple):
    """Rows begin `stride` bytes apart."""

    rows: memoryview
    width: int
    height: int
    stride: int


class RawPicture(NamedTuple):
    """A Picture as plain bytes, since NumPy would be a quarter of a worker's memory. `planes` are Y, or Y, Cb and Cr.

    `source_size` is larger than the planes if the decoder worked at a reduced size.
    """

    planes: list[Plane]
    full_range: bool
    source_size: Size


class Sender:
    """`add` copies a picture into shared memory, and `flush` tells the parent of all that were added."""

    def __init__(self, link: socket.socket, releases: int, most_in_flight: int) -> None:
        self.quiet = False
        self._link = link
        self._releases = releases
        self._most_in_flight = most_in_flight
        self._woken = os.eventfd(0, os.EFD_NONBLOCK)
        self._memory: mmap.mmap | None = None
        self._shape: object = None
        self._free_offsets: list[int] = []
        self._offsets_in_use: dict[int, int] = {}
        self._count = 0
        self._unsent: list[StoredPicture] = []
        os.set_blocking(releases, False)

    def set_quiet(self, quiet: bool) -> None:
        """Called on the thread that listens to the parent."""
        self.quiet = quiet
        if not quiet:
            os.eventfd_write(self._woken, 1)

    def sleep_while_quiet(self, duration_s: float) -> None:
        if self.quiet and duration_s > 0 and select.select([self._woken], [], [], duration_s)[0]:
            os.eventfd_read(self._woken)

    def add(self, picture: RawPicture, timestamp_s: float, drops: int = 0) -> None:
        """Waits for a free slot, so a parent that is slow holds the worker back."""
        shape = [(len(plane.rows), *plane[1:]) for plane in picture.planes], picture[1:]
        if shape != self._shape:
            self._allocate(picture)
            self._shape = shape
        assert self._memory is not None
        start = self._take_slot()
        self._memory.seek(start)
        for plane in picture.planes:
            self._memory.write(plane.rows)
        self._count += 1
        self._offsets_in_use[self._count] = start
        self._unsent.append(StoredPicture(self._count, start, timestamp_s, drops))

    def flush(self) -> None:
        if self._unsent:
            messages.send(self._link, Pictures(self._unsent, time.monotonic()))
            self._unsent = []

    def send(self, message: Message) -> None:
        self.flush()
        messages.send(self._link, message)

    def _allocate(self, picture: RawPicture) -> None:
        """Only the slots that get used take memory. The parent keeps the old memory for as long as it needs it."""
        self.flush()
        *offsets, size_bytes = accumulate((len(plane.rows) for plane in picture.planes), initial=0)
        planes = [PlaneLayout(offset, *plane[1:]) for offset, plane in zip(offsets, picture.planes, strict=True)]
        slot_bytes = -(-size_bytes // mmap.PAGESIZE) * mmap.PAGESIZE
        slots = MAX_BORROWED_SLOTS + max(2, min(_IN_FLIGHT_BYTES // size_bytes, self._most_in_flight))
        # Pythons that are built for old systems, such as conda's, have no os.memfd_create.
        descriptor = ctypes.CDLL(None).memfd_create(b"edgekde-pictures", 0)
        try:
            os.ftruncate(descriptor, slots * slot_bytes)
            self._memory = mmap.mmap(descriptor, 0)
        except OSError as error:
            raise CaptureError(f"no shared memory for pictures: {error.strerror}; check `ulimit -f -v`") from None
        layout = NewMemory(slots, slot_bytes, planes, picture.full_range, picture.source_size)
        messages.send(self._link, layout, [descriptor])
        os.close(descriptor)
        self._free_offsets = list(range(0, len(self._memory), slot_bytes))
        self._offsets_in_use.clear()

    def _take_slot(self) -> int:
        """The lowest one that is free, so that the same few are used again and again."""
        if not self._unsent:
            self._collect_releases()
        while not self._free_offsets:
            self.flush()
            select.select([self._releases], [], [])
            self._collect_releases()
        offset = min(self._free_offsets)
        self._free_offsets.remove(offset)
        return offset

    def _collect_releases(self) -> None:
        with suppress(BlockingIOError):
            if not (released := os.read(self._releases, 64 * RELEASED_NUMBER.size)):
                raise BrokenPipeError
            for (number,) in RELEASED_NUMBER.iter_unpack(released):
                if number in self._offsets_in_use:
                    self._free_offsets.append(self._offsets_in_use.pop(number))
