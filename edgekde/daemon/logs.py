"""Logs that cannot wear out an SD card, however long a fault lasts."""

import logging
import os
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

BURST = 3
REFILL_S = 1800.0
_MAX_KINDS = 1000
_PRIORITIES = ((logging.ERROR, 3), (logging.WARNING, 4), (logging.INFO, 6))


@dataclass
class _Allowance:
    lines: float
    counted_at_s: float
    withheld: int = 0


class RateLimit(logging.Filter):
    """Passes a burst of each kind of line, and then one each half hour, with a count of those withheld.

    A kind is a format string with its first argument, if that is text. So name the camera first.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._clock = clock
        self._lock = threading.RLock()
        self._kinds: OrderedDict[tuple[str, str], _Allowance] = OrderedDict()

    def filter(self, record: logging.LogRecord) -> bool:
        first = record.args[0] if isinstance(record.args, tuple) and record.args else None
        kind, now_s = (str(record.msg), first if isinstance(first, str) else ""), self._clock()
        with self._lock:
            allowance = self._kinds.setdefault(kind, _Allowance(BURST, now_s))
            self._kinds.move_to_end(kind)
            if len(self._kinds) > _MAX_KINDS:
                self._kinds.popitem(last=False)
            allowance.lines = min(BURST, allowance.lines + (now_s - allowance.counted_at_s) / REFILL_S)
            allowance.counted_at_s = now_s
            if allowance.lines < 1:
                allowance.withheld += 1
                return False
            allowance.lines -= 1
            if allowance.withheld:
                record.msg = f"{record.msg} [and {allowance.withheld} like it, not shown]"
            elif allowance.lines < 1:
                record.msg = f"{record.msg} [more like it will be counted, not shown]"
            allowance.withheld = 0
            return True


class _WithoutLogins(logging.Formatter):
    """Our own lines hold no secret, but a library's exception may quote an address."""

    def format(self, record: logging.LogRecord) -> str:
        return re.sub(r"://.*@", "://***@", super().format(record))


class _ForJournal(_WithoutLogins):
    """The journal adds the time, and takes each line's priority from its start."""

    def format(self, record: logging.LogRecord) -> str:
        priority = next((priority for level, priority in _PRIORITIES if record.levelno >= level), 7)
        return "\n".join(f"<{priority}>{line}" for line in super().format(record).splitlines())


def _stderr_is_the_journal() -> bool:
    """The variable alone proves nothing: a shell in a terminal may have inherited it."""
    if not (stream := os.environ.get("JOURNAL_STREAM")):
        return False
    stderr = os.fstat(2)
    return stream == f"{stderr.st_dev}:{stderr.st_ino}"


def start_logging(level: str) -> None:
    """Log to stderr. Only `debug` is not rate-limited."""
    handler = logging.StreamHandler()
    plain = _WithoutLogins("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    handler.setFormatter(_ForJournal() if _stderr_is_the_journal() else plain)
    if level != "debug":
        handler.addFilter(RateLimit())
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("edgekde").setLevel(level.upper())
