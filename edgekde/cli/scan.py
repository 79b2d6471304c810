"""`edgekde scan`: the daemon's pipeline over a recording, as fast as it goes."""

import argparse
import json
import os
import sys
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path

from edgekde.cli.options import stored_overrides
from edgekde.config import CameraConfig, load_for_recording
from edgekde.config.environment import CONFIG_VARIABLE
from edgekde.monitor import Camera, CameraState, Outcome
from edgekde.pictures.drawing import (
    IGNORE_AREA_COLOUR,
    MOTION_COLOUR,
    ZONE_COLOUR,
    annotate,
    draw_label,
    draw_outline,
)
from edgekde.pictures.video_writer import VideoWriter
from edgekde.pipeline import DamagedRecordingError, in_batches
from edgekde.sources import Recording
from edgekde.sources.recordings.folders import FOLDER_FPS
from edgekde.types import Frame, Image, InputError
from edgekde.types.events import Event


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a video file, or a folder of numbered images")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each event, as it ends")
    parser.add_argument("-c", "--config", type=Path, metavar="FILE", help="take a camera's settings from this file")
    parser.add_argument("--camera", metavar="NAME", help="which camera of the config, if it has several")
    parser.add_argument(
        "--fps",
        type=float,
        metavar="N",
        help=f"the rate of a bare stream, or of a folder's images ({FOLDER_FPS} by default)",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="VIDEO", help="write an .mp4, .mkv or .mov with the mask and boxes drawn"
    )
    parser.add_argument("--overwrite", action="store_true", help="let --output replace a file, other than the input")


def run(args: argparse.Namespace) -> int:
    camera = _camera(args)
    events: list[Event] = []
    damage = None
    length_s = None
    with ExitStack() as stack:
        recording = stack.enter_context(Recording(camera, fps=args.fps))
        source = Path(camera.address.target)
        if args.fps is not None and recording.has_timestamps:
            print(
                "edgekde: --fps is for image folders and bare streams; this video's own times are used", file=sys.stderr
            )
        video = None
        if args.output:
            _check_output(args.output, source, args.overwrite)
            video = stack.enter_context(VideoWriter(args.output, recording.fps))
        frames = stack.enter_context(closing(_with_progress(recording))) if sys.stderr.isatty() else recording
        try:
            for report in Camera("recording", camera).play(frames if video else in_batches(frames, camera)):
                if report.outcome:
                    length_s = report.timestamp_s
                    if video:
                        video.write(_draw(report.outcome, report.state, camera), length_s)
                if event := report.ended:
                    if args.json:
                        print(_json_line(event), flush=True)
                    else:
                        events.append(event)
        except DamagedRecordingError as error:
            damage = error
        if video:
            video.finish()
    if not args.json and length_s is not None:
        _print_table(events, length_s + 1 / recording.fps, whole=not damage)
    if damage:
        raise damage
    return 0


def _camera(args: argparse.Namespace) -> CameraConfig:
    """As the daemon would run it. With no config, nothing says that the recording is of one of its cameras."""
    # A folder named 0 or 2024 is a folder here, not a camera's index.
    config = load_for_recording(args.config, args.camera, f"./{args.file}" if args.file.isdecimal() else args.file)
    cameras = config.cameras
    if (args.config or os.environ.get(CONFIG_VARIABLE)) and (overrides := stored_overrides(config)):
        cameras = overrides.in_force
        if any(overrides.lines()):
            print(f"edgekde: using the overrides in {overrides.path}; `edgekde check` lists them", file=sys.stderr)
    return next(iter(cameras.values()))


def _check_output(output: Path, source: Path, overwrite: bool) -> None:
    try:
        if not output.exists():
            return
        is_input = output.samefile(source)
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}") from None
    if is_input:
        raise InputError(f"{output} is the input; give --output another name")
    if not overwrite:
        raise InputError(f"{output} exists; give --output another name, or add --overwrite")


def _with_progress(recording: Recording) -> Generator[Frame, None, None]:
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), "frames", progress.TimeRemainingColumn())
    # Lines for the same terminal must pass above the bar; lines for a pipe must be left alone.
    console = Console(stderr=True, soft_wrap=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=recording.frame_count)
        for frame in recording:
            yield frame
            bar.advance(task)


def _draw(outcome: Outcome, state: CameraState, camera: CameraConfig) -> Image:
    image = annotate(outcome.frame.picture, outcome.mask, outcome.observation)
    for area in camera.ignore.values():
        draw_outline(image, area.points, IGNORE_AREA_COLOUR)
    for name, zone in camera.zones.items():
        draw_outline(image, zone.points, MOTION_COLOUR if name in state.zones else ZONE_COLOUR)
    if state.motion:
        draw_label(image, "motion ON")
    return image


def _json_line(event: Event) -> str:
    times = {name: round(getattr(event, name), 6) for name in ("start", "end", "announced")}
    zones = {
        zone: [{"start": round(motion.start, 6), "end": round(motion.end, 6)} for motion in stretches]
        for zone, stretches in event.by_zone.items()
    }
    shape = {"extent": event.extent, "peak_area": round(event.peak_area, 6), "size": event.size}
    return json.dumps({**times, **shape, "zones": zones, "objects": [each._asdict() for each in event.objects]})


def clock_time(time_s: float) -> str:
    """As a player shows it: 1:02.5, or 1:01:02.5."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"


def _print_table(events: list[Event], length_s: float, whole: bool) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    if events:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for heading in ("Event", "Start", "End", "Length", "Peak area", "Extent (x1, y1, x2, y2)"):
            table.add_column(heading, justify="right", overflow="fold")
        if zoned := any(event.zones for event in events):
            table.add_column("Zones", overflow="fold")
        for number, event in enumerate(events, 1):
            times = (clock_time(event.start), clock_time(event.end), f"{event.duration_s:.1f} s")
            zones = ["\n".join(f"{z} {clock_time(start)}-{clock_time(end)}" for z, start, end in event.zones)] * zoned
            table.add_row(str(number), *times, f"{event.peak_area:.1%}", ", ".join(map(str, event.extent)), *zones)
        Console(markup=False, emoji=False, highlight=False).print(table)
    count = {0: "No events", 1: "1 event"}.get(len(events), f"{len(events)} events")
    print(f"{count} in {clock_time(length_s)}" + ("." if whole else ", not counting what could not be read."))
