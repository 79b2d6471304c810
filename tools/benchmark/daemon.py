"""`edgekde run`, with RTSP cameras and Mosquitto on loopback."""

import re
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from edgekde.evaluation.live_cost import cpu_s
from edgekde.types import Size
from edgekde.web.guard import PAGE_HEADER
from tests.support.broker import Broker, Subscriber
from tests.support.daemon import DaemonProcess
from tests.support.rtsp import RtspServer
from tools.benchmark.inputs import header, row, shown, video

_SUBSTREAM, _MAIN_STREAM = Size(640, 360), Size(1920, 1080)
_WATCH_S = 10


class _Bench(NamedTuple):
    daemon: DaemonProcess
    heard: Subscriber
    online_s: float
    url: str

    @property
    def processes(self) -> list[psutil.Process]:
        return [psutil.Process(self.daemon.process.pid), *self.daemon.children]

    def load(self, meanwhile: Callable[[], object] = lambda: time.sleep(_WATCH_S)) -> str:
        """The share of one core that all its processes take."""
        processes, began_s = self.processes, time.monotonic()
        before = cpu_s(processes)
        meanwhile()
        return f"{(cpu_s(processes) - before) / (time.monotonic() - began_s):.1%}"

    def memory_mb(self) -> float:
        return memory_mb(self.processes)


def memory_mb(processes: list[psutil.Process]) -> float:
    """PSS as it would be with nothing else running: each resident page of a file is counted once, in full."""
    anonymous, files = 0, {}
    for process in processes:
        for mapping in process.memory_maps():
            anonymous += mapping.anonymous
            files[mapping.path] = max(files.get(mapping.path, 0), mapping.rss - mapping.anonymous)
    return (anonymous + sum(files.values())) / 1e6


@contextmanager
def running(path: Path, cameras: int, top: dict | None = None, **settings: object) -> Iterator[_Bench]:
    with (
        tempfile.TemporaryDirectory(dir=path.parent) as folder,
        Broker(Path(folder)) as broker,
        RtspServer(path) as server,
        DaemonProcess(Path(folder, "board")) as daemon,
    ):
        broker.start()
        heard = broker.subscribe()
        daemon.configure(broker, {f"c{n}": {"source": server.url, **settings} for n in range(cameras)}, **top or {})
        began_s = time.monotonic()
        daemon.start()
        online_s = heard.wait_for("edgekde/test/available", "online").at_s - began_s
        for number in range(cameras):
            heard.wait_for(f"edgekde/test/c{number}/status", "online")
        time.sleep(5)  # a camera learns more often in its first seconds
        yield _Bench(daemon, heard, online_s, server.url)


def run(folder: Path) -> None:
    header("Cameras", "CPU, quiet", "CPU, busy", "Memory, busy", "`online` after", "Sent while quiet")
    for size, cameras in [(_SUBSTREAM, 1), (_MAIN_STREAM, 1), (_SUBSTREAM, 4), (_SUBSTREAM, 16)]:
        with running(video(folder, size, 0), cameras) as bench:
            since, began_s = len(bench.heard.messages), time.monotonic()
            quiet = bench.load()
            # Topic and payload, and MQTT's few bytes around them.
            sent = sum(len(message.topic) + len(message.payload) + 7 for message in bench.heard.messages[since:])
            sent_per_s = sent / (time.monotonic() - began_s)
        with running(video(folder, size, 3), cameras) as bench:
            figures = bench.load(), f"{bench.memory_mb():.0f} MB", f"{bench.online_s:.2f} s"
        row(f"{cameras} x {shown(size)}", quiet, *figures, f"{sent_per_s:.0f} B/s")


def latency(folder: Path) -> None:
    """From the time of the frame that confirms motion. Bursts are off when `min_duration_s` is under 0.35."""
    path = video(folder, _SUBSTREAM, 1, visit_s=1, loop_s=4)
    header("Frames", "Events, from 4 cameras", "Frame to ON: median", "99th percentile", "Longest")
    with (
        running(path, 4, off_delay_s=0.5) as in_bursts,
        running(path, 4, off_delay_s=0.5, min_duration_s=0.34) as one_by_one,
    ):
        sides = {"In bursts while quiet": in_bursts.heard, "One by one": one_by_one.heard}
        starts = [len(heard.messages) for heard in sides.values()]
        time.sleep(100)
    for (name, heard), since in zip(sides.items(), starts, strict=True):
        delays_ms = list(_delays_ms(heard, since))
        row(name, len(delays_ms), *(f"{delay:.0f} ms" for delay in np.percentile(delays_ms, [50, 99, 100])))


def _delays_ms(heard: Subscriber, since: int) -> Iterator[float]:
    """A live frame's time is on the clock that the subscriber reads."""
    for message in heard.on("edgekde/test/+/events", since):
        if message.json["type"] == "new":
            taken_s, topic = message.json["timestamp_s"], message.topic.replace("/events", "/motion")
            on = next(each for each in heard.on(topic) if each.text == "ON" and each.at_s > taken_s - 0.05)
            yield 1000 * (on.at_s - taken_s)


def web(folder: Path) -> None:
    header("One busy camera", "CPU, nobody watching", "CPU, one viewer", "Pictures a second", "Memory")
    for size in (_SUBSTREAM, _MAIN_STREAM):
        with running(video(folder, size, 3), 1, {"web": {"enabled": True, "port": 0}}) as bench:
            url, pictures = re.search(r"http://\S+", bench.daemon.log)[0], []
            alone, watched = bench.load(), bench.load(lambda: _view(url, pictures))  # noqa: B023
            row(shown(size), alone, watched, f"{len(pictures) / _WATCH_S:.1f}", f"{bench.memory_mb():.0f} MB")


def _view(url: str, pictures: list[int]) -> None:
    opener, until_s = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.monotonic() + _WATCH_S
    while time.monotonic() < until_s:
        with opener.open(urllib.request.Request(f"{url}api/frame?camera=c0", headers={PAGE_HEADER: "1"})) as answer:
            pictures.append(len(answer.read()))
