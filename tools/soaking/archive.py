"""Watches a board's history from outside, and judges what is left in it."""

import math
import shutil
from contextlib import suppress
from pathlib import Path

import av

from edgekde.history import History
from tools.soaking.faults import RECORDED_CAMERAS

MIN_FREE_MB = 2
# The outbox and the overrides share the disk, and are not held to the history's limits.
_OTHERS_MB = 0.5


class Archive:
    def __init__(self, folder: Path, limit_mb: int) -> None:
        self._folder, self._limit_mb = folder, limit_mb
        self._peak_mb, self._least_free_mb = 0.0, math.inf
        self._clips: set[str] = set()

    def look(self, is_filled: bool) -> None:
        """`is_filled` says that something else has taken the disk's free space."""
        with suppress(FileNotFoundError):  # A file has just been deleted.
            files = self._files()
            self._peak_mb = max(self._peak_mb, sum(path.stat().st_size for path in files) / 1e6)
            self._clips |= {path.name for path in files if path.suffix == ".mp4"}
            if not is_filled:
                self._least_free_mb = min(self._least_free_mb, shutil.disk_usage(self._folder).free / 1e6)

    def judge(self, board: str) -> dict[str, object]:
        """Call it once the daemon has stopped. Each failure that is true has happened."""
        history = History(self._folder)
        events = history.events(limit=1_000_000)
        listed = {history.index_path, *(file.path for event in events for file in event.files)}
        unplayable = [clip.path.name for event in events for clip in event.clips if not _plays(clip.path)]
        print(
            f"{board} board: {len(self._clips)} clip files made, {len(events)} events kept; the history reached "
            f"{self._peak_mb:.2f} MB of {self._limit_mb}, and left at least {self._least_free_mb:.2f} MB free"
        )
        return {
            "the history outgrew its limit": self._peak_mb > self._limit_mb,
            "the history left too little free": self._least_free_mb < MIN_FREE_MB - _OTHERS_MB,
            "a camera made no clip": not all(any(name in clip for clip in self._clips) for name in RECORDED_CAMERAS),
            "an event was left open": history.open_events(),
            f"the index and the folder differ: {listed ^ set(self._files())}": listed != set(self._files()),
            f"clips do not play: {unplayable}": unplayable,
        }

    def _files(self) -> list[Path]:
        return [path for path in self._folder.rglob("*") if path.is_file()]


def _plays(path: Path) -> bool:
    with suppress(av.FFmpegError, IndexError), av.open(str(path)) as container:
        return next(container.decode(video=0), None) is not None
    return False
