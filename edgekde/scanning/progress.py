"""One progress bar for all jobs, on a terminal only."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from edgekde.scanning.jobs import Done, Job, News
from edgekde.scanning.timeline import Progress


@contextmanager
def progress_bar(jobs: Sequence[Job]) -> Iterator[Callable[[int, News], None]]:
    """Gives a function to call with each job's index and news."""
    if not sys.stderr.isatty():
        yield lambda index, news: None
        return
    from rich import progress
    from rich.console import Console

    file_count = sum(len(job.paths) for job in jobs)
    # Large files take longer, so the bar follows bytes, and its estimate of the time left holds for a mixed folder.
    bytes_per_file = [sum(map(_size, job.paths)) / len(job.paths) for job in jobs]
    files_read = [0.0] * len(jobs)
    whole_files, bytes_read = 0, 0.0

    def show(index: int, news: News) -> None:
        nonlocal whole_files, bytes_read
        if file_count == 1 and isinstance(news, Progress):
            text = f"{news.frames}/{news.frame_count or '?'} frames"
            bar.update(task, completed=news.frames, total=news.frame_count, description=text)
        elif file_count > 1 and isinstance(news, Progress | Done):
            files = news.files if isinstance(news, Progress) else len(jobs[index].paths)
            whole_files += int(files) - int(files_read[index])
            bytes_read += (files - files_read[index]) * bytes_per_file[index]
            files_read[index] = files
            bar.update(task, completed=bytes_read, description=f"{whole_files}/{file_count} files")

    columns = (progress.BarColumn(), "{task.description}", progress.TimeRemainingColumn())
    # Lines for the same terminal must pass above the bar; lines for a pipe must be left alone.
    console = Console(stderr=True, soft_wrap=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(
            "", total=sum(size * len(job.paths) for size, job in zip(bytes_per_file, jobs, strict=True))
        )
        yield show


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0
