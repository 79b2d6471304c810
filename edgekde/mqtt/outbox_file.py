"""The outbox's file: an SQLite table of messages, which may have been cut off or damaged."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

FORMAT_VERSION = 1
# SQLite's complaint about a damaged file may quote bytes that are not text.
FILE_ERRORS = (OSError, sqlite3.Error, UnicodeDecodeError)
# Faults of the disk, or of access to it, which say nothing against the file.
_NOT_DAMAGE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
}
_TABLE = "messages (key INTEGER PRIMARY KEY, topic TEXT NOT NULL, payload TEXT NOT NULL, expendable INTEGER NOT NULL)"
_SELECT = "SELECT key, topic, payload, expendable FROM messages"
# The search for rows beyond a damaged page gives up after this many keys, which is twice the default outbox_limit.
_MAX_UNREADABLE_KEYS = 20_000


class Message(NamedTuple):
    """Keys rise in the order of sending. An `expendable` message is the first to go when there is no room."""

    key: int
    topic: str
    payload: str
    expendable: bool


def write_messages(path: Path, new: list[Message], gone: set[int]) -> None:
    """All or nothing. Once this returns, the change outlasts a power cut."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=0.2)) as database, database:
        # SQLite commits by deleting its journal. By default it does not sync the folder after that, so a power cut
        # could bring the journal back and undo the commit.
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("BEGIN IMMEDIATE")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        database.execute(f"CREATE TABLE IF NOT EXISTS {_TABLE}")
        database.executemany("DELETE FROM messages WHERE key = ?", [(key,) for key in gone])
        database.executemany("INSERT OR REPLACE INTO messages VALUES (?, ?, ?, ?)", new)


def read_messages(path: Path) -> tuple[list[Message], Exception | None]:
    """The whole messages in order, and the damage if there is any. Raises one of FILE_ERRORS for any other fault."""
    if not path.exists():
        return [], None
    try:
        with closing(_open(path)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise OSError("a newer edgekde wrote it")
            # Version 0 is a file whose first write was cut short.
            return [_checked(row) for row in (database.execute(f"{_SELECT} ORDER BY key") if version else ())], None
    except FILE_ERRORS as error:
        if not is_damage(error):
            raise
        return _salvage(path), error


def is_damage(error: Exception) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return not (isinstance(error, OSError) or primary_code in _NOT_DAMAGE)


def _open(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=0.2)
    database.text_factory = bytes
    return database


def _salvage(path: Path) -> list[Message]:
    whole: dict[int, Message] = {}
    with suppress(*FILE_ERRORS), closing(_open(path)) as database:
        # Without this, SQLite refuses all of a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        # Pages are reused, so the lost ones may have held the oldest rows, the newest, or some between.
        for direction in (1, -1):
            for row in _readable_rows(database, direction):
                with suppress(sqlite3.DatabaseError):
                    whole[row[0]] = _checked(row)
    return sorted(whole.values())


def _readable_rows(database: sqlite3.Connection, direction: int) -> Iterator[Any]:
    """Asks for each row by its key, from the first up or from the last down, and steps over those that fail."""
    query = f"{_SELECT} WHERE key {'>= ? ORDER BY key' if direction > 0 else '<= ? ORDER BY key DESC'} LIMIT 1"
    key, failures = 0 if direction > 0 else 2**62, 0
    while failures < _MAX_UNREADABLE_KEYS:
        try:
            row = database.execute(query, (key,)).fetchone()
        except (*FILE_ERRORS, OverflowError):
            key, failures = key + direction, failures + 1
            continue
        if row is None:
            return
        yield row
        # A damaged key may lead backwards.
        if (row[0] - key) * direction >= 0:
            key, failures = row[0] + direction, 0
        else:
            key, failures = key + direction, failures + 1


def _checked(row: Any) -> Message:
    """SQLite has no checksums, and reads what was cut off a page as zeros. Subscribers must get only whole JSON."""
    with suppress(ValueError, AttributeError, RecursionError):
        message = Message(row[0], row[1].decode(), row[2].decode(), bool(row[3]))
        json.loads(message.payload)
        # A topic that MQTT refuses would block all the messages behind it.
        if message.topic.isprintable() and re.fullmatch(r"[^+#]+", message.topic):
            return message
    raise sqlite3.DatabaseError("a row is not a whole message")
