"""Writing to a history within its limits of age, size and free space."""

import fcntl
import logging
import os
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from edgekde.history.database import DamagedIndexError, HistoryError
from edgekde.history.index import FileKind, History, StoredEvent, StoredFile
from edgekde.history.settings import HistorySettings
from edgekde.monitor.payloads import utc_text

log = logging.getLogger(__name__)

_MEGABYTE = 1_000_000
# A clip is granted room in steps of this, so that the index and the disk need not be asked at each write.
_GRANT_BYTES = 128_000
# For the index to grow, and for the journal that SQLite writes beside it.
_INDEX_MARGIN_BYTES = 200_000
_DELETED_AT_ONCE = 50
# No healthy card or disk takes this long over one write.
_SLOW_S = 10.0


class Store:
    """Safe from any thread. All but `problem` wait for the disk, and raise HistoryError if it fails or has no room.

    Nothing is written until room has been made for it, and no file is made until the index lists it. So the limits
    hold at each moment, and a crash leaves no file that would never be deleted.
    """

    def __init__(self, history: History, settings: HistorySettings) -> None:
        self.history = history
        self.max_bytes = round(settings.max_size_mb * _MEGABYTE)
        self._settings = settings
        self._lock = threading.RLock()
        self._folder_lock: int | None = None
        self._is_released = False
        self._open_events: set[str] = set()
        # A file stays in here until the index has its true size, so that it is always counted.
        self._open_files: set[ClipFile] = set()
        self._closed_files: set[ClipFile] = set()
        self._busy_since_s: dict[object, float] = {}
        self._fault: str | None = None

    @property
    def problem(self) -> str | None:
        """Why events cannot be kept just now."""
        if any(time.monotonic() - since_s > _SLOW_S for since_s in list(self._busy_since_s.values())):
            return f"the disk of {self.history.folder} has not answered for {_SLOW_S:g} s"
        return self._fault

    def tidy(self, recording: bool) -> None:
        """Closes the events that a crash left open, and applies the limits. Nothing is made unless `recording`."""
        with self.working(), self._lock:
            if not (recording or self.history.index_path.exists()):
                return
            self._claim_folder()
            self._close_all_interrupted()
            oldest = datetime.now(UTC) - timedelta(days=self._settings.max_age_days)
            while old := self._oldest_closed(oldest):
                self.history.delete_all(old)
            self._make_room(_GRANT_BYTES)

    def save_event(self, details: Mapping[str, Any]) -> None:
        """`details` are the fields of the event's latest message."""
        event_id = details["id"]
        with self.working(), self._lock:
            if details["type"] == "end" and event_id in self._open_events:
                # If the disk refuses this, `tidy` closes the event later.
                self._open_events.remove(event_id)
            else:
                self._claim_folder()
                if event_id not in self._open_events:
                    self._close_all_interrupted()  # The index does not know how large their clips have grown.
                self._make_room(_GRANT_BYTES)
                if details["type"] != "end":
                    self._open_events.add(event_id)
            self.history.save(details)

    def save_picture(self, event_id: str, path: Path, taken: datetime, jpeg: bytes) -> None:
        """An earlier picture of the event is replaced in one step, so nobody is shown half of one."""
        with self.working(), self._lock:
            self._make_room(len(jpeg))
            file = StoredFile(path, taken, len(jpeg))
            self.history.save_file(event_id, "picture", file)
            try:
                path.parent.mkdir(exist_ok=True)
                _draft_of(path).write_bytes(jpeg)
                _draft_of(path).replace(path)
            except OSError:
                self._correct_entry(event_id, "picture", file)
                raise

    def new_clip_file(self, event_id: str, path: Path, start: datetime) -> ClipFile:
        with self.working(), self._lock:
            self._make_room(_GRANT_BYTES)
            self.history.save_file(event_id, "clip", StoredFile(path, start, 0))
            try:
                path.parent.mkdir(exist_ok=True)
                file = ClipFile(self, event_id, path, start)
            except OSError:
                self.history.delete_file(event_id, path)
                raise
            self._open_files.add(file)
            return file

    def grant(self, file: ClipFile, size_bytes: int) -> None:
        """Makes room for the file to grow to that size."""
        if size_bytes > file.granted_bytes:
            with self._lock:
                more_bytes = size_bytes - file.granted_bytes + _GRANT_BYTES
                self._make_room(more_bytes)
                file.granted_bytes += more_bytes

    def note_closed(self, file: ClipFile) -> None:
        with self._lock:
            self._closed_files.add(file)
            self._list_closed_files()

    def release(self) -> None:
        """Lets another daemon have the folder, for good. It does not wait for the disk."""
        self._is_released = True
        self._unlock_folder()

    def _unlock_folder(self) -> None:
        descriptor, self._folder_lock = self._folder_lock, None
        if descriptor is not None:
            os.close(descriptor)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Times a use of the disk, and notes how it fails."""
        self._busy_since_s[key := object()] = time.monotonic()
        try:
            yield
        except OSError as error:
            self._fault = f"{self.history.folder} cannot be written: {error.strerror}"
            raise HistoryError(self._fault) from None
        except HistoryError as error:
            self._fault = str(error)
            if isinstance(error, DamagedIndexError):
                self._set_index_aside()
            raise
        finally:
            del self._busy_since_s[key]

    def _claim_folder(self) -> None:
        """Makes the folder if need be, and locks it. A disk may have been mounted or replaced since the last time."""
        folder = self.history.folder
        if self._is_released:
            # After a reload, a thread that was stuck must not take the folder from the daemon that has replaced ours.
            raise HistoryError("the daemon has stopped")
        try:
            # Missing parents are not made: they are more likely on a disk that is not mounted than forgotten.
            folder.mkdir(mode=0o700, exist_ok=True)
        except FileNotFoundError:
            raise HistoryError(f"{folder.parent} does not exist; mount its disk, or make that folder") from None
        if not os.access(folder, os.W_OK | os.X_OK):
            raise HistoryError(f"{folder} cannot be written; check its owner, and ReadWritePaths for a service")
        if self._folder_lock is not None and os.path.samestat(os.fstat(self._folder_lock), folder.stat()):
            return
        self._unlock_folder()
        self._folder_lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._folder_lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._unlock_folder()
            raise HistoryError(f"another edgekde keeps its history in {folder}; give each its own folder") from None
        except OSError:
            pass  # Some network file systems have no locks.

    def _list_closed_files(self) -> None:
        for file in list(self._closed_files):
            if file.is_playable and file.path.exists():
                self.history.save_file(file.event_id, "clip", StoredFile(file.path, file.start, file.size_bytes))
            else:
                self.history.delete_file(file.event_id, file.path)
            self._open_files.discard(file)
            self._closed_files.discard(file)

    def _close_all_interrupted(self) -> None:
        for event in self.history.open_events():
            if event.id not in self._open_events:
                self._close_interrupted(event)

    def _close_interrupted(self, event: StoredEvent) -> None:
        """The event ends at the last motion that was saved."""
        for file in event.files:
            self._correct_entry(event.id, "picture" if file is event.picture else "clip", file)
        end = event.start + timedelta(seconds=event.details["duration_s"])
        ending = {"type": "end", "end": utc_text(end), "reason": "stopped", "current_zones": [], "interrupted": True}
        self.history.save(event.details | ending)
        log.info("%s: closed an event in the history that was interrupted", event.camera)

    def _correct_entry(self, event_id: str, kind: FileKind, file: StoredFile) -> None:
        """After a write that was cut short, the index is made to say what the disk has."""
        _draft_of(file.path).unlink(missing_ok=True)
        if size_bytes := file.path.stat().st_size if file.path.exists() else 0:
            self.history.save_file(event_id, kind, file._replace(size_bytes=size_bytes))
        else:
            self.history.delete_file(event_id, file.path)

    def _make_room(self, size_bytes: int) -> None:
        """Deletes the oldest events until that much more fits. Success ends any fault."""
        with suppress(HistoryError):  # On a full disk, this may work only once something has been deleted.
            self._list_closed_files()
        used_bytes = self.history.size_bytes()
        wanted_bytes = size_bytes + _INDEX_MARGIN_BYTES
        over_bytes = used_bytes + sum(file.granted_bytes for file in self._open_files) + wanted_bytes - self.max_bytes
        unwritten_bytes = sum(file.granted_bytes - file.size_bytes for file in self._open_files)
        free_bytes = shutil.disk_usage(self.history.folder).free - unwritten_bytes - wanted_bytes
        short_bytes = round(self._settings.min_free_mb * _MEGABYTE) - free_bytes
        # If something else has filled the disk, deleting the whole history would lose it for nothing.
        needed_bytes = max(over_bytes, short_bytes if short_bytes < used_bytes else 0)
        freed_bytes = self._delete_oldest(needed_bytes) if needed_bytes > 0 else 0
        if freed_bytes < short_bytes:
            raise HistoryError(
                f"the disk of {self.history.folder} is too full to keep {self._settings.min_free_mb:g} MB free "
                "(history.min_free_mb)"
            )
        if freed_bytes < over_bytes:
            raise HistoryError("the events that are being recorded fill all of history.max_size_mb")
        self._fault = None

    def _delete_oldest(self, needed_bytes: int) -> int:
        """Returns how much was freed. Last of all go the finished parts of events that are still being recorded."""
        freed_bytes = 0
        while freed_bytes < needed_bytes and (events := self._oldest_closed()):
            doomed = []
            for event in events:
                if freed_bytes < needed_bytes:
                    doomed.append(event)
                    freed_bytes += len(str(event.details)) + sum(file.size_bytes for file in event.files)
            self.history.delete_all(doomed)
        if freed_bytes < needed_bytes:
            open_paths = {file.path for file in self._open_files}
            parts = [(clip.start, event.id, clip) for event in self.history.open_events() for clip in event.clips]
            for _, event_id, clip in sorted(parts):
                if freed_bytes < needed_bytes and clip.path not in open_paths:
                    self.history.delete_file(event_id, clip.path)
                    freed_bytes += clip.size_bytes
        return freed_bytes

    def _oldest_closed(self, until: datetime | None = None) -> list[StoredEvent]:
        limit = _DELETED_AT_ONCE + len(self._open_events)
        events = self.history.events(until=until, limit=limit, oldest_first=True)
        return [event for event in events if event.id not in self._open_events]

    def _set_index_aside(self) -> None:
        index = self.history.index_path
        with suppress(OSError):
            damaged = index.replace(index.with_suffix(f".damaged-{round(time.time())}"))
            log.error(
                "%s is damaged, and becomes %s; the earlier clips and pictures stay until you delete them",
                str(index),
                damaged.name,
            )


class ClipFile:
    """One part of a clip, as it grows. It is deleted as it closes unless it `is_playable`."""

    def __init__(self, store: Store, event_id: str, path: Path, start: datetime) -> None:
        self.event_id, self.path, self.start = event_id, path, start
        self.size_bytes = self.granted_bytes = 0
        self.is_playable = False
        self._store = store
        self._file = path.open("wb", buffering=0)

    def write(self, offset: int, data: bytes) -> None:
        with self._store.working():
            self._store.grant(self, offset + len(data))
            self._file.seek(offset)
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
                self.size_bytes = max(self.size_bytes, self._file.tell())
            self.is_playable = True

    def close(self) -> None:
        with self._store.working():
            try:
                with self._file:
                    os.fsync(self._file.fileno())
            finally:
                self._store.note_closed(self)


def _draft_of(path: Path) -> Path:
    return path.with_suffix(".new")
