"""Listing, adding and deleting the events of a history folder."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from edgekde.history.database import FILE_NAME, HistoryError, transaction
from edgekde.types import InputError

FileKind = Literal["picture", "clip"]

_COLUMNS = "id, camera, start_ms, is_open, details"
# Beyond any time that a clock can show, and within SQLite's integers.
_FOREVER_MS = 1 << 62


class StoredFile(NamedTuple):
    """`start` is the time of a picture, or of a clip's first frame."""

    path: Path
    start: datetime
    size_bytes: int


class StoredEvent(NamedTuple):
    """`details` are the fields of the event's latest message, as on MQTT. `clips` are the parts of its clip, in order.

    An event that `is_open` is still being recorded, or was when its daemon was killed.
    """

    id: str
    camera: str
    start: datetime
    is_open: bool
    details: dict[str, Any]
    picture: StoredFile | None
    clips: tuple[StoredFile, ...]

    @property
    def files(self) -> tuple[StoredFile, ...]:
        return (self.picture, *self.clips) if self.picture else self.clips

    @property
    def cursor(self) -> str:
        """Give this as `after` to list the events that follow, even if this one has been deleted meanwhile."""
        return f"{_to_ms(self.start)}_{self.id}"


class History:
    """Safe from any thread, and beside a running daemon. Making one touches no disk.

    Every method waits for the disk, so keep them off an event loop. They raise HistoryError if the disk or the index
    is at fault. A folder with no index in it is an empty history. A time zone of None is this machine's.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.index_path = folder / FILE_NAME

    def events(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        camera: str | None = None,
        zone: str | None = None,
        line: str | None = None,
        after: str | None = None,
        limit: int = 100,
        oldest_first: bool = False,
    ) -> list[StoredEvent]:
        """The events that start from `since` and before `until`, newest first. `after` is an event's `cursor`."""
        first_ms, last_ms = _to_ms(since) if since else -_FOREVER_MS, _to_ms(until) - 1 if until else _FOREVER_MS
        values: dict[str, Any] = {"camera": camera, "zone": zone, "line": line, "limit": limit}
        conditions = ["start_ms BETWEEN :first AND :last"]
        if after is not None:
            values["at"], values["id"] = _read_cursor(after)
            if oldest_first:
                first_ms = max(first_ms, values["at"])
            else:
                last_ms = min(last_ms, values["at"])
            conditions.append(f"(start_ms != :at OR id {'>' if oldest_first else '<'} :id)")
        if camera is not None:
            conditions.append("camera = :camera")
        if zone is not None:
            conditions.append("EXISTS (SELECT 1 FROM json_each(details, '$.zones') WHERE key = :zone)")
        if line is not None:
            conditions.append(
                "EXISTS (SELECT 1 FROM json_each(details, '$.crossings') WHERE json_extract(value, '$.line') = :line)"
            )
        order = "ASC" if oldest_first else "DESC"
        query = (
            f"SELECT {_COLUMNS} FROM events WHERE {' AND '.join(conditions)} "
            f"ORDER BY start_ms {order}, id {order} LIMIT :limit"
        )
        with transaction(self.index_path) as database:
            rows = database.execute(query, values | {"first": first_ms, "last": last_ms}).fetchall()
            return [self._event(database, *row) for row in rows]

    def cameras(self) -> list[str]:
        """The cameras that have events, including any that have since left the config."""
        with transaction(self.index_path) as database:
            return [name for (name,) in database.execute("SELECT DISTINCT camera FROM events ORDER BY camera")]

    def get(self, event_id: str) -> StoredEvent | None:
        with transaction(self.index_path) as database:
            row = database.execute(f"SELECT {_COLUMNS} FROM events WHERE id = ?", (event_id,)).fetchone()
            return self._event(database, *row) if row else None

    def open_events(self) -> list[StoredEvent]:
        with transaction(self.index_path) as database:
            rows = database.execute(f"SELECT {_COLUMNS} FROM events WHERE is_open").fetchall()
            return [self._event(database, *row) for row in rows]

    def size_bytes(self) -> int:
        """Of the index and of the files that it lists."""
        with transaction(self.index_path) as database:
            index = "(SELECT page_count * page_size FROM pragma_page_count, pragma_page_size)"
            return int(database.execute(f"SELECT size_bytes + {index} FROM total").fetchone()[0])

    def save(self, details: Mapping[str, Any]) -> None:
        """Adds an event, or brings it up to date. `details` are the fields of its latest message."""
        start_ms = _to_ms(datetime.fromisoformat(details["start"]))
        row = details["id"], details["camera"], start_ms, details["type"] != "end"
        with transaction(self.index_path, create=True) as database:
            database.execute("REPLACE INTO events VALUES (?, ?, ?, ?, ?)", (*row, _compact(details)))

    def save_file(self, event_id: str, kind: FileKind, file: StoredFile) -> None:
        """Lists a file inside the folder as part of an event, or updates its entry. Only listed files are deleted."""
        with transaction(self.index_path, create=True) as database:
            database.execute(
                "INSERT INTO files VALUES (?, ?, ?, ?, ?) ON CONFLICT (event, name) "
                "DO UPDATE SET start_ms = excluded.start_ms, size_bytes = excluded.size_bytes",
                (event_id, self._name(file.path), kind, _to_ms(file.start), file.size_bytes),
            )

    def delete(self, event_id: str) -> bool:
        """Deletes an event and its files. False if there is none. Raises InputError if it is still being recorded."""
        if not (event := self.get(event_id)):
            return False
        if event.is_open:
            raise InputError("this event is still being recorded; delete it once it has ended")
        self.delete_all([event])
        return True

    def delete_all(self, events: list[StoredEvent]) -> None:
        # The files go first. That makes room for the index's journal, and a crash leaves no file unlisted.
        for event in events:
            for file in event.files:
                self._unlink(file.path)
        with transaction(self.index_path) as database:
            ids = [(event.id,) for event in events]
            database.executemany("DELETE FROM files WHERE event = ?", ids)
            database.executemany("DELETE FROM events WHERE id = ?", ids)

    def delete_file(self, event_id: str, path: Path) -> None:
        self._unlink(path)
        with transaction(self.index_path) as database:
            database.execute("DELETE FROM files WHERE event = ? AND name = ?", (event_id, self._name(path)))

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _unlink(self, path: Path) -> None:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise HistoryError(f"{path} cannot be deleted: {error.strerror}") from None
        # A day's folder goes with its last file, and stays if it holds anything else.
        if path.parent != self.folder:
            with suppress(OSError):
                path.parent.rmdir()

    def _event(
        self, database: sqlite3.Connection, event_id: str, camera: str, start_ms: int, is_open: int, details: str
    ) -> StoredEvent:
        files: dict[str, list[StoredFile]] = {"picture": [], "clip": []}
        query = "SELECT kind, name, start_ms, size_bytes FROM files WHERE event = ? ORDER BY length(name), name"
        for kind, name, file_start_ms, size_bytes in database.execute(query, (event_id,)):
            # An index may have been copied from elsewhere, and must not lead anyone out of the folder.
            if not name.startswith("/") and ".." not in name.split("/"):
                files[kind].append(StoredFile(self.folder / name, _from_ms(file_start_ms), size_bytes))
        picture = next(iter(files["picture"]), None)
        return StoredEvent(
            event_id, camera, _from_ms(start_ms), bool(is_open), json.loads(details), picture, tuple(files["clip"])
        )


def _compact(details: Mapping[str, Any]) -> str:
    return json.dumps(details, separators=(",", ":"), ensure_ascii=False)


def _read_cursor(cursor: str) -> tuple[int, str]:
    start_ms, _, event_id = cursor.partition("_")
    with suppress(ValueError):
        if abs(int(start_ms)) < _FOREVER_MS:
            return int(start_ms), event_id
    raise InputError("that is not a place in the history")


def _to_ms(moment: datetime) -> int:
    return round(1000 * moment.timestamp())


def _from_ms(unix_ms: int) -> datetime:
    return datetime.fromtimestamp(unix_ms / 1000, UTC)
