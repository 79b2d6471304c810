"""A daemon as the whole of a process: its signals, its reloads, its signs of life and its exit."""

import logging
import math
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from edgekde.config import Config, ConfigError
from edgekde.daemon.daemon import Daemon
from edgekde.daemon.logs import start_logging
from edgekde.daemon.notify import notify, watchdog_s
from edgekde.types import InputError
from edgekde.waker import Waker

log = logging.getLogger(__name__)

_LAST_RESORT_S = 2.8
# A reloaded config that fails this soon is itself to blame.
_TRIAL_S = 30.0
# A feed needs progress since the last one, so only a stall of most of the watchdog's time is fatal.
_FEEDS_PER_WATCHDOG = 10


class Process:
    """Daemons run in the main thread, one for each config. A second thread watches them, and reads new configs.

    Whoever connects to `health_address` is told for how many seconds the slowest loop has stood still.
    """

    def __init__(self, load: Callable[[], Config], make: Callable[[Config], Daemon], health_address: str) -> None:
        self._load, self._make = load, make
        self._reload_wanted = Waker()
        # Until the watcher starts, a reload is only noted.
        signal.signal(signal.SIGHUP, lambda *_: self._reload_wanted.wake())
        self._config = self._wanted = load()
        self._stop_wanted = self._threads_remain = False
        self._lock = threading.Lock()
        start_logging(self._config.log_level)
        self._daemon = make(self._config)
        self._askers = _listen(health_address)

    def serve(self) -> None:
        """Until SIGTERM, Ctrl-C or the end of every source."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        self._say_ready()
        threading.Thread(target=self._watch, name="watcher", daemon=True).start()
        self._run_daemon()
        while self._wanted is not self._config and not self._stop_wanted:
            self._try_wanted_config()
        if self._threads_remain:
            sys.stdout.flush()
            os._exit(0)

    def _run_daemon(self) -> None:
        # A signal may have come while the daemon was being made.
        if self._stop_wanted or self._wanted is not self._config:
            self._daemon.request_stop()
        self._daemon.run()
        self._threads_remain |= self._daemon.threads_remain

    def _try_wanted_config(self) -> None:
        old, began_s = self._config, time.monotonic()
        with self._lock:
            self._config = self._wanted
        start_logging(self._config.log_level)
        try:
            self._daemon = self._make(self._config)
            log.info("reloaded the config")
            self._say_ready()
            self._run_daemon()
        except InputError as error:
            if self._stop_wanted or time.monotonic() - began_s > _TRIAL_S:
                raise
            self._threads_remain |= self._daemon.threads_remain
            with self._lock:
                self._wanted = old if self._wanted is self._config else self._wanted
                self._config = old
            start_logging(old.log_level)
            self._daemon = self._make(old)
            self._refuse(error)
            self._run_daemon()

    def _stop(self, *_: object) -> None:
        self._stop_wanted = True
        self._daemon.request_stop()
        # SIGALRM ends the process even if this thread is stuck too, say on a full pipe of logs.
        if not signal.getitimer(signal.ITIMER_REAL)[0]:
            signal.setitimer(signal.ITIMER_REAL, _LAST_RESORT_S)
            notify(STOPPING=1, STATUS="Stopping")

    def _watch(self) -> None:
        limit_s, fed_at_s = watchdog_s(), -math.inf
        waiting: list[Waker | socket.socket] = [self._reload_wanted, *self._askers]
        while True:
            # Progress must be later than the last feed, so this thread's own turning feeds nothing.
            if limit_s and self._daemon.stalled_s < time.monotonic() - fed_at_s:
                fed_at_s = time.monotonic()
                notify(WATCHDOG=1)
            pause_s = limit_s / _FEEDS_PER_WATCHDOG if limit_s else None
            for ready in select.select(waiting, [], [], pause_s)[0]:
                if isinstance(ready, Waker):
                    ready.clear()
                    self._reload()
                else:
                    with suppress(OSError), ready.accept()[0] as asker:
                        asker.send(b"%.1f" % self._daemon.stalled_s, socket.MSG_DONTWAIT)

    def _reload(self) -> None:
        if self._stop_wanted:
            return
        notify(RELOADING=1, MONOTONIC_USEC=time.monotonic_ns() // 1000, STATUS="Reloading")
        # Someone is waiting for this answer, so earlier ones must not count against the rate limit.
        start_logging(self._config.log_level)
        try:
            config = self._load()
        except Exception as error:
            self._refuse(error)
            return
        # Under the lock, the stop cannot hit a daemon that was made for this very config.
        with self._lock:
            if config != self._wanted:
                self._wanted = config
                self._daemon.request_stop()
                return
        log.info("the config has not changed")
        self._say_ready()

    def _refuse(self, error: Exception) -> None:
        faults = error.faults if isinstance(error, ConfigError) else [str(error)]
        log.error("kept the old config, since the new one has faults:\n%s", "\n".join(faults))
        self._say_ready("; the new config was refused, and the log says why")

    def _say_ready(self, remark: str = "") -> None:
        notify(READY=1, STATUS=f"Watching {', '.join(self._config.cameras):.500} as {self._daemon.node.name}{remark}")


def _listen(address: str) -> list[socket.socket]:
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(address)
        listener.listen()
        listener.setblocking(False)
    except OSError as error:
        listener.close()
        log.warning("`edgekde health` will not find this daemon: %s", error.strerror)
        return []
    return [listener]
