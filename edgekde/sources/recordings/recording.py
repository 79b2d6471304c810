"""Video files and folders of images, read in this process."""

from collections.abc import Generator
from pathlib import Path

from edgekde.sources.recordings.readers import open_reader
from edgekde.sources.settings import SourceSettings
from edgekde.types import Frame, InputError


class Recording:
    """Every frame of a file or folder, once, with timestamps in seconds from its start.

    Raises InputError if it cannot be opened. A damaged one gives the frames that are whole, and then raises
    InputError in place of ending. `frame_count` is for progress: it may be an estimate, or None.

    `fps` is the rate of a folder or a bare stream, for which `has_timestamps` is false. Other files keep their times.
    `path` is read in place of the source in `settings`. `cores` is as for VideoFile.
    """

    def __init__(
        self, settings: SourceSettings, fps: float | None = None, *, path: Path | None = None, cores: int | None = None
    ) -> None:
        address = settings.address
        if address.kind != "file":
            raise InputError(f"{address.shown} is a live camera; give a video file or a folder of images")
        reader = open_reader(path or Path(address.target), fps, cores)
        self.has_timestamps = reader.has_timestamps
        self.fps = reader.fps
        self.frame_count = reader.frame_count
        self._reader = reader
        self._frames = reader.frames(settings.geometry)

    def __iter__(self) -> Generator[Frame]:
        return self._frames

    def close(self) -> None:
        self._frames.close()
        self._reader.close()

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
