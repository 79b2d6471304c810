"""The long-running process: a thread for each camera, one for the broker and one for the outbox."""

from edgekde.daemon.service import Daemon

__all__ = ["Daemon"]
