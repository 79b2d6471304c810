"""One worker process, seen from its parent."""

import os
import select
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

from edgekde.sources.errors import CaptureError
from edgekde.sources.worker import messages
from edgekde.sources.worker.launch import launch
from edgekde.sources.worker.messages import Failed, Job, Message, NewMemory
from edgekde.sources.worker.shared_pictures import SharedPictures
from edgekde.waker import Waker

# How long a worker takes to end, once it has let go of its camera.
_EXIT_S = 0.3


class WorkerProcess:
    """The process ends when its socket closes, which also happens when the parent is killed.

    `receive` returns early when `waker` is woken. `tell` and `ask` may be called from any thread.
    """

    def __init__(self, job: Job, waker: Waker) -> None:
        self.job = job
        self.pictures = SharedPictures()
        self._kill_at_s: float | None = None
        self._ended = False
        with ExitStack() as theirs, ExitStack() as ours:
            self._link, their_link = socket.socketpair(type=socket.SOCK_SEQPACKET)
            ours.enter_context(self._link)
            theirs.enter_context(their_link)
            their_releases, self._releases = os.pipe()
            ours.callback(os.close, self._releases)
            theirs.callback(os.close, their_releases)
            messages.send(self._link, job)
            self._process = launch(
                "edgekde.sources.worker.child",
                their_releases,
                stdin=their_link.fileno(),
                # Libraries print URLs, passwords and all.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            self._channels = ours.pop_all()
        # A worker that has hung must not block those who write to it.
        self._link.setblocking(False)
        os.set_blocking(self._releases, False)
        self._poll = select.poll()
        self._poll.register(self._link, select.POLLIN)
        self._poll.register(waker, select.POLLIN)

    @property
    def pid(self) -> int:
        return self._process.pid

    def tell(self, message: Message) -> None:
        with suppress(OSError):
            messages.send(self._link, message)

    def ask(self, request: Message) -> socket.socket:
        """The socket on which the reply comes. It ends at once if the worker has gone."""
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError):
            messages.send(self._link, request, [theirs.fileno()])
        return ours

    def receive(self, timeout_s: float) -> Message | None:
        """None if nothing came in time. A fault or a crash raises CaptureError.

        The pictures of the message before must all have been taken or discarded.
        """
        if releases := self.pictures.releases():
            with suppress(OSError):
                os.write(self._releases, releases)
        if self._link.fileno() not in dict(self._poll.poll(1000 * max(timeout_s, 0))):
            return None
        try:
            message, descriptors = messages.receive(self._link)
        except EOFError, OSError:
            raise CaptureError(f"the decoder crashed ({self._cause_of_death()})") from None
        if isinstance(message, Failed):
            raise CaptureError(message.reason, login_refused=message.login_refused)
        if isinstance(message, NewMemory):
            self.pictures.attach(descriptors[0], message)
        return message

    def _cause_of_death(self) -> str | None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        code = self._process.returncode or 0
        return signal.strsignal(-code) if code < 0 else f"exit status {code}"

    def stop(self, wait: bool) -> bool:
        """Tells the worker to end, and kills it once its time is up. Returns whether it has ended.

        Without `wait`, call this again until it has.
        """
        if self._kill_at_s is None:
            self._kill_at_s = time.monotonic() + self.job.camera_stop_s + _EXIT_S
            # A forked copy of this process may hold the socket too, so closing alone would not do.
            self._link.shutdown(socket.SHUT_RDWR)
            self._channels.close()
            self.pictures.detach()
        if self._ended:
            return True
        try:
            self._process.wait(self._kill_at_s - time.monotonic() if wait else 0)
        except subprocess.TimeoutExpired:
            if not wait and time.monotonic() < self._kill_at_s:
                return False
        # The whole group, as a camera's program outlives a worker that crashed.
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        # A process stuck in a driver ignores even that; subprocess reaps it whenever it does end.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_S)
        self._ended = True
        return True
