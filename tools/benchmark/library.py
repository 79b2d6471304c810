"""`apply` and `scan`, beside OpenCV. Times are CPU time, of all threads."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2

import edgekde
from edgekde.types import Size
from tests.support.daemon import EDGEKDE
from tools.benchmark import peer_loops
from tools.benchmark.inputs import FPS, LOOP_S, SIZES, header, images, row, shown, video

_REPEATS = 3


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
    header("H.264 file", "Decoding", "`scan` beyond it", "OpenCV loop beyond it", "Share", "Whole `scan`", "Whole loop")
    for size in (*SIZES[:3], Size(1280, 720), *SIZES[3:]):
        for name, walkers in (("quiet", 0), ("busy", 3)):
            loops = 2 if size.width > 2000 else 10
            scan_file(f"{shown(size)}, {name}", _looped(video(folder, size, walkers), loops), loops * LOOP_S * FPS)


def scan_file(name: str, path: Path, frames: int) -> None:
    """Each side's decoding is measured with its own library, and taken off."""
    from edgekde.pipeline import PipelineSettings, steps
    from edgekde.sources import Recording, SourceSettings

    with Recording(SourceSettings(source=str(path))) as recording:
        working = next(steps(recording, PipelineSettings())).mask.shape[::-1]
    runs = [lambda: list(edgekde.scan(path))]
    peers = (peer_loops.decode_with_pyav, peer_loops.plain_opencv, peer_loops.decode_with_opencv)
    runs += [lambda loop=loop: loop(str(path), working) for loop in peers]
    rounds = [[_cpu_s(run) for run in runs] for _ in range(_REPEATS)]
    ours, pyav, plain, opencv = (1e6 * min(each) / frames for each in zip(*rounds, strict=True))
    whole_ours = _process_cpu_s(*EDGEKDE, "scan", path, "--json")
    whole_plain = _process_cpu_s(sys.executable, peer_loops.__file__, "plain_opencv", path, *map(str, working))
    times = (f"{spent:,.0f} µs" for spent in (pyav, ours - pyav, plain - opencv))
    row(name, *times, f"{(ours - pyav) / (plain - opencv):.2f}", f"{whole_ours:.2f} s", f"{whole_plain:.2f} s")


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


def _process_cpu_s(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
