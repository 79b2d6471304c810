"""A daemon as the whole of a process: its signals and its exit."""

import os
import signal
import sys

from edgekde.daemon.service import Daemon

_LAST_RESORT_S = 2.8


def serve(daemon: Daemon) -> None:
    """Run in the main thread, until SIGTERM, Ctrl-C or the end of every source."""

    def stop(*_: object) -> None:
        daemon.request_stop()
        # SIGALRM ends the process even if this thread is stuck too, say on a full pipe of logs.
        if not signal.getitimer(signal.ITIMER_REAL)[0]:
            signal.setitimer(signal.ITIMER_REAL, _LAST_RESORT_S)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    daemon.run()
    if daemon.threads_remain:
        sys.stdout.flush()
        os._exit(0)
