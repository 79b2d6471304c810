"""Putting the jobs' news in order, and summing it up."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from edgekde.scanning.formats import Format, as_text, clock_time, counted, crossing_counts
from edgekde.scanning.jobs import Done, Finding, Job, News


def warn(text: str) -> None:
    print(f"edgekde: {as_text(text)}", file=sys.stderr)


class Results:
    """Prints the jobs' events in the order of `jobs`, whichever ends first, so that each run gives the same output."""

    def __init__(self, jobs: Sequence[Job], output: Format) -> None:
        self._jobs, self._output = jobs, output
        self._findings: dict[int, list[Finding]] = defaultdict(list)
        self._done: dict[int, Done] = {}
        # The job whose turn it is to be printed, and how many of its events have been.
        self._turn = self._printed = 0
        self._has_noted_fps = False

    @property
    def has_faults(self) -> bool:
        return any(done.faults or done.clip_faults for done in self._done.values())

    def take(self, index: int, news: News) -> None:
        if isinstance(news, Finding):
            self._findings[index].append(news)
        elif isinstance(news, Done):
            self._done[index] = news
        self._print_new_events()
        while self._turn in self._done:
            self._end_turn()

    def give_up(self) -> None:
        """Prints all that is known, without waiting for the jobs that were interrupted."""
        while self._turn < len(self._jobs):
            self._end_turn()

    def _print_new_events(self) -> None:
        for finding in self._findings[self._turn][self._printed :]:
            self._printed += 1
            self._output.event(finding)

    def _end_turn(self) -> None:
        job, findings, done = self._jobs[self._turn], self._findings[self._turn], self._done.get(self._turn)
        self._turn, self._printed = self._turn + 1, 0
        if done or findings:
            self._output.done(job, findings, done)
        if done:
            for fault in (*done.faults.values(), *done.clip_faults):
                warn(fault)
            if done.fps_was_ignored and not self._has_noted_fps:
                self._has_noted_fps = True
                warn("--fps is for image folders and bare streams; a video's own times are used")
        self._print_new_events()

    def summary(self) -> Iterator[str]:
        """Which files hold motion, and which could not be read. Only a file that was read whole counts as empty."""
        findings = [finding for index in sorted(self._findings) for finding in self._findings[index]]
        with_motion = list(dict.fromkeys(file for finding in findings for file in finding.files))
        unreadable = [path for index in sorted(self._done) for path in self._done[index].faults]
        finished = {path for index in self._done for path in self._jobs[index].paths}
        total = sum(len(job.paths) for job in self._jobs)
        length = clock_time(sum(done.length_s for done in self._done.values()))
        yield f"{counted(total, 'file')}: {counted(len(findings), 'event')} in {length}."
        if len(self._jobs) > 1:
            yield from (f"Crossings of {text}" for text in crossing_counts(findings))
        yield from _listed("With motion", with_motion)
        yield f"Without motion: {len(finished - {*with_motion, *unreadable})}"
        if unreadable:
            yield from _listed("Could not be read in full", unreadable)
        if len(finished) < total:
            yield f"Not finished: {total - len(finished)}"


def _listed(heading: str, paths: Sequence[Path]) -> Iterator[str]:
    yield f"{heading}: {len(paths)}"
    yield from (f"  {as_text(path)}" for path in paths)
