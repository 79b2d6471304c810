"""Scanning one timeline: a recording, or a recorder's segments."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from edgekde.monitor import Camera, CameraSettings, Report
from edgekde.pictures.video_writer import VideoWriter
from edgekde.pipeline import in_batches
from edgekde.scanning.reading_ahead import read_ahead
from edgekde.scanning.timeline import Progress, Timeline
from edgekde.types import InputError
from edgekde.types.events import Event

# A progress bar is drawn no more often than this.
_PROGRESS_INTERVAL_S = 0.1


@dataclass(frozen=True)
class Job:
    """`fps` is for recordings that have no timestamps. `cores` is how many this job has to itself."""

    paths: tuple[Path, ...]
    camera: CameraSettings
    fps: float | None = None
    cores: int = 1
    clips_folder: Path | None = None
    output: Path | None = None


class Finding(NamedTuple):
    """An event, with its times on the job's timeline, and the files that it spans."""

    event: Event
    files: tuple[Path, ...]
    start_in_file_s: float
    clip: Path | None = None

    @property
    def file(self) -> Path:
        """The file in which the event starts."""
        return self.files[0]


@dataclass(frozen=True)
class Done:
    """The end of a job. `faults` says why files could not be read in full, and `clip_faults` why clips are missing."""

    length_s: float
    faults: dict[Path, str]
    clip_faults: list[str] = field(default_factory=list)
    fps_was_ignored: bool = False


News = Progress | Finding | Done


def scan(job: Job) -> Generator[News]:
    """Ends with Done, whatever state the files are in. InputError is raised only for what no other file would mend."""
    timeline = Timeline(job.paths, job.camera, job.fps, job.cores)
    clip_faults: list[str] = []
    with closing(_examine(job, timeline)) as examined:
        if job.clips_folder:
            yield from _with_clips(examined, job, timeline, job.clips_folder, clip_faults)
        else:
            yield from (_finding(news, timeline) if isinstance(news, Event) else news for news in examined)
    fps_was_ignored = job.fps is not None and any(segment.has_timestamps for segment in timeline.segments)
    yield Done(timeline.length_s, timeline.faults, clip_faults, fps_was_ignored)


def _finding(event: Event, timeline: Timeline) -> Finding:
    segments = timeline.between(event.start, event.end)
    return Finding(event, tuple(segment.path for segment in segments), event.start - segments[0].start_s)


def _with_clips(
    examined: Iterator[Progress | Event], job: Job, timeline: Timeline, folder: Path, faults: list[str]
) -> Iterator[Progress | Finding]:
    # Imported here, since it loads OpenCV, which a process that only hands out jobs does not need.
    from edgekde.scanning.clips import MARGIN_S, Cutter

    waiting = deque[Event]()
    with closing(Cutter(timeline, job.camera, job.fps, folder)) as cutter:
        for news in chain(examined, [None]):
            if isinstance(news, Event):
                waiting.append(news)
            elif news:
                yield news
            # A clip may run on into a segment that has not been opened yet.
            while waiting and (news is None or timeline.length_s > waiting[0].end + MARGIN_S):
                finding = _finding(waiting.popleft(), timeline)
                try:
                    finding = finding._replace(clip=cutter.cut(finding.event))
                except InputError as error:
                    faults.append(str(error))
                yield finding


def _examine(job: Job, timeline: Timeline) -> Generator[Progress | Event]:
    progress_due_s = 0.0
    with closing(_drawn_reports(job, timeline, job.output) if job.output else _reports(job, timeline)) as reports:
        for report in reports:
            if event := report.ended:
                yield event
            if time.monotonic() >= progress_due_s:
                progress_due_s = time.monotonic() + _PROGRESS_INTERVAL_S
                yield timeline.progress
    yield timeline.progress


def _reports(job: Job, timeline: Timeline) -> Generator[Report]:
    with ExitStack() as stack:
        frames = in_batches(stack.enter_context(closing(timeline.frames())), job.camera)
        if job.cores > 1:
            frames = stack.enter_context(closing(read_ahead(frames)))
        yield from Camera("recording", job.camera).play(frames)


def _drawn_reports(job: Job, timeline: Timeline, output: Path) -> Generator[Report]:
    from edgekde.scanning.drawn_video import Painter  # It too loads OpenCV.

    painter, video = Painter(job.camera), None
    with ExitStack() as stack:
        frames = stack.enter_context(closing(timeline.frames()))
        # The detector first learns from the opening seconds. At full size they are too large to hold, so they are
        # read twice.
        opening = stack.enter_context(closing(Timeline(job.paths, job.camera, job.fps, job.cores).frames()))
        for report in Camera("recording", job.camera).play(frames, in_batches(opening, job.camera)):
            if report.outcome:
                video = video or stack.enter_context(VideoWriter(output, timeline.segments[0].fps))
                video.write(painter.draw(report.outcome, report.state), report.timestamp_s)
            yield report
        if video:
            video.finish()
