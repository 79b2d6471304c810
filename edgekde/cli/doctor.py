"""`edgekde doctor`: lists this board's cameras, tries each source and the broker, and says what to fix."""

import argparse
import os
import shutil
import textwrap
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from edgekde.cli.options import add_config_arguments, config_from
from edgekde.config import Config
from edgekde.daemon.identity import find_node_folder
from edgekde.mqtt.access import try_access
from edgekde.mqtt.connect import try_broker
from edgekde.sources import Capture, SourceSettings
from edgekde.sources.probing import find_cameras, try_source
from edgekde.types import InputError

# A main stream costs several times as much to decode, and detection gains nothing from it.
_HEAVY_PIXELS = 1280 * 960
_AT_ONCE = 4
_OF_CLIPS = "/clip_source"


class _Verdict(NamedTuple):
    mark: Literal["ok", "note", "FIX"]
    text: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def run(args: argparse.Namespace) -> int:
    config = config_from(args, complete=False)
    sections: dict[str, Callable[[], list[_Verdict]]] = {
        "Cameras on this board": _attached_cameras,
        "Sources": lambda: _sources(config),
        "Broker": lambda: [_broker(config)],
        "State folder": lambda: [_state_folder(config.state_dir)],
    }
    if any(camera.record for camera in config.cameras.values()):
        sections["History"] = lambda: [_history(config)]
    faults = 0
    for heading, examine in sections.items():
        print(heading, flush=True)
        for mark, text in examine():
            print(f"  {mark:4}  {textwrap.indent(text, ' ' * 8).lstrip()}", flush=True)
            faults += mark == "FIX"
    print({0: "Nothing to fix.", 1: "1 thing to fix."}.get(faults, f"{faults} things to fix."))
    return 1 if faults else 0


def _attached_cameras() -> list[_Verdict]:
    found = [
        _Verdict("ok", f'{description}: source = "{source}"') if source else _Verdict("note", description)
        for source, description in find_cameras()
    ]
    return found or [_Verdict("note", "none found (the network is not searched)")]


def _sources(config: Config) -> list[_Verdict]:
    if not config.cameras:
        return [_Verdict("note", "none to try; give --config or --source")]
    cameras: list[tuple[str, SourceSettings]] = list(config.cameras.items())
    cameras += [(f"{name}{_OF_CLIPS}", each.clip_stream) for name, each in config.cameras.items() if each.clip_stream]
    verdicts = []
    for start in range(0, len(cameras), _AT_ONCE):
        # The captures close before the pool is waited for, so that Ctrl-C is prompt.
        with ThreadPoolExecutor(_AT_ONCE) as pool, ExitStack() as captures:
            trials = [
                pool.submit(_source, name, camera, captures.enter_context(Capture(camera)))
                for name, camera in cameras[start : start + _AT_ONCE]
            ]
            verdicts += [trial.result() for trial in trials]
    return verdicts


def _source(name: str, camera: SourceSettings, capture: Capture) -> _Verdict:
    subject = f"{name} ({camera.shown_source})"
    try:
        (width, height), fps, flat = try_source(capture, camera)
    except InputError as error:
        return _Verdict("FIX", f"{subject}\n{error}")
    lines = [f"{subject}: {width}x{height}" + (f", {fps:.0f} frames a second" if fps else "")]
    if flat:
        lines.append("the picture is all one shade; check the light, the lens cap and any privacy mode")
    if camera.address.kind in ("rtsp", "http") and width * height > _HEAVY_PIXELS and not name.endswith(_OF_CLIPS):
        lines.append(
            "the camera's smaller stream (about 640x360) would cost far less to decode; this one can be `clip_source`"
        )
    return _Verdict("ok" if len(lines) == 1 else "note", "\n".join(lines))


def _broker(config: Config) -> _Verdict:
    if not config.mqtt.host:
        return _Verdict("note", "none to try; give --broker, or host under [mqtt]")
    if problem := try_broker(config.mqtt):
        return _Verdict("FIX", problem)
    # A node that has never run has no name yet, so no access list can name it.
    node = "unnamed"
    with suppress(InputError):
        if folder := find_node_folder(config.node, config.state_dir):
            node = folder.name
    if refusals := try_access(config.mqtt, node):
        return _Verdict("FIX", "\n".join(refusals))
    return _Verdict("ok", f"{config.mqtt.address} accepts the connection{', with TLS' if config.mqtt.uses_tls else ''}")


def _writable_place(folder: Path) -> Path | None:
    """The folder, or the nearest one above it that exists, if that may be written."""
    # os.path, since it takes a folder that may not be entered as absent.
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))  # noqa: PTH110
    return nearest if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK) else None


def _history(config: Config) -> _Verdict:
    folder, least_mb = config.history.folder or config.state_dir, config.history.min_free_mb
    if not (place := _writable_place(folder)):
        return _Verdict("FIX", f"{folder} cannot be written; set folder under [history]")
    if config.history.folder and not folder.parent.is_dir():
        return _Verdict("FIX", f"{folder.parent} does not exist; mount its disk, or make that folder")
    free_mb = shutil.disk_usage(place).free / 1e6
    if free_mb < least_mb:
        return _Verdict("FIX", f"{folder} has {free_mb:.0f} MB free, and history.min_free_mb is {least_mb:g}")
    return _Verdict("ok", f"{folder} has {free_mb:.0f} MB free")


def _state_folder(folder: Path) -> _Verdict:
    if _writable_place(folder):
        return _Verdict("ok", str(folder))
    return _Verdict("FIX", f"{folder} cannot be written, so unsent events would not outlast a stop; set state_dir")
