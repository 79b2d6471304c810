"""The long-running process: a thread for each camera, and one each for the broker, the outbox and commands."""

from edgekde.daemon.daemon import Daemon

__all__ = ["Daemon"]
