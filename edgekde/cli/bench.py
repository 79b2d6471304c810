"""`edgekde bench`: how fast this machine runs each stage."""

import argparse
import json
import os
import platform
import re
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import cv2

from edgekde import synthetic
from edgekde.config import CameraConfig, load_camera
from edgekde.evaluation.live_cost import live_share
from edgekde.evaluation.timing import Timing, time_mog2, time_pipeline
from edgekde.pictures.drawing import fitted
from edgekde.pictures.video_writer import VideoWriter
from edgekde.sources import Recording
from edgekde.types import InputError, Size, check_size

_FPS = 10
_DEFAULT_SIZE = "640x360"
_LONGEST_LIVE_S = 3600
_USABLE = 0.7  # of the cores; the rest is for busy spells, and for the system
_STAGE_NAMES = {
    "decode": "Decoding",
    "detect": "Scaling and detection",
    "events": "Objects and events",
    "png": "PNG masks",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="a video or image folder (default: a generated scene)")
    parser.add_argument("--size", metavar="WxH", help=f"the size of the generated scene (default: {_DEFAULT_SIZE})")
    parser.add_argument("--frames", type=int, default=300, metavar="N", help="stop after this many (default: 300)")
    parser.add_argument(
        "--live",
        type=float,
        default=10,
        metavar="SECONDS",
        help="also play it in real time for this long (default: 10)",
    )
    parser.add_argument("-c", "--config", type=Path, metavar="FILE", help="take a camera's settings from this file")
    parser.add_argument("--camera", metavar="NAME", help="which camera of the config, if it has several")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> int:
    if args.frames < 1:
        raise InputError(f"--frames must be 1 or more, not {args.frames}")
    if not 0 <= args.live <= _LONGEST_LIVE_S:
        raise InputError(f"--live must be from 0 to {_LONGEST_LIVE_S} seconds")
    if args.file and args.size:
        raise InputError("--size is for the generated scene; a file is timed at its own size")
    with tempfile.TemporaryDirectory(prefix="edgekde-") as folder:
        video = Path(args.file).absolute() if args.file else Path(folder, "scene.mp4")
        camera = load_camera(args.config, args.camera, str(video))
        if not args.file:
            _write_scene(video, _parse_size(args.size or _DEFAULT_SIZE), args.frames)
        _measure(camera, args.frames, args.live, args.json)
    return 0


def _parse_size(text: str) -> Size:
    match = re.fullmatch(r"\s*(\d{1,6})\s*x\s*(\d{1,6})\s*", text, re.IGNORECASE)
    if not match:
        raise InputError(f"--size must be a width and a height, such as 1280x720, not {text!r}")
    return check_size(int(match[1]), int(match[2]))


def _write_scene(path: Path, size: Size, frames: int) -> None:
    print("Generating a scene...", file=sys.stderr)
    # In a child, so that the encoder's memory is not counted as ours.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_encode_scene, path, size, frames).result()


def _encode_scene(path: Path, size: Size, frames: int) -> None:
    drawn = Size(*(max(32, side) for side in fitted(size, 640)))
    with VideoWriter(path, _FPS) as video:
        for index, (image, _) in enumerate(islice(synthetic.demo(drawn, _FPS), frames)):
            video.write(cv2.resize(image, size), index / _FPS)
        video.finish()


def _measure(camera: CameraConfig, frames: int, live_s: float, as_json: bool) -> None:
    with Recording(camera) as recording:
        timing = time_pipeline(islice(recording, frames), camera)
    memory_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    with Recording(camera) as recording:
        mog2_ms = time_mog2(islice(recording, frames), (timing.size, timing.working_size))
    share = live_share(camera, live_s) if live_s else None
    cameras = int(_USABLE * (os.process_cpu_count() or 1) / share) if share else None
    if as_json:
        figures = {**vars(timing), "fps": 1000 / timing.total_ms, "peak_memory_mb": memory_mb}
        figures |= {"live_core_share": share, "live_cameras": cameras}
        print(json.dumps({**figures, "mog2_ms": {_shown(size): spent for size, spent in mog2_ms.items()}}))
    else:
        _print_report(timing, memory_mb, mog2_ms)
        if share:
            print(
                f"At a live pace it takes {share:.1%} of one core, so this processor could take {cameras} such cameras."
            )


def _shown(size: Size) -> str:
    return f"{size.width}x{size.height}"


def _print_report(timing: Timing, memory_mb: float, mog2_ms: dict[Size, float]) -> None:
    print(
        f"{timing.frames} frames of {_shown(timing.size)}, {timing.frames_with_motion} with motion, "
        f"examined at {_shown(timing.working_size)} on {platform.machine()}\n"
    )
    rows = {_STAGE_NAMES[stage]: spent for stage, spent in timing.stages_ms.items()}
    rows["All stages"] = timing.total_ms
    rows.update({f"OpenCV MOG2 at {_shown(size)}": spent for size, spent in mog2_ms.items()})
    print(f"{'':28}{'CPU ms a frame':>16}{'Frames a second':>18}")
    for name, spent in rows.items():
        print(f"{name:28}{spent:16.3f}{f'{1000 / spent:,.0f}' if spent else '-':>18}")
    print(f"\nPeak memory: {memory_mb:.0f} MB")
