"""`apply` and `scan`, beside OpenCV. Times are CPU time, of all threads."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np

import edgekde
from edgekde.pipeline import PipelineSettings, steps
from edgekde.sources import Recording, SourceSettings
from edgekde.types import Size
from tests.support.daemon import EDGEKDE
from tools.benchmark import peer_loops
from tools.benchmark.inputs import FPS, LOOP_S, SIZES, header, images, row, shown, video

_REPEATS = 5
_SCAN_COLUMNS = (
    "H.264 file",
    "Bare decoding",
    "`scan` beyond bare decoding",
    "Loop beyond bare decoding",
    "Whole `scan`",
    "Whole loop",
)


def apply(_folder: Path) -> None:
    header("Frame", "Quiet, colour", "Quiet, grey", "Busy, colour", "Busy, grey")
    for size in SIZES:
        cells = []
        for walkers in (0, 3):
            colour = images(size, walkers)
            for frames in (colour, [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in colour]):
                ours, mog2 = edgekde.Subtractor(FPS), cv2.createBackgroundSubtractorMOG2(detectShadows=False)
                # The first loop is learning; after it, each side's best loop counts.
                loops = [
                    [_cpu_s(lambda: [None for image in frames if side.apply(image) is None]) for side in (ours, mog2)]  # noqa: B023
                    for _ in range(2 if size.width > 1000 else 6)
                ]
                ours_us, mog2_us = (1e6 * min(side[1:]) / len(frames) for side in zip(*loops, strict=True))
                cells.append(f"{ours_us:,.0f} µs ({mog2_us / ours_us:.1f} x)")
        row(shown(size), *cells)


def scan(folder: Path) -> None:
    header(*_SCAN_COLUMNS)
    for size in (*SIZES[:3], Size(1280, 720), *SIZES[3:]):
        for name, walkers in (("quiet", 0), ("busy", 3)):
            loops = 2 if size.width > 2000 else 10
            _scan_file(f"{shown(size)}, {name}", _looped(video(folder, size, walkers), loops))


def scan_files(paths: list[Path]) -> None:
    header(*_SCAN_COLUMNS)
    for path in paths:
        _scan_file(path.name, path)


def _scan_file(name: str, path: Path) -> None:
    """Each side's bare decoding is measured with its own library, on all cores, and taken off."""
    settings = PipelineSettings()

    def recording() -> Recording:
        return Recording(SourceSettings(source=str(path)))

    def count_frames() -> int:
        with recording() as frames:
            return sum(1 for _ in frames)

    with recording() as frames:
        working = next(steps(frames, settings)).mask.shape[::-1]
    runs = [lambda: list(edgekde.scan(path))]
    peers = (peer_loops.decode_with_pyav, peer_loops.plain_opencv, peer_loops.decode_with_opencv)
    runs += [lambda loop=loop: loop(str(path), working) for loop in peers]
    rounds = np.array([[_cpu_s(run) for run in runs] for _ in range(_REPEATS)]) * 1e6 / count_frames()
    ours, pyav, plain, opencv = rounds.min(axis=0)
    times = (f"{spent:,.0f} µs" for spent in (pyav, ours - pyav, plain - opencv))
    whole_ours = _process_times(*EDGEKDE, "scan", path, "--json")
    whole_plain = _process_times(sys.executable, peer_loops.__file__, "plain_opencv", path, *map(str, working))
    row(name, *times, whole_ours, whole_plain)


def _looped(path: Path, times: int) -> Path:
    target = path.with_suffix(".looped.mp4")
    with av.open(str(target), "w") as writer:
        stream = None
        for loop in range(times):
            with av.open(str(path)) as reader:
                stream = stream or writer.add_stream_from_template(reader.streams.video[0])
                for packet in reader.demux(video=0):
                    if packet.size:
                        packet.pts = packet.dts = packet.dts + round(loop * LOOP_S / packet.time_base)
                        packet.stream = stream
                        writer.mux(packet)
    return target


def _cpu_s(work: Callable[[], object]) -> float:
    began_s = time.process_time()
    work()
    return time.process_time() - began_s


def _process_times(*command: str | Path) -> str:
    """CPU, and then by the clock."""

    def run() -> tuple[float, float]:
        before, began_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.monotonic() - began_s

    return "{:.2f} s ({:.2f})".format(*min(run(), run()))
