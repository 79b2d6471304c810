"""The one path from frames to events, shared by the daemon and `scan`."""

import os
from collections.abc import Iterator
from typing import Any

from edgekde.pipeline.batching import in_batches
from edgekde.pipeline.settings import PipelineSettings
from edgekde.pipeline.stages import DamagedRecordingError, Pipeline, Step, steps
from edgekde.sources.settings import SourceSettings
from edgekde.types.events import Event

__all__ = ["DamagedRecordingError", "Pipeline", "PipelineSettings", "Step", "in_batches", "scan", "steps"]


def scan(path: str | os.PathLike[str], *, folder_fps: float = 25, **settings: Any) -> Iterator[Event]:
    """Yield each event of a video file or image folder once it has ended, timed from the recording's start.

    `settings` are a camera's keys in the config file, such as `sensitivity`, `zones` or `rotate`.
    A bad setting or an unreadable recording raises ValueError; a damaged one first yields the events up to the damage.
    """
    of_source = {name: settings.pop(name) for name in SourceSettings.model_fields if name in settings}
    source = SourceSettings.model_validate({**of_source, "source": os.fspath(path)})
    return _finished_events(source, PipelineSettings(**settings), folder_fps)


def _finished_events(source: SourceSettings, settings: PipelineSettings, folder_fps: float) -> Iterator[Event]:
    from edgekde.sources import Recording

    with Recording(source, folder_fps) as frames:
        for step in steps(in_batches(frames, settings), settings):
            yield from step.finished
