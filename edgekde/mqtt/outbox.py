"""Event messages that the broker has not acknowledged: all in memory, and the overdue ones on disk as well."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Container
from itertools import islice, takewhile
from pathlib import Path

from edgekde.mqtt.outbox_file import FILE_ERRORS, Message, is_damage, read_messages, write_messages

log = logging.getLogger(__name__)

OVERDUE_S = 2.0
_RETRY_S = 5.0


class Outbox:
    """Safe from any thread. Only `save` touches the disk, so a slow card holds up nobody but its caller.

    The file exists only while it holds something.
    """

    def __init__(self, path: Path, limit: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.lost = 0
        self._path, self._limit, self._clock = path, limit, clock
        self._lock, self._disk_lock = threading.Lock(), threading.Lock()
        self._waiting: OrderedDict[int, Message] = OrderedDict()
        self._expendable: OrderedDict[int, None] = OrderedDict()
        self._unsaved_since_s: OrderedDict[int, float] = OrderedDict()
        self._saved: set[int] = set()
        self._next_key = 1
        self._retry_at_s = 0.0
        self._may_write = True
        self._load()

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def is_saved(self) -> bool:
        return not self._unsaved_since_s

    @property
    def is_idle(self) -> bool:
        """Whether no message waits, and none is left to take out of the file."""
        return not (self._waiting or self._saved)

    def add(self, topic: str, payload: str, expendable: bool = False) -> None:
        with self._lock:
            self._unsaved_since_s[self._next_key] = self._clock()
            self._keep(Message(self._next_key, topic, payload, expendable))

    def oldest(self, count: int, without: Container[str] = ()) -> list[Message]:
        """The first `count` messages, leaving out those on the topics in `without`."""
        with self._lock:
            return list(islice((message for message in self._waiting.values() if message.topic not in without), count))

    def acknowledge(self, key: int) -> None:
        with self._lock:
            self._forget(key)

    def give_up(self, key: int) -> None:
        """Drop a message that cannot be sent, and count it as lost."""
        with self._lock:
            self.lost += key in self._waiting
            self._forget(key)

    def save(self, stopping: bool = False) -> None:
        """Bring the file up to date with the overdue messages, or at a stop with all of them."""
        with self._disk_lock:
            now_s = self._clock()
            if self._may_write and (stopping or now_s >= self._retry_at_s):
                self._write_changes(due_s=now_s if stopping else now_s - OVERDUE_S)
            if stopping and (unsaved := len(self._unsaved_since_s)):
                self.lost += unsaved
                log.error("%d event messages are lost: the broker did not take them, and nor did the disk", unsaved)

    def _keep(self, message: Message) -> None:
        self._waiting[message.key] = message
        self._next_key = message.key + 1
        if message.expendable:
            self._expendable[message.key] = None
        if len(self._waiting) > self._limit:
            self._forget(next(iter(self._expendable or self._waiting)))
            self.lost += 1
            log.warning("the outbox is full (mqtt.outbox_limit); event messages lost so far: %d", self.lost)

    def _forget(self, key: int) -> None:
        self._waiting.pop(key, None)
        self._expendable.pop(key, None)
        self._unsaved_since_s.pop(key, None)

    def _write_changes(self, due_s: float) -> None:
        with self._lock:
            overdue = takewhile(lambda item: item[1] <= due_s, self._unsaved_since_s.items())
            new = [self._waiting[key] for key, _ in overdue]
            unchanged = len(self._waiting) - len(self._unsaved_since_s) == len(self._saved)
            gone = set() if unchanged else self._saved - self._waiting.keys()
        if not new and not gone:
            return
        try:
            if new or gone != self._saved:
                write_messages(self._path, new, gone)
            else:
                self._path.unlink(missing_ok=True)
        except FILE_ERRORS as error:
            self._retry_at_s = self._clock() + _RETRY_S
            if is_damage(error):
                self._set_aside(error)
            else:
                log.warning("cannot write %s (%s); events wait in memory only", str(self._path), error)
            return
        with self._lock:
            self._saved -= gone
            for message in new:
                self._saved.add(message.key)
                self._unsaved_since_s.pop(message.key, None)

    def _load(self) -> None:
        try:
            messages, damage = read_messages(self._path)
        except FILE_ERRORS as error:
            # What it holds may yet be delivered, so it must not be written over.
            self._may_write = False
            log.warning("cannot read %s (%s); events wait in memory only", str(self._path), error)
            return
        for message in messages:
            self._saved.add(message.key)
            self._keep(message)
        if damage:
            self._set_aside(damage)
        if self._waiting:
            log.info("%d event messages from the last run wait to be sent", len(self._waiting))

    def _set_aside(self, error: Exception) -> None:
        damaged = self._path.with_suffix(".damaged")
        log.error(
            "%s is damaged (%s), and becomes %s; %d whole event messages are kept, and any others are lost",
            str(self._path),
            error,
            damaged.name,
            len(self._waiting),
        )
        try:
            self._path.replace(damaged)
        except OSError:
            self._may_write = False
        with self._lock:
            self._saved.clear()
            self._unsaved_since_s = OrderedDict.fromkeys(self._waiting, self._clock() - OVERDUE_S)
