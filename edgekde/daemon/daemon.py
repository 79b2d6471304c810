"""Starts the threads, watches over them, and stops them in time."""

import logging
import time
from typing import Protocol

from edgekde.config import Config
from edgekde.config.overrides import Overrides
from edgekde.daemon.camera import CameraThread
from edgekde.daemon.controls import Controls
from edgekde.daemon.history_output import HistoryOutput
from edgekde.daemon.identity import claim_node
from edgekde.daemon.mqtt_output import MqttOutput
from edgekde.history import History
from edgekde.monitor import Camera
from edgekde.types import InputError
from edgekde.waker import Waker

log = logging.getLogger(__name__)

# Each wake-up costs about as much as a quiet frame does, so ticks are rare, unless the stats need more of them.
_TICK_S, _TICKS_FOR_STATS = 1.0, 5
STUCK_S = 10.0
# From the start of a stop. It keeps a stop within 3 s.
_STOP_DEADLINE_S = 2.2


class Companion(Protocol):
    """Something that runs beside the cameras, such as the web page."""

    def start(self) -> None:
        """Raises InputError if it cannot."""

    def stop(self, timeout_s: float) -> None:
        """Also called if it never started."""


class Output(Protocol):
    """Something that listens to every camera, and must hear their last reports before the daemon ends."""

    @property
    def problems(self) -> list[str]: ...

    @property
    def stalled_s(self) -> float: ...

    @property
    def threads_remain(self) -> bool: ...

    def start(self) -> None: ...

    def tick(self) -> None:
        """Called about once a second. It must not wait."""

    def stop(self, began_s: float) -> None:
        """Call it once the cameras have been stopped. It returns within 2 s of `began_s`."""


class Daemon:
    """Runs once. To apply another config, stop it and make another. Add to `companions` before `run`."""

    def __init__(self, config: Config) -> None:
        self._stop_wanted = False
        self._waker, self._tick_s = Waker(), min(_TICK_S, config.mqtt.stats_interval_s / _TICKS_FOR_STATS)
        self.node = claim_node(config.node, config.state_dir)
        overrides = Overrides(self.node.folder, config.cameras)
        self.cameras = {name: Camera(name, camera, unattended=True) for name, camera in overrides.in_force.items()}
        self.controls = Controls(self.cameras, overrides)
        self.companions: list[Companion] = []
        self.history = History(config.history.folder_for(self.node.folder))
        self.has_broker = config.mqtt.host is not None
        self._recording = recording = HistoryOutput(self.history, config.history, self.controls)
        mqtt = [MqttOutput(config.mqtt, self.node, self.controls, recording)] if self.has_broker else []
        self._outputs: list[Output] = [*mqtt, recording]
        self._threads = [CameraThread(camera) for camera in self.cameras.values()]
        self._playing = list(self._threads)

    def problems(self) -> list[str]:
        """What is wrong just now, beyond any one camera, as sentences for the user."""
        return [problem for output in self._outputs for problem in output.problems]

    def request_stop(self) -> None:
        """Safe in a signal handler, and from any thread."""
        self._stop_wanted = True
        self._waker.wake()

    @property
    def stalled_s(self) -> float:
        """How long the slowest loop has gone without a turn. Retrying a camera or the broker counts as a turn."""
        now_s = time.monotonic()
        cameras_s = [now_s - thread.camera.progress_at_s for thread in self._playing]
        return max([*cameras_s, *(output.stalled_s for output in self._outputs)], default=0.0)

    @property
    def threads_remain(self) -> bool:
        """True after `run` if a thread is stuck, which could hang or crash the interpreter's exit."""
        return any(each.threads_remain for each in self._outputs) or any(each.is_alive() for each in self._threads)

    def run(self) -> None:
        """Until a stop is asked for, or every source has ended. Raises InputError if one ended in a fault."""
        if not self.has_broker:
            log.info("no broker is set, so motion is shown on the web page only")
        for output in self._outputs:
            output.start()
        try:
            for companion in self.companions:
                companion.start()
            for thread in self._threads:
                thread.start()
            # Only a stop that is asked for has a deadline. At the end of a file, its last clip is waited for.
            while (self._playing or self._recording.is_finishing) and not self._stop_wanted:
                self._waker.sleep(self._tick_s)
                self._look_after_cameras()
                for output in self._outputs:
                    output.tick()
        finally:
            self._stop()
        if not self._playing and (faults := [thread.fault for thread in self._threads if thread.fault]):
            raise InputError("; ".join(faults))

    def _look_after_cameras(self) -> None:
        for thread in list(self._playing):
            camera = thread.camera
            if not thread.is_alive():
                if thread.fatal:
                    raise InputError(f"{camera.name}: {thread.fatal}")
                self._playing.remove(thread)
                if thread.fault and self._playing:
                    log.error("%s: %s", camera.name, thread.fault)
            elif time.monotonic() - camera.progress_at_s > STUCK_S and camera.monitor.state.status == "online":
                camera.monitor.suspend("offline", "offline")
                log.error("%s: offline: the detector has been stuck for %g s", camera.name, STUCK_S)

    def _stop(self) -> None:
        began_s = time.monotonic()
        for camera in self.cameras.values():
            camera.stop()
        for output in self._outputs:
            output.stop(began_s)
        for companion in self.companions:
            companion.stop(began_s + _STOP_DEADLINE_S - time.monotonic())
        for thread in self._threads:
            if thread.is_alive():
                thread.join(began_s + _STOP_DEADLINE_S - time.monotonic())
        self.node.release()
        self._waker.close()
