"""The reader for a path. `scan` and the daemon both open recordings here, so that they get the same frames."""

from pathlib import Path

from edgekde.sources.recordings.folders import FOLDER_FPS, ImageFolder
from edgekde.sources.recordings.videos import VideoFile


def open_reader(path: Path, fps: float | None = None) -> ImageFolder | VideoFile:
    """`fps` is the rate of a recording that has no timestamps: a folder of images, or a bare stream."""
    return ImageFolder(path, FOLDER_FPS if fps is None else fps) if path.is_dir() else VideoFile(path, fps)
