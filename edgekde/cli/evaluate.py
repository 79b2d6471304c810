"""`edgekde evaluate`: masks scored against labelled footage."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from edgekde.config import CameraConfig, load_camera
from edgekde.detection.settings import Kernel
from edgekde.evaluation import LabelledScene, Method, Result, evaluate, find_scenes, sweep
from edgekde.evaluation.methods import CURVE_THRESHOLDS, SETTINGS, keys_of, suggestion
from edgekde.evaluation.peers import PEERS
from edgekde.evaluation.progress import progress_bar
from edgekde.evaluation.reports import as_json, as_text, printable
from edgekde.types import InputError

_SHORT_NAMES = {"default": "Subtractor", "kde": "KDESubtractor", "cluster": "ClusterPositionSubtractor"}
_NAMES = _SHORT_NAMES | {name.lower(): name for name in (*SETTINGS, *PEERS)}
_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder", type=Path, metavar="FOLDER", help="a labelled scene, in CDnet's layout or packed, or a folder of them"
    )
    add(
        "-m",
        "--method",
        action="append",
        default=[],
        metavar="NAME[,NAME]",
        help="default, kde, cluster, mog2 or knn (default: those of the first three that have the keys in --set)",
    )
    add("--peers", action="store_true", help="add OpenCV's MOG2 and KNN")
    add(
        "-s",
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE[,VALUE]",
        help="a setting, or values to sweep, such as kernel=all, bandwidth=20,40,60, threshold=paper or clusters=3,4",
    )
    add("-c", "--config", type=Path, metavar="FILE", help="take a camera's settings from this file")
    add("--camera", metavar="NAME", help="which camera of the config, if it has several")
    add("--fps", type=float, metavar="N", help="the footage's frame rate (default: a video's own, 25 for images)")
    add("--json", action="store_true", help="print the results as JSON")
    add("--by-scene", action="store_true", help="in a sweep, print each scene's measures as well as the means")
    add("--plot", type=Path, metavar="FILE", help="draw precision against recall in a .png, .svg or .pdf")
    add("--sheet", type=Path, metavar="FILE", help="draw the masks side by side in a .png, .svg or .pdf")
    add("--overwrite", action="store_true", help="let --plot and --sheet replace a file")


def run(args: argparse.Namespace) -> int:
    if args.fps is not None and not 0.001 <= args.fps <= 1000:
        raise InputError(f"--fps is {args.fps:g}; it must be from 0.001 to 1000")
    _check_pictures([path for path in (args.plot, args.sheet) if path], args.overwrite)
    # The folder stands in for the camera's source, and "." can never be mistaken for an address.
    camera = load_camera(args.config, args.camera, ".")
    grid = _grid(args.set)
    methods = _methods(_names(args.method, grid, args.peers), grid, camera)
    scenes = [
        replace(scene.seen_through(camera.geometry).ignoring(list(camera.ignore.values())), fps=args.fps or scene.fps)
        for scene in find_scenes(args.folder)
    ]
    on_curves = _curves(methods) if args.plot else []
    sheet = None
    if args.sheet:
        from edgekde.evaluation.sheets import Sheet

        sheet = Sheet(scenes, methods)
    with progress_bar() as progress:
        results = evaluate(scenes, [*methods, *on_curves], progress, sheet.observe if sheet else None)
    swept = any(len(values) > 1 for values in grid.values())
    _report(scenes, results[: len(methods)], args.json, args.by_scene or not swept)
    if args.plot or sheet:
        from edgekde.evaluation.plots import precision_recall, save

        if args.plot:
            save(precision_recall(results, methods), args.plot)
        if sheet:
            save(sheet.figure(), args.sheet)
    return 0


def _grid(assignments: Sequence[str]) -> dict[str, list[str]]:
    grid: dict[str, list[str]] = {}
    for assignment in assignments:
        key, _, listed = assignment.lower().partition("=")
        key, values = key.strip().replace("-", "_"), _items(listed)
        if not key or not values:
            raise InputError(f"--set {assignment!r} must be KEY=VALUE or KEY=VALUE,VALUE, such as bandwidth=20,40")
        grid.setdefault(key, []).extend(get_args(Kernel) if (key, values) == ("kernel", ["all"]) else values)
    return grid


def _items(listed: str) -> list[str]:
    return [item.strip() for item in listed.split(",") if item.strip()]


def _names(asked: Sequence[str], grid: dict[str, list[str]], peers: bool) -> list[str]:
    names = []
    for word in _items(",".join(asked).lower()):
        if word not in _NAMES:
            raise InputError(f"there is no method {word!r}; {suggestion(word, [*_SHORT_NAMES, 'mog2', 'knn'])}")
        names.append(_NAMES[word])
    names = names or [name for name in SETTINGS if set(grid) <= set(keys_of(name))] or list(SETTINGS)
    known = list(dict.fromkeys(key for name in names for key in keys_of(name)))
    for key in grid:
        if key not in known:
            raise InputError(f"--set: {key!r} is no setting of {' or '.join(names)}; {suggestion(key, known)}")
    return list(dict.fromkeys([*names, *(PEERS if peers else ())]))


def _methods(names: Sequence[str], grid: dict[str, list[str]], camera: CameraConfig) -> list[Method]:
    methods = []
    for name in names:
        configured = {key: getattr(camera, key) for key in keys_of(name) if key in keys_of("Subtractor")}
        methods += sweep(name, {key: values for key, values in grid.items() if key in keys_of(name)}, **configured)
    return methods


def _curves(methods: Sequence[Method]) -> list[Method]:
    """The other points of each method's curve."""
    from edgekde.evaluation.plots import MAX_CURVES, curve_label

    curves = {curve_label(method): method for method in methods}
    if len(curves) > MAX_CURVES:
        raise InputError(f"a plot holds at most {MAX_CURVES} curves, not {len(curves)}")
    return [
        method.replaced(threshold=threshold)
        for method in curves.values()
        for threshold in CURVE_THRESHOLDS.get(method.name, ())
    ]


def _check_pictures(paths: Sequence[Path], overwrite: bool) -> None:
    """Before the work, which may take an hour."""
    if paths and not find_spec("matplotlib"):
        raise InputError("--plot and --sheet need matplotlib: pip install 'edgekde[plot]'")
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise InputError("--plot and --sheet name the same file")
    for path in paths:
        if path.suffix.lower() not in _PICTURE_SUFFIXES:
            raise InputError(f"{path} must end in {', '.join(_PICTURE_SUFFIXES)}")
        if not os.access(f"{path.parent}/.", os.W_OK):
            raise InputError(f"{path} cannot be written: its folder is missing or read-only")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} exists; give another name, or add --overwrite")


def _report(scenes: Sequence[LabelledScene], results: Sequence[Result], in_json: bool, by_scene: bool) -> None:
    print(json.dumps(as_json(scenes, results), indent=2) if in_json else as_text(results, by_scene))
    for name, counts in results[0].counts.items():
        if not counts.tp + counts.fn:
            note = "has no foreground, so its recall, precision and F count as 0; judge it by FPR"
            print(f"edgekde: {printable(name)} {note}", file=sys.stderr)
