"""One daemon with its own cameras, broker, disk and clock, and the ways to harm and mend them."""

import itertools
import random
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from tests.support.broker import Broker
from tests.support.cameras import MjpegServer, multipart
from tests.support.daemon import DaemonProcess, SteppedClock
from tests.support.rtsp import RtspServer
from tests.support.scenes import FPS
from tools.soaking.archive import MIN_FREE_MB, Archive
from tools.soaking.faults import CAMERAS, RECORDED_CAMERAS, RTSP_CAMERAS, Fault

CLOCK_OFFSETS_S = (0, -10, 10, -3600, 90 * 86_400)
# After a restart, Mosquitto 2.0 gives an anonymous subscriber its `topic` rules only once it is back, and until then
# drops the messages that it should keep for it. A `pattern` rule holds throughout.
_READ_ALL, ALLOW_ALL = "pattern read #", "pattern readwrite #"
_DISK_SIZE = "12m"


class Board:
    """`faults` has the fault that each part has now, with the time when it began. Needs the right to mount a tmpfs."""

    def __init__(
        self, stack: ExitStack, folder: Path, videos: list[Path], broker_hangs_up: bool, history_mb: int
    ) -> None:
        self.faults: dict[str, tuple[str, float]] = {}
        self.broker_mended: tuple[str, float] = ("", 0.0)
        self.kills_s: list[float] = []
        self.started_s = 0.0

        # With no limit on its queue, Mosquitto hangs up on a client after denying its message.
        queue = f"max_queued_messages {0 if broker_hangs_up else 1_000_000}"
        self.broker = stack.enter_context(Broker(folder / "broker"))
        self.broker.configure(queue, persistent=True, access_list=True).start()
        self.subscriber = self.broker.subscribe(lasting=True)
        # Mosquitto saves as it stops, so from here on a crash cannot make it forget the subscriber.
        self.broker.stop()
        self.broker.start()

        self.cameras = {
            name: stack.enter_context(
                RtspServer(video, sound=True) if name in RTSP_CAMERAS else MjpegServer(_images(video), FPS)
            )
            for name, video in zip(CAMERAS, videos, strict=True)
        }
        self._clock = SteppedClock(folder)
        self.daemon = DaemonProcess(folder / "daemon")
        self.daemon.state_dir.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={_DISK_SIZE}", "tmpfs", self.daemon.state_dir], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", self.daemon.state_dir])
        stack.enter_context(self.daemon)
        cameras = {name: {"source": camera.url, "off_delay_s": 2} for name, camera in self.cameras.items()}
        for name in RECORDED_CAMERAS:
            cameras[name] |= {"record": True, "snapshots": True}
        history = {"max_size_mb": history_mb, "min_free_mb": MIN_FREE_MB}
        self.archive = Archive(self.daemon.state_dir / "soak/history", history_mb)
        # At this level the log names each event message, which shows what a killed daemon had made.
        self.daemon.configure(
            self.broker, cameras, {"stats_interval_s": 1}, node="soak", log_level="debug", history=history
        )
        self._start_daemon()

    def harm(self, fault: Fault, rng: random.Random) -> bool:
        """False if there was nothing to harm."""
        self.faults[fault.part] = fault.kind, time.monotonic()
        camera = self.cameras.get(fault.part)
        match fault.kind:
            case "stream stalled" | "camera silent":
                camera.freeze()
            case "camera killed":
                camera.kill()
            case "decoder killed":
                return self._kill_decoder(camera.port)
            case "picture frozen":
                frozen = multipart(rng.choice(camera.jpegs))
                camera.wrap = lambda _jpeg: frozen
            case "lens covered":
                covers = itertools.cycle(_covered(camera.jpegs[0]))
                camera.wrap = lambda _jpeg: next(covers)
            case "broker stopped":
                self.broker.stop()
            case "broker frozen" | "broker crashed":
                self.broker.freeze()
            case "broker denies all":
                self.broker.set_access_list(_READ_ALL)
            case "broker denies events":
                # The subscriber may still read them, or what the broker had already taken would be withheld.
                states = ("available", "stats", "+/status", "+/view", "+/motion", "+/mask", "+/snapshot", "+/+/state")
                allowed = (f"topic write edgekde/soak/{topic}" for topic in states)
                self.broker.set_access_list(_READ_ALL, "topic write homeassistant/#", *allowed)
            case "disk full":
                with suppress(OSError), (self.daemon.state_dir / "filler").open("wb", buffering=0) as filler:
                    while filler.write(bytes(1 << 20)):
                        pass
            case "daemon killed":
                self.daemon.kill()
                self.kills_s.append(time.monotonic())
            case "clock stepped":
                self._clock.set(rng.choice(CLOCK_OFFSETS_S))
        return True

    def mend(self, fault: Fault) -> None:
        camera = self.cameras.get(fault.part)
        match fault.kind:
            case "stream stalled" | "camera silent":
                camera.thaw()
            case "camera killed":
                camera.start()
            case "picture frozen" | "lens covered":
                camera.wrap = multipart
            case "broker stopped":
                self.broker.start()
            case "broker frozen":
                self.broker.thaw()
            case "broker crashed":
                self.broker.kill()
                self.broker.start()
            case "broker denies all" | "broker denies events":
                self.broker.set_access_list(ALLOW_ALL)
            case "disk full":
                (self.daemon.state_dir / "filler").unlink(missing_ok=True)
            case "daemon killed":
                self._start_daemon()
        del self.faults[fault.part]
        if fault.part == "broker":
            self.broker_mended = fault.kind, time.monotonic()

    def fault_of(self, part: str) -> tuple[str | None, float]:
        """Its kind, and for how long it has lasted."""
        kind, since_s = self.faults.get(part, (None, time.monotonic()))
        return kind, time.monotonic() - since_s

    def _start_daemon(self) -> None:
        self.daemon.start(env=self._clock.env)
        self.started_s = time.monotonic()

    def _kill_decoder(self, port: int) -> bool:
        for child in self.daemon.children if self.daemon.process.poll() is None else ():
            with suppress(psutil.Error):
                if any(link.raddr and link.raddr.port == port for link in child.net_connections()):
                    child.kill()
                    return True
        return False  # It was between two attempts.


def _images(video: Path) -> list[np.ndarray]:
    with av.open(str(video)) as container:
        return [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]


def _covered(jpeg: bytes) -> list[bytes]:
    """A grey cloth, with a sensor's noise."""
    shape, rng = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape, np.random.default_rng(0)
    return [multipart(cv2.imencode(".jpg", rng.integers(118, 124, shape, np.uint8))[1].tobytes()) for _ in range(13)]
