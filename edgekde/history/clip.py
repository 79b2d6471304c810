"""One unbroken stretch of a clip, seen from the daemon."""

import pickle
import socket
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress

from edgekde.history.clip_job import ClipJob, read_chunks
from edgekde.history.database import HistoryError
from edgekde.history.store import ClipFile
from edgekde.sources.worker.launch import launch

# The file lags the frames by up to one fragment, and the frames that its writer holds back.
_UNWRITTEN_S = 1.5


class Clip:
    """Starts a process on the socket `packets`. From `start` on, a thread writes what that makes to the disk.

    `new_file` gives the file for a part that starts at a time. `may_write` is asked before each write, so nothing
    reaches the disk that was taken after it turned false. `resume_s` is where another stretch would have to start,
    and `fault` says why the process failed, if it did.
    """

    def __init__(
        self, job: ClipJob, packets: socket.socket, new_file: Callable[[float], ClipFile], may_write: Callable[[], bool]
    ) -> None:
        self.resume_s = job.since_s
        self.fault: str | None = None
        self.may_write = may_write
        self._job, self._packets, self._new_file = job, packets, new_file
        self._aborted = False
        pipe = subprocess.PIPE
        self._process = launch("edgekde.history.clip_process", packets.fileno(), stdin=pipe, stdout=pipe, stderr=pipe)
        self.thread = threading.Thread(target=self._run, name="clip", daemon=True)

    def finish(self) -> None:
        """The clip ends with the packets that have come by now. It does not wait."""
        with suppress(OSError):
            self._packets.shutdown(socket.SHUT_WR)

    def abort(self) -> None:
        """What has been written stays, and plays."""
        self._aborted = True
        self._process.kill()

    def _run(self) -> None:
        process = self._process
        assert process.stdin
        assert process.stderr
        # Closing our end of the socket tells the worker that nobody reads it any more.
        with self._packets, suppress(BrokenPipeError), process:
            try:
                with suppress(BrokenPipeError), process.stdin:
                    pickle.dump(self._job, process.stdin)
                self._write_files()
            except HistoryError:
                self.abort()  # The store has noted why.
            if process.wait() and not self._aborted:
                self.fault = process.stderr.read().decode(errors="replace") or f"exit status {process.returncode}"

    def _write_files(self) -> None:
        assert self._process.stdout
        file: ClipFile | None = None
        part = None
        try:
            for chunk in read_chunks(self._process.stdout):
                if self._aborted or not self.may_write():
                    self.abort()
                    return
                if not file or chunk.part != part:
                    finished, file, part = file, None, chunk.part
                    if finished:
                        finished.close()
                    file = self._new_file(chunk.start_s)
                file.write(chunk.offset, chunk.data)
                self.resume_s = max(self.resume_s, chunk.latest_s - _UNWRITTEN_S)
        finally:
            if file:
                file.close()
