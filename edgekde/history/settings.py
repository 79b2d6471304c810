"""Where the history is kept, and how much of it."""

from pathlib import Path

from pydantic import Field

from edgekde.types.settings import Settings


class RecordSettings(Settings):
    """Whether a camera's events are kept."""

    record: bool = False
    clip_sound: bool = True


class HistorySettings(Settings):
    """Without a `folder`, the history is in the node's own folder of state. A megabyte is a million bytes."""

    folder: Path | None = None
    max_age_days: float = Field(default=30, gt=0, le=36_500)
    # The defaults suit the smallest SD card in common use, of 8 GB, beside an operating system and its updates.
    max_size_mb: float = Field(default=2000, ge=1, le=1e9)
    min_free_mb: float = Field(default=500, ge=1, le=1e9)

    def folder_for(self, node_folder: Path) -> Path:
        return (self.folder or node_folder / "history").absolute()
