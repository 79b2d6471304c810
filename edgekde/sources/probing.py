"""Finding cameras, and trying a source once."""

import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from edgekde.sources.capture import Capture, Ended, Offline
from edgekde.sources.errors import CaptureError
from edgekde.sources.live import usb
from edgekde.sources.settings import SourceSettings
from edgekde.types import Frame, InputError, Size

_SAMPLE_S = 1.5
_LISTING_S = 10


class Finding(NamedTuple):
    """A camera on this board: the `source` that names it, or None if the description is of a fault."""

    source: str | None
    description: str


class Trial(NamedTuple):
    """`fps` is None for a recording. `flat` is true if the picture is all one shade."""

    size: Size
    fps: float | None
    flat: bool


def find_cameras(dev: Path = Path("/dev")) -> list[Finding]:
    """Cameras attached to this board. The network is not searched."""
    found, boards = [], set()
    for device in usb.find_devices(dev):
        if isinstance(device, CaptureError):
            found.append(Finding(None, str(device)))
        elif device.board_source == "jetson":
            found.append(Finding(f"jetson:{sum(str(f.source).startswith('jetson') for f in found)}", device.name))
        elif device.board_source:
            boards.add(device.board_source)
        else:
            found.append(Finding(device.path, device.name))
    if shutil.which("rpicam-vid"):
        found += _list_pi_cameras()
    elif boards:
        found.append(Finding(None, "a Raspberry Pi camera needs rpicam-vid; install rpicam-apps"))
    return found


def _list_pi_cameras() -> list[Finding]:
    try:
        command = ["rpicam-vid", "--list-cameras"]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_LISTING_S)
    except OSError, subprocess.TimeoutExpired:
        return [Finding(None, "`rpicam-vid --list-cameras` gives no answer; check the camera's cable")]
    cameras = re.findall(r"^([0-9]+) : (\S+)", result.stdout + result.stderr, re.MULTILINE)
    return [Finding(f"rpicam:{number}", f"Raspberry Pi camera, {sensor}") for number, sensor in cameras]


def try_source(capture: Capture, settings: SourceSettings) -> Trial:
    """Reads as the daemon does, for a moment. Raises InputError, saying what to fix."""
    first = last = _next_frame(capture)
    count, until_s = 0, time.monotonic() + _SAMPLE_S
    while settings.is_live and (time.monotonic() < until_s or last.timestamp_s == first.timestamp_s):
        last, count = _next_frame(capture), count + 1
    fps = count / (last.timestamp_s - first.timestamp_s) if count else None
    luma = last.picture.luma
    return Trial(last.source_size, fps, flat=settings.is_live and int(luma.max()) - int(luma.min()) < 8)


def _next_frame(capture: Capture) -> Frame:
    item = capture.read(None)
    if isinstance(item, Frame):
        return item
    raise InputError(item.reason if isinstance(item, Offline) else (item or Ended()).fault or "it gives no picture")
