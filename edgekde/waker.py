"""A sleep that another thread, or a signal handler, can cut short."""

import socket
from contextlib import suppress


class Waker:
    """Unlike `threading.Event`, it takes no lock, so a signal handler cannot deadlock on it.

    It can also be given to `select`, and is readable from `wake` until the next `sleep`.
    """

    def __init__(self) -> None:
        self._woken, self._bell = socket.socketpair()
        self._bell.setblocking(False)

    def fileno(self) -> int:
        return self._woken.fileno()

    def wake(self) -> None:
        """Ends the present sleep, or else the next. It does nothing after `close`."""
        with suppress(OSError):
            self._bell.send(b"\0")

    def sleep(self, duration_s: float) -> None:
        self._woken.settimeout(max(duration_s, 0))
        with suppress(TimeoutError, BlockingIOError):
            self._woken.recv(4096)

    def clear(self) -> None:
        self.sleep(0)

    def close(self) -> None:
        self._woken.close()
        self._bell.close()
