"""The reader for a path. `scan` and the daemon both open recordings here, so that they get the same frames."""

from pathlib import Path

from edgekde.sources.recordings.folders import FOLDER_FPS, ImageFolder
from edgekde.sources.recordings.videos import VideoFile


def open_reader(path: Path, folder_fps: float = FOLDER_FPS) -> ImageFolder | VideoFile:
    return ImageFolder(path, folder_fps) if path.is_dir() else VideoFile(path)
