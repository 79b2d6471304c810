"""From the names on the command line to a list of recordings."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from edgekde.sources.address import parse_source
from edgekde.sources.recordings.folders import natural_key
from edgekde.sources.recordings.videos import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from edgekde.types import InputError

# Operating systems and NAS boxes keep deleted files and thumbnails in these. Hidden names are left out as well.
_SYSTEM_FOLDERS = ("lost+found", "system volume information", "$recycle.bin", "#recycle", "@eadir")
# A folder of frames may also hold a video or two that were made from them. A trail camera mixes the two more evenly.
_IMAGES_FOR_EACH_VIDEO = 20


class Search:
    """The recordings in the given files and folders, each once, in the order given and then by name.

    A path that cannot be read is kept among `recordings`, so that it is reported when it is opened. `left_out` counts
    the other files in the folders, by suffix. `clips_folder` holds our own output, so it is not searched.
    """

    def __init__(self, names: Iterable[str], clips_folder: Path | None = None) -> None:
        self.left_out = Counter[str]()
        self._clips_folder = clips_folder
        by_real_path: dict[str, Path] = {}
        for named in list(map(_path_of, names)):
            for path in self._recordings_in(named):
                by_real_path.setdefault(os.path.realpath(path), path)
        self.recordings = list(by_real_path.values())

    def _recordings_in(self, path: Path) -> list[Path]:
        videos, others = self._search(path)
        if not videos:
            return [path]
        images = [other for other in others if other.parent == path and other.suffix.lower() in IMAGE_SUFFIXES]
        is_image_folder = len(images) >= _IMAGES_FOR_EACH_VIDEO * len(videos) and _are_numbered_in_a_row(images)
        self.left_out.update(file.suffix.lower() or "no suffix" for file in (videos if is_image_folder else others))
        return [path] if is_image_folder else videos

    def _search(self, top: Path) -> tuple[list[Path], list[Path]]:
        """The videos at any depth, with any folder that cannot be listed, and then the other files."""
        videos: list[Path] = []
        others: list[Path] = []
        # Links can lead in a circle.
        closed = {os.path.realpath(path) for path in (top, self._clips_folder) if path}

        def should_enter(folder: Path) -> bool:
            real_path = os.path.realpath(folder)
            if folder.name.startswith(".") or folder.name.lower() in _SYSTEM_FOLDERS or real_path in closed:
                return False
            closed.add(real_path)
            return True

        def keep_unreadable(error: OSError) -> None:
            if Path(error.filename) != top:
                videos.append(Path(error.filename))

        for folder, subfolders, files in os.walk(top, onerror=keep_unreadable, followlinks=True):
            subfolders[:] = [name for name in sorted(subfolders) if should_enter(Path(folder, name))]
            for path in (Path(folder, name) for name in files if not name.startswith(".")):
                (videos if path.suffix.lower() in VIDEO_SUFFIXES else others).append(path)
        return sorted(videos, key=_recording_order), others


def _path_of(name: str) -> Path:
    # A folder named 0 or 2024 is a folder here, not a camera's index. os.path takes an impossible name as absent.
    if name.isdecimal() or os.path.isfile(name) or os.path.isdir(name):  # noqa: PTH112, PTH113
        return Path(name)
    address = parse_source(name)
    if address.kind != "file":
        raise InputError(f"{address.shown} is a live camera; give a video file or a folder")
    return Path(address.target)


def _recording_order(path: Path) -> list[object]:
    """Folder by folder, with 9.mp4 before 10.mp4."""
    return [*map(natural_key, path.with_suffix("").parts), natural_key(path.suffix)]


def _are_numbered_in_a_row(images: list[Path]) -> bool:
    """True of a video's frames, and false of the snapshots that a recorder names by their time or event."""
    numbers = {int(digits[-1]) for image in images if (digits := re.findall(r"[0-9]+", image.stem))}
    return len(numbers) == len(images) == max(numbers, default=0) - min(numbers, default=0) + 1
