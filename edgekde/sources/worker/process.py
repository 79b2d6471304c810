"""One capture process, seen from the daemon."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from edgekde.sources.worker import wire
from edgekde.sources.worker.wire import CaptureError, Job, Parcel
from edgekde.types import Frame, Picture

# Time for a camera program to release its camera.
_GRACE_S = 1.0
# The process loads what the daemon loaded, and nothing from the folder that it happens to start in.
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from edgekde.sources.worker.child import main; main()"
# A copy, as OpenCV puts its own folder on the path while it loads, and a decoder that inherited that would crash.
_PATH = tuple(sys.path)


def _environment() -> dict[str, str]:
    """Ours, less our settings, which may be secrets, and less proxies, through which FFmpeg would send a login."""
    kept = {k: v for k, v in os.environ.items() if not k.upper().startswith("EDGEKDE_") and k.lower() != "http_proxy"}
    # Idle BLAS threads and a heap for each thread would cost megabytes for every camera.
    return kept | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}


def _unpack(parcel: Parcel) -> Frame:
    import numpy as np  # not before the daemon has reached its broker

    luma, *chroma = (np.asarray(rows).reshape(height, -1)[:, :width] for rows, width, height in parcel.planes)
    picture = Picture(luma, (chroma[0], chroma[1]) if chroma else None, parcel.full_range)
    return Frame(picture, parcel.timestamp_s, parcel.source_size)


class CaptureProcess:
    """A decoder may hang or crash where no exception can reach, so each source gets a process of its own.

    The process ends when its socket closes, which also happens when the daemon is killed.
    """

    def __init__(self, job: Job) -> None:
        self._link, theirs = socket.socketpair()
        with theirs:
            try:
                wire.send_job(self._link, job)
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _BOOT, *_PATH],
                    stdin=theirs.fileno(),
                    # Libraries print URLs, passwords and all.
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=_environment(),
                    start_new_session=True,
                )
            except OSError:
                self._link.close()
                raise

    def receive(self, timeout_s: float) -> tuple[Frame, int] | None:
        """A frame and the drops before it, or None at the end of a file. A fault, hang or crash raises CaptureError."""
        self._link.settimeout(timeout_s)
        try:
            parcel = wire.receive_parcel(self._link)
            return None if parcel is None else (_unpack(parcel), parcel.drops)
        except TimeoutError:
            raise CaptureError(f"no picture for {timeout_s:g} s; check the camera's power and connection") from None
        except (EOFError, OSError, ValueError):
            self.stop()
            code = self._process.returncode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise CaptureError(f"the decoder crashed ({cause})") from None

    def interrupt(self) -> None:
        """Makes `receive` return, from any thread."""
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)

    def stop(self) -> None:
        if self._link.fileno() < 0:
            return
        self.interrupt()
        self._link.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_S)
        # The whole group, as a camera program outlives a capture process that crashed.
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        # A process stuck in a driver ignores even that; subprocess reaps it whenever it does end.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_S / 2)
