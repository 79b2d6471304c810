"""The parent's view of the pictures that a worker has put in shared memory."""

import mmap
import os
import weakref
from typing import Any

from edgekde.sources.worker.messages import MAX_BORROWED_SLOTS, RELEASED_NUMBER, NewMemory, StoredPicture
from edgekde.types import Picture


class SharedPictures:
    """A picture is handed on without a copy. Its slot is free again once nothing refers to any of its planes."""

    def __init__(self) -> None:
        self._memory: mmap.mmap | None = None
        self._layout: NewMemory
        self._borrowed: dict[int, weakref.ref[Any]] = {}
        self._released: list[int] = []

    def attach(self, descriptor: int, layout: NewMemory) -> None:
        """Closes the descriptor. Memory that was attached before lasts as long as its pictures do."""
        try:
            self._memory = mmap.mmap(descriptor, layout.slots * layout.slot_bytes, access=mmap.ACCESS_READ)
            self._layout = layout
        finally:
            os.close(descriptor)

    def detach(self) -> None:
        self._memory = None

    def take(self, stored: StoredPicture) -> Picture:
        """The planes are read-only, and stay valid for as long as they are kept."""
        import numpy as np  # not before the daemon has reached its broker

        assert self._memory is not None
        data = np.frombuffer(self._memory, np.uint8, self._layout.slot_bytes, stored.offset)
        self._note_returns()
        if len(self._borrowed) < MAX_BORROWED_SLOTS:
            # Every view of these bytes keeps `data` alive.
            self._borrowed[stored.number] = weakref.ref(data)
        else:
            data = data.copy()
            data.flags.writeable = False
            self.discard(stored)
        luma, *chroma = [
            np.ndarray((height, width), np.uint8, data, offset, (stride, 1))
            for offset, width, height, stride in self._layout.planes
        ]
        return Picture(luma, (chroma[0], chroma[1]) if chroma else None, self._layout.full_range)

    def discard(self, stored: StoredPicture) -> None:
        self._released.append(stored.number)

    def releases(self) -> bytes:
        """What to tell the worker of the slots that have come free since the last call."""
        self._note_returns()
        released, self._released = self._released, []
        return b"".join(map(RELEASED_NUMBER.pack, released))

    def _note_returns(self) -> None:
        for number in [number for number, data in self._borrowed.items() if data() is None]:
            del self._borrowed[number]
            self._released.append(number)
