"""The reader for a path. `scan` and the daemon both open recordings here, so that they get the same frames."""

import os
from pathlib import Path

from edgekde.sources.recordings.folders import FOLDER_FPS, ImageFolder
from edgekde.sources.recordings.videos import VideoFile


def open_reader(path: Path, fps: float | None = None, cores: int | None = None) -> ImageFolder | VideoFile:
    """`fps` is the rate of a recording that has no timestamps: a folder of images, or a bare stream."""
    # os.path takes an overlong or forbidden name as absent. Opening it as a video then names the cause.
    if os.path.isdir(path):  # noqa: PTH112
        return ImageFolder(path, FOLDER_FPS if fps is None else fps)
    return VideoFile(path, fps, cores)
