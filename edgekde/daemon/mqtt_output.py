"""All that the daemon does over MQTT. The cameras and the page know nothing of it."""

import logging
import threading
import time
from contextlib import suppress
from functools import partial

from edgekde.config import CameraConfig
from edgekde.daemon.commands import Commands
from edgekde.daemon.controls import Controls
from edgekde.daemon.history_output import HistoryOutput
from edgekde.daemon.identity import Node
from edgekde.monitor import Camera, Subscription
from edgekde.monitor.camera import Tally
from edgekde.mqtt.client import Link
from edgekde.mqtt.discovery import Device, Discovery
from edgekde.mqtt.outbox import Outbox
from edgekde.mqtt.payloads import CameraStats, StatsPayload
from edgekde.mqtt.publisher import CameraPublisher
from edgekde.mqtt.settings import BrokerSettings
from edgekde.mqtt.snapshots import SnapshotPublisher
from edgekde.mqtt.topics import Topics
from edgekde.types import InputError
from edgekde.waker import Waker

log = logging.getLogger(__name__)

# While the outbox is empty its thread sleeps, and a tick wakes it before a message is overdue.
_SAVE_PAUSE_S, _EMPTY_PAUSE_S = 0.1, 3600.0
_STATS_FOR_EACH_MEMORY = 6  # measuring memory takes as long as a second of a quiet camera's frames
# From the start of a stop: for the cameras' last reports, for the broker to take them, and else for the disk.
_REPORTS_DEADLINE_S, _BROKER_DEADLINE_S, _DISK_DEADLINE_S = 0.8, 1.3, 2.0


class MqttOutput:
    """Listens to every camera of `controls`, and takes commands for them."""

    def __init__(self, settings: BrokerSettings, node: Node, controls: Controls, history: HistoryOutput) -> None:
        self._history = history
        self._settings, self._node, self._cameras = settings, node, controls.cameras
        self._started_s = self._stats_at_s = time.monotonic()
        self._outbox = Outbox(node.folder / "outbox.sqlite", settings.outbox_limit)
        self._link = Link(settings, Topics(f"{settings.topic_prefix}/{node.name}"), self._outbox)
        self._discovery = Discovery(self._link, settings.discovery_prefix, settings.discovery)
        self._commands = Commands(controls, self._link, self._take_snapshot)
        self._publishers: dict[str, CameraPublisher] = {}
        self._snapshots: dict[str, SnapshotPublisher] = {}
        self._snapshot_subscriptions: dict[str, Subscription] = {}
        self._subscriptions: list[Subscription] = []
        self._link_is_closed, self._saver_waker = False, Waker()
        self._stats_sent = 0
        self._memory_mb: float | None = None
        self._saver = threading.Thread(target=self._keep_outbox_saved, name="outbox", daemon=True)
        controls.observe(self._show_config)

    @property
    def stalled_s(self) -> float:
        """Retrying the broker counts as progress."""
        return max([time.monotonic() - self._link.progress_at_s, *(each.stalled_s for each in self._subscriptions)])

    @property
    def problems(self) -> list[str]:
        return self._link.problems

    @property
    def threads_remain(self) -> bool:
        return self._saver.is_alive() or not all(subscription.join(0) for subscription in self._subscriptions)

    def start(self) -> None:
        log.info("publishing under %s/", self._link.topics.base)
        self._subscriptions = [
            self._cameras[name].monitor.listen("the MQTT publisher", publisher.publish, event_fps=publisher.mask_fps)
            for name, publisher in self._publishers.items()
        ]
        self._snapshot_subscriptions = {
            name: self._cameras[name].monitor.listen("the snapshot publisher", snapshots.publish)
            for name, snapshots in self._snapshots.items()
        }
        self._subscriptions += self._snapshot_subscriptions.values()
        self._link.start()
        self._saver.start()
        self._commands.thread.start()

    def tick(self) -> None:
        """Sees that waiting messages get saved, and sends the stats when they are due."""
        if not self._outbox.is_idle:
            self._saver_waker.wake()
        if time.monotonic() - self._stats_at_s < self._settings.stats_interval_s:
            return
        self._stats_at_s = time.monotonic()
        if self._stats_sent % _STATS_FOR_EACH_MEMORY == 0:
            self._memory_mb = _memory_mb()
        self._stats_sent += 1
        stats = StatsPayload(
            uptime_s=round(time.monotonic() - self._started_s),
            memory_mb=self._memory_mb,
            events_waiting=len(self._outbox),
            events_lost=self._outbox.lost,
            masks_dropped=sum(publisher.masks_dropped for publisher in self._publishers.values()),
            cameras={
                name: _take_stats(camera, self._history.problem_of(name)) for name, camera in self._cameras.items()
            },
        )
        self._link.offer(self._link.topics.stats, stats.model_dump_json())

    def stop(self, began_s: float) -> None:
        self._commands.stop()
        for subscription in self._subscriptions:
            subscription.join(began_s + _REPORTS_DEADLINE_S - time.monotonic())
        self._link.close(began_s + _BROKER_DEADLINE_S - time.monotonic())
        self._link_is_closed = True
        self._saver_waker.wake()
        for thread in (self._saver, self._commands.thread):
            thread.join(began_s + _DISK_DEADLINE_S - time.monotonic())
        if waiting := len(self._outbox):
            if self._saver.is_alive():
                log.error("the disk does not answer, so %d event messages may be lost", waiting)
            elif self._outbox.is_saved:
                log.warning("%d event messages wait in %s for the next start", waiting, str(self._node.folder))

    def _show_config(self, name: str, config: CameraConfig) -> None:
        if name not in self._publishers:
            camera, clip_of = self._cameras[name], partial(self._history.clip_of, name)
            self._publishers[name] = CameraPublisher(name, config, self._link, camera.monitor.state, clip_of)
            if config.snapshots:
                self._snapshots[name] = SnapshotPublisher(name, config, self._link, camera.footage)
        self._publishers[name].show_settings(config)
        self._discovery.announce(
            Device(name, tuple(config.zones), config.mask_fps > 0, config.snapshots, tuple(config.lines))
        )

    def _take_snapshot(self, name: str) -> None:
        if name not in self._snapshots:
            raise InputError("this camera sends no pictures; set snapshots = true in the config")
        if (status := self._cameras[name].monitor.state.status) in ("offline", "disabled"):
            raise InputError(f"the camera is {status}")
        self._snapshots[name].request()
        self._snapshot_subscriptions[name].request_frame()

    def _keep_outbox_saved(self) -> None:
        while not self._link_is_closed:
            self._outbox.save()
            self._saver_waker.sleep(_SAVE_PAUSE_S if self._outbox else _EMPTY_PAUSE_S)
        self._saver_waker.close()
        self._outbox.save(stopping=True)


def _take_stats(camera: Camera, recording_problem: str | None) -> CameraStats:
    tally, camera.tally = camera.tally, Tally()
    return CameraStats(
        status=camera.monitor.state.status,
        fps=round(tally.frames / (camera.tally.since_s - tally.since_s), 1),
        latency_ms=round(1000 * tally.busy_s / tally.frames, 1) if tally.frames else None,
        max_latency_ms=round(1000 * tally.longest_s, 1) if tally.frames else None,
        drops=camera.drops,
        reconnects=camera.reconnects,
        events=camera.monitor.events,
        recording_problem=recording_problem,
    )


def _memory_mb() -> float | None:
    import psutil

    # A hardened service may see too little of /proc, and a decoder may end while it is being read.
    with suppress(psutil.Error, OSError):
        daemon = psutil.Process()
        total_bytes: int = sum(process.memory_full_info().pss for process in (daemon, *daemon.children(True)))
        return round(total_bytes / 1e6, 1)
    return None
