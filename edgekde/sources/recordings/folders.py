"""A folder of numbered images as a video."""

import re
from collections.abc import Generator
from pathlib import Path

from edgekde.sources.geometry import Geometry
from edgekde.sources.recordings.clock import check_rate
from edgekde.sources.recordings.videos import IMAGE_SUFFIXES, VIDEO_SUFFIXES, read_image
from edgekde.types import Frame, InputError

FOLDER_FPS = 25


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts 2.jpg before 10.jpg, whatever the letter case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


class ImageFolder:
    has_timestamps = False

    def __init__(self, path: Path, fps: float = FOLDER_FPS) -> None:
        self.fps = check_rate(fps)
        try:
            # Hidden files include the ._ twins that macOS leaves beside each image.
            names = [p.name for p in path.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES and p.name[0] != "."]
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        if not names:
            no_videos = "" if any(p.suffix.lower() in VIDEO_SUFFIXES for p in path.iterdir()) else " and no videos"
            raise InputError(f"{path} holds no images ({', '.join(IMAGE_SUFFIXES)}){no_videos}")
        self._path = path
        self._names = sorted(names, key=lambda name: natural_key(Path(name).stem))
        self.frame_count: int | None = len(names)

    def frames(self, geometry: Geometry) -> Generator[Frame]:
        first_fault, unread = "", 0
        for index, name in enumerate(self._names):
            try:
                picture = geometry.apply(read_image(self._path / name))
            except InputError as error:
                first_fault, unread = first_fault or str(error), unread + 1
                continue
            yield Frame(picture, index / self.fps, picture.size)
        if unread:
            raise InputError(f"{first_fault} ({unread} of {len(self._names)} images could not be read)")

    def close(self) -> None:
        """No file stays open between frames."""
