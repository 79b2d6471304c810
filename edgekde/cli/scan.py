"""`edgekde scan`: the daemon's pipeline over recordings, as fast as it goes."""

import argparse
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from edgekde.cli.options import stored_overrides
from edgekde.config import CameraConfig, load_for_recording
from edgekde.config.environment import CONFIG_VARIABLE
from edgekde.scanning.assignments import with_assignments
from edgekde.scanning.finding import Search
from edgekde.scanning.formats import Csv, Format, JsonLines, Tables, counted
from edgekde.scanning.jobs import Job
from edgekde.scanning.progress import progress_bar
from edgekde.scanning.summary import Results, warn
from edgekde.scanning.workers import run_jobs
from edgekde.sources.recordings.clock import check_rate
from edgekde.sources.recordings.folders import FOLDER_FPS
from edgekde.types import InputError

# Each is a process with a detector in it, so a slip of the finger could exhaust the memory.
_MAX_JOBS = 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a video, a folder of videos, or a folder of numbered images")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print a line of JSON for each event")
    formats.add_argument("--csv", action="store_true", help="print a row of CSV for each event")
    add("--clips", type=Path, metavar="DIR", help="cut each event out into this folder; nothing is overwritten")
    add("--continuous", action="store_true", help="read the files as one timeline, as for a recorder's segments")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting, as in sensitivity=0.7")
    add("-c", "--config", type=Path, metavar="FILE", help="take a camera's settings from this file")
    add("--camera", metavar="NAME", help="which camera of the config, if it has several")
    add("--fps", type=float, metavar="N", help=f"the rate of a bare stream, or of images ({FOLDER_FPS} by default)")
    add("-j", "--jobs", type=int, metavar="N", help="how many cores to use (default: all)")
    add("-o", "--output", type=Path, metavar="VIDEO", help="write an .mp4, .mkv or .mov with the mask and boxes drawn")
    add("--overwrite", action="store_true", help="let --output replace a file, other than the input")


def run(args: argparse.Namespace) -> int:
    camera = with_assignments(_camera(args), args.set)
    search = Search(args.files, args.clips)
    if search.left_out:
        suffixes = ", ".join(suffix for suffix, _ in search.left_out.most_common())
        warn(f"left out {counted(search.left_out.total(), 'other file')} ({suffixes}); name one to have it scanned")
    cores = (os.process_cpu_count() or 1) if args.jobs is None else args.jobs
    jobs = _plan(args, search.recordings, camera, cores)
    output: Format = JsonLines() if args.json else Csv(camera.lines) if args.csv else Tables(name_files=len(jobs) > 1)
    results = Results(jobs, output)
    try:
        with progress_bar(jobs) as show_progress, closing(run_jobs(jobs, cores)) as all_news:
            for index, news in all_news:
                show_progress(index, news)
                results.take(index, news)
    except KeyboardInterrupt:
        results.give_up()
        _print_summary(results, search, output)
        raise
    _print_summary(results, search, output)
    return 1 if results.has_faults else 0


def _print_summary(results: Results, search: Search, output: Format) -> None:
    if len(search.recordings) > 1:
        print("", *results.summary(), sep="\n", file=sys.stdout if isinstance(output, Tables) else sys.stderr)


def _camera(args: argparse.Namespace) -> CameraConfig:
    """As the daemon would run it. With no config, nothing says that the recordings are of one of its cameras."""
    # Each job names its own files, so any source that is not a live camera will do.
    config = load_for_recording(args.config, args.camera, os.curdir)
    cameras = config.cameras
    if (args.config or os.environ.get(CONFIG_VARIABLE)) and (overrides := stored_overrides(config)):
        cameras = overrides.in_force
        if any(overrides.lines()):
            warn(f"using the overrides in {overrides.path}; `edgekde check` lists them")
    return next(iter(cameras.values()))


def _plan(args: argparse.Namespace, recordings: list[Path], camera: CameraConfig, cores: int) -> list[Job]:
    """Refuses bad options before any file is scanned."""
    if args.jobs is not None and not 1 <= args.jobs <= _MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {_MAX_JOBS}")
    if args.fps is not None:
        check_rate(args.fps)
    timelines = [tuple(recordings)] if args.continuous else [(path,) for path in recordings]
    if args.output:
        if len(timelines) > 1:
            raise InputError("--output writes one video; give one recording, or add --continuous")
        _check_output(args.output, recordings, args.overwrite)
    if args.clips:
        _make_clips_folder(args.clips)
    cores_each = max(1, cores // len(timelines))
    return [Job(paths, camera, args.fps, cores_each, args.clips, args.output) for paths in timelines]


def _make_clips_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"--clips: {folder} cannot be used as a folder: {error.strerror}") from None


def _check_output(output: Path, recordings: list[Path], overwrite: bool) -> None:
    try:
        if not output.exists():
            return
        is_input = any(path.exists() and output.samefile(path) for path in recordings)
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}") from None
    if is_input:
        raise InputError(f"{output} is the input; give --output another name")
    if not overwrite:
        raise InputError(f"{output} exists; give --output another name, or add --overwrite")
