"""The SQLite file that indexes a history folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edgekde.types import InputError

FILE_NAME = "history.sqlite"
FORMAT_VERSION = 1
# A write holds the lock for a few syncs of the disk, which can take seconds on a busy SD card.
_LOCK_WAIT_S = 10

# `start_ms` is Unix time, and `details` the event's latest message as JSON. A file's `name` is its path within the
# folder, and a clip's `start_ms` the time of its first frame. Triggers keep the total, so nothing has to add it up.
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE events (
    id TEXT NOT NULL PRIMARY KEY, camera TEXT NOT NULL, start_ms INTEGER NOT NULL, is_open INTEGER NOT NULL,
    details TEXT NOT NULL
);
CREATE INDEX events_by_time ON events (start_ms, id);
CREATE INDEX events_by_camera ON events (camera, start_ms, id);
CREATE INDEX open_events ON events (is_open) WHERE is_open;
CREATE TABLE files (
    event TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, start_ms INTEGER NOT NULL,
    size_bytes INTEGER NOT NULL, PRIMARY KEY (event, name)
) WITHOUT ROWID;
CREATE TABLE total (size_bytes INTEGER NOT NULL);
INSERT INTO total VALUES (0);
CREATE TRIGGER file_added AFTER INSERT ON files
    BEGIN UPDATE total SET size_bytes = size_bytes + new.size_bytes; END;
CREATE TRIGGER file_changed AFTER UPDATE ON files
    BEGIN UPDATE total SET size_bytes = size_bytes + new.size_bytes - old.size_bytes; END;
CREATE TRIGGER file_removed AFTER DELETE ON files
    BEGIN UPDATE total SET size_bytes = size_bytes - old.size_bytes; END;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class HistoryError(InputError):
    """The history cannot be read or written just now. The message says why."""


class DamagedIndexError(HistoryError):
    """The index is not a sound SQLite file."""


@contextmanager
def transaction(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Each use has a connection of its own, so any thread may call this, and a disk may come and go in between.

    Without `create`, an index that does not exist reads as an empty one, and nothing is written.
    """
    try:
        exists = create or (path.exists() and path.stat().st_size > 0)
        address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}" if exists else ":memory:"
        with closing(sqlite3.connect(address, timeout=_LOCK_WAIT_S, uri=True)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise HistoryError(f"{path} was written by a newer edgekde")
            if version == 0 and (create or not exists):
                database.executescript(_SCHEMA)
            with database:
                yield database
    except OSError as error:
        raise HistoryError(f"{path.parent} cannot be used: {error.strerror}") from None
    except sqlite3.Error as error:
        # Faults of the disk and of locking are the subclass OperationalError.
        if type(error) is sqlite3.DatabaseError:
            raise DamagedIndexError(f"{path} is damaged: {error}") from None
        raise HistoryError(f"{path} cannot be used: {error}") from None
