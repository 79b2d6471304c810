"""The process that makes one clip: packets in from a camera's worker, and MP4 out to the daemon.

It lasts only as long as its event, so a quiet camera pays no memory for it, and a decoder that crashes takes nothing
else along. It never touches the disk.
"""

import os
import pickle
import signal
import socket
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from edgekde.sources.recent.packets import Packet, read_packets

# How far this process may fall behind the camera before the worker is left to drop packets.
_MAX_WAITING_BYTES = 64 << 20
# Detection comes first on a busy board.
_NICENESS = 5


def main(packets_descriptor: int) -> None:
    """Standard input has the job. The exit status is 1, with the cause on standard error, if it failed."""
    # At a stop, the worker goes away, and the clip is then finished in good order.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    packets = _ReadAhead(socket.socket(fileno=packets_descriptor))
    with suppress(OSError):
        os.nice(_NICENESS)
    try:
        job = pickle.load(sys.stdin.buffer)
        # PyAV takes a while to load, so it does that after the packets have begun to be read.
        from edgekde.history.clip_parts import write_clip

        write_clip(job, iter(packets), sys.stdout.buffer)
    except Exception as error:
        with suppress(OSError):
            os.write(2, f"{type(error).__name__}: {error!s:.500}".encode())
        os._exit(1)
    os._exit(0)


class _ReadAhead:
    """Takes packets as soon as they come. If the camera is torn down, its last seconds are then here already."""

    def __init__(self, link: socket.socket) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[Packet | None] = deque()
        self._size_bytes = 0
        threading.Thread(target=self._read, args=[link], daemon=True).start()

    def __iter__(self) -> Iterator[Packet]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                if not (packet := self._waiting.popleft()):
                    return
                self._size_bytes -= len(packet.data)
                self._changed.notify()
            yield packet

    def _read(self, link: socket.socket) -> None:
        with suppress(OSError):
            for packet in read_packets(link.makefile("rb")):
                self._put(packet)
        self._put(None)

    def _put(self, packet: Packet | None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._size_bytes < _MAX_WAITING_BYTES)
            self._waiting.append(packet)
            self._size_bytes += len(packet.data) if packet else 0
            self._changed.notify()
