"""`edgekde run` beside Motion, both watching one RTSP camera at the same time. Needs Debian's motion."""

import subprocess
import time
from pathlib import Path

import psutil

from edgekde.evaluation.live_cost import cpu_s
from edgekde.types import Size
from tools.benchmark.daemon import memory_mb, running
from tools.benchmark.inputs import header, row, shown, video

_SETTLE_S, _WATCH_S = 8, 20
# Both examine ten frames a second with their default detection, and neither records.
_SETTINGS = {"framerate": 10, "movie_output": "off", "picture_output": "off", "webcontrol_port": 0, "stream_port": 0}


def motion(folder: Path) -> None:
    header("Camera", "edgekde's CPU", "Motion's CPU", "Motion's over ours", "edgekde's memory", "Motion's memory")
    for size in (Size(640, 360), Size(1920, 1080)):
        for name, walkers in (("quiet", 0), ("busy", 3)):
            row(f"{shown(size)}, {name}", *_compared(video(folder, size, walkers), size))


def _compared(path: Path, size: Size) -> list[str]:
    with running(path, 1) as bench:
        own = {"netcam_url": bench.url, "width": size.width, "height": size.height, "target_dir": path.parent}
        config = path.with_suffix(".conf")
        config.write_text("".join(f"{key} {value}\n" for key, value in (_SETTINGS | own).items()))
        with subprocess.Popen(["motion", "-n", "-c", config], stderr=subprocess.DEVNULL) as peer:
            try:
                sides = bench.processes, [psutil.Process(peer.pid)]
                time.sleep(_SETTLE_S)
                before = [cpu_s(side) for side in sides]
                time.sleep(_WATCH_S)
                ours, theirs = ((cpu_s(side) - start) / _WATCH_S for side, start in zip(sides, before, strict=True))
                memory = [f"{memory_mb(side):.0f} MB" for side in sides]
                return [f"{ours:.1%}", f"{theirs:.1%}", f"{theirs / ours:.2f}", *memory]
            finally:
                peer.terminate()
