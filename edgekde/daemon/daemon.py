"""Starts the threads, watches over them, and stops them in time."""

import logging
import threading
import time
from contextlib import suppress
from typing import Protocol

from edgekde.config import Config
from edgekde.config.overrides import Overrides
from edgekde.daemon.camera import Camera
from edgekde.daemon.commands import Commands
from edgekde.daemon.controls import Controls
from edgekde.daemon.identity import claim_node
from edgekde.mqtt.client import Link
from edgekde.mqtt.discovery import Discovery
from edgekde.mqtt.outbox import Outbox
from edgekde.mqtt.payloads import StatsPayload
from edgekde.mqtt.topics import Topics
from edgekde.types import InputError

log = logging.getLogger(__name__)

# Waits are sleeps, since Python 3.10 times a lock's wait by the wall clock, and a board's clock gets stepped.
_TICK_S = 0.2
STUCK_S = 10.0
# From the start of a stop. With one tick before them, they keep a stop within 3 s.
_BROKER_DEADLINE_S, _DISK_DEADLINE_S, _CAMERA_DEADLINE_S = 1.2, 2.0, 2.2


class Companion(Protocol):
    """Something that runs beside the cameras, such as the web page."""

    def start(self) -> None:
        """Raises InputError if it cannot."""

    def stop(self, timeout_s: float) -> None:
        """Also called if it never started."""


class Daemon:
    """Runs once. To apply another config, stop it and make another. Add to `companions` before `run`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._stop_wanted = False
        self._started_s = time.monotonic()
        self.node = claim_node(config.node, config.state_dir)
        self._outbox = Outbox(self.node.folder / "outbox.sqlite", config.mqtt.outbox_limit)
        self.link = Link(config.mqtt, Topics(f"{config.mqtt.topic_prefix}/{self.node.name}"), self._outbox)
        overrides = Overrides(self.node.folder, config.cameras)
        self.cameras = [Camera(name, camera, self.link) for name, camera in overrides.in_force.items()]
        discovery = Discovery(self.link, config.mqtt.discovery_prefix, config.mqtt.discovery)
        self.controls = Controls({camera.name: camera for camera in self.cameras}, overrides, discovery)
        self.companions: list[Companion] = []
        self._commands = Commands(self.controls, self.link)
        self._playing = list(self.cameras)
        self._link_closed = threading.Event()
        self._saver = threading.Thread(target=self._keep_outbox_saved, name="outbox", daemon=True)

    def request_stop(self) -> None:
        """Safe in a signal handler, and from any thread."""
        self._stop_wanted = True

    @property
    def stalled_s(self) -> float:
        """How long the slowest loop has gone without a turn. Retrying a camera or the broker counts as a turn."""
        return time.monotonic() - min([self.link.progress_at_s, *(camera.progress_at_s for camera in self._playing)])

    @property
    def threads_remain(self) -> bool:
        """True after `run` if a thread is stuck, which could hang or crash the interpreter's exit."""
        return any(thread.is_alive() for thread in (self._saver, *(camera.thread for camera in self.cameras)))

    def run(self) -> None:
        """Until a stop is asked for, or every source has ended. Raises InputError if one ended in a fault."""
        log.info("publishing under %s/", self.link.topics.base)
        self.link.start()
        self._saver.start()
        self._commands.thread.start()
        try:
            for companion in self.companions:
                companion.start()
            for camera in self.cameras:
                camera.thread.start()
            stats_due_s = time.monotonic() + self._config.mqtt.stats_interval_s
            while self._playing and not self._stop_wanted:
                time.sleep(_TICK_S)
                self._look_after_cameras()
                if time.monotonic() >= stats_due_s:
                    stats_due_s = time.monotonic() + self._config.mqtt.stats_interval_s
                    self.link.offer(self.link.topics.stats, self._take_stats().model_dump_json())
        finally:
            self._stop()
        if not self._playing and (faults := [camera.fault for camera in self.cameras if camera.fault]):
            raise InputError("; ".join(faults))

    def _look_after_cameras(self) -> None:
        for camera in list(self._playing):
            if camera.fatal:
                raise InputError(f"{camera.name}: {camera.fatal}")
            if not camera.thread.is_alive() and not camera.fatal:
                self._playing.remove(camera)
                if camera.fault and self._playing:
                    log.error("%s: %s", camera.name, camera.fault)
            elif time.monotonic() - camera.progress_at_s > STUCK_S and camera.publisher.status == "online":
                camera.publisher.suspend("offline", "offline")
                log.error("%s: offline: the detector has been stuck for %g s", camera.name, STUCK_S)

    def _keep_outbox_saved(self) -> None:
        while not self._link_closed.is_set():
            self._outbox.save()
            time.sleep(_TICK_S / 2 if self._outbox else _TICK_S)
        self._outbox.save(stopping=True)

    def _take_stats(self) -> StatsPayload:
        return StatsPayload(
            uptime_s=round(time.monotonic() - self._started_s),
            memory_mb=_memory_mb(),
            events_waiting=len(self._outbox),
            events_lost=self._outbox.lost,
            masks_dropped=sum(camera.publisher.masks_dropped for camera in self.cameras),
            cameras={camera.name: camera.take_stats() for camera in self.cameras},
        )

    def _stop(self) -> None:
        began_s = time.monotonic()
        self._commands.stop()
        for camera in self.cameras:
            camera.stop()
        self.link.close(_BROKER_DEADLINE_S)
        self._link_closed.set()
        for companion in self.companions:
            companion.stop(began_s + _DISK_DEADLINE_S - time.monotonic())
        self._saver.join(began_s + _DISK_DEADLINE_S - time.monotonic())
        if waiting := len(self._outbox):
            if self._saver.is_alive():
                log.error("the disk does not answer, so %d event messages may be lost", waiting)
            elif self._outbox.is_saved:
                log.warning("%d event messages wait in %s for the next start", waiting, str(self.node.folder))
        for thread in (self._commands.thread, *(camera.thread for camera in self.cameras)):
            if thread.is_alive():
                thread.join(began_s + _CAMERA_DEADLINE_S - time.monotonic())
        self.node.release()


def _memory_mb() -> float | None:
    import psutil

    # A hardened service may see too little of /proc, and a decoder may end while it is being read.
    with suppress(psutil.Error, OSError):
        daemon = psutil.Process()
        total_bytes: int = sum(process.memory_full_info().pss for process in (daemon, *daemon.children(True)))
        return round(total_bytes / 1e6, 1)
    return None
