"""Running jobs side by side, in processes that each load the detector once.

The standard library's pools do not serve here: they give up, or hang, when a decoder crashes on one bad file.
"""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait

from edgekde.scanning.jobs import Done, Job, News, scan
from edgekde.types import InputError

# A worker that is told to stop needs only to remove a clip that it has half written.
_STOP_TIMEOUT_S = 3.0


def run_jobs(jobs: Sequence[Job], processes: int) -> Generator[tuple[int, News]]:
    """The news of every job as it comes, with the job's index. Closing this generator stops them all."""
    if len(jobs) == 1:
        with closing(scan(jobs[0])) as all_news:
            yield from ((0, news) for news in all_news)
        return
    waiting = deque(enumerate(jobs))
    busy: dict[object, _Worker] = {}
    started: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                started.append(worker := _Worker())
                busy[worker.pipe] = worker
                worker.start()
                worker.give(*waiting.popleft())
            for pipe in wait([worker.pipe for worker in busy.values()]):
                worker = busy[pipe]
                index, news = worker.index, worker.receive()
                if isinstance(news, Done):
                    if waiting and not worker.pipe.closed:
                        worker.give(*waiting.popleft())
                    else:
                        busy.pop(pipe).pipe.close()
                yield index, news
    finally:
        for worker in busy.values():
            worker.interrupt()
        for worker in started:
            worker.join()


class _Worker:
    """A process that scans the jobs it is given, and ends when its pipe is closed."""

    def __init__(self) -> None:
        # Forking is not safe once a progress bar's thread runs.
        context = multiprocessing.get_context("spawn")
        self.pipe, self._far_end = context.Pipe()
        self._process = context.Process(target=_work, args=(self._far_end,), daemon=True)

    def start(self) -> None:
        # Ctrl-C reaches every process of the terminal, and only the parent is to act on it. So a worker starts with
        # SIGINT blocked. The resource tracker comes first, because starting it unblocks that signal.
        resource_tracker.ensure_running()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._far_end.close()

    def give(self, index: int, job: Job) -> None:
        self.index, self._job = index, job
        with suppress(ConnectionError):  # If the process has died, `receive` will say so.
            self.pipe.send(job)

    def receive(self) -> News:
        try:
            news: News | InputError = self.pipe.recv()
        except EOFError, OSError:
            self.pipe.close()
            self.join()
            status = self._process.exitcode or 0
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            return Done(
                0, {path: f"{path} could not be scanned: its process died ({cause})" for path in self._job.paths}
            )
        if isinstance(news, InputError):
            raise news
        return news

    def interrupt(self) -> None:
        if self._process.is_alive():
            self._process.terminate()

    def join(self) -> None:
        if self._process.is_alive():
            self._process.join(_STOP_TIMEOUT_S)
            self._process.kill()
            self._process.join()


def _work(pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with suppress(EOFError, ConnectionError):  # The parent has no more jobs, or is gone.
        try:
            while True:
                with closing(scan(pipe.recv())) as all_news:
                    for news in all_news:
                        pipe.send(news)
        except InputError as error:
            pipe.send(InputError(str(error)))
