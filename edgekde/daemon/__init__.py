"""The long-running process: a thread for each camera, with MQTT and the page as its listeners."""

from edgekde.daemon.daemon import Daemon

__all__ = ["Daemon"]
