"""Finding V4L2 cameras, and telling why one will give no picture."""

import errno
import fcntl
import os
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edgekde.sources.errors import CaptureError

# From linux/videodev2.h.
_CAPABILITY = struct.Struct("=16s32s32sIII12x")
_FORMAT = struct.Struct("=III32s4s16x")
_QUERYCAP = 0x80685600
_ENUM_FMT = 0xC0405602
_VIDEO_CAPTURE = 1

# Raw receivers for a ribbon cable. They open like a webcam, and then every read fails.
_BOARD_DRIVERS = {"unicam": "rpicam", "rp1-cfe": "rpicam", "tegra-video": "jetson", "tegra-camrtc-ca": "jetson"}
_BOARDS = {"rpicam": "Raspberry Pi", "jetson": "Jetson"}
_CODEC_DRIVERS = ("bcm2835-isp", "bcm2835-codec", "pispbe")


@dataclass(frozen=True)
class Device:
    path: str
    name: str
    driver: str
    captures: bool
    formats: tuple[bytes, ...]

    @property
    def board_source(self) -> str | None:
        """The source to use in place of this device, if it is a board's raw receiver."""
        return _BOARD_DRIVERS.get(self.driver)


def describe(path: str) -> Device:
    """Raises CaptureError, saying what to fix."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            return _query(path, descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise explain(path, error.errno) from None


def _query(path: str, descriptor: int) -> Device:
    driver, name, _, _, _, capabilities = _CAPABILITY.unpack(
        fcntl.ioctl(descriptor, _QUERYCAP, bytes(_CAPABILITY.size))
    )
    formats: list[bytes] = []
    # The list ends with an error.
    with suppress(OSError):
        while True:
            entry = fcntl.ioctl(descriptor, _ENUM_FMT, _FORMAT.pack(len(formats), _VIDEO_CAPTURE, 0, b"", b""))
            formats.append(_FORMAT.unpack(entry)[4])
    name, driver = (text.split(b"\0")[0].decode(errors="replace") for text in (name, driver))
    return Device(path, name, driver, bool(capabilities & _VIDEO_CAPTURE), tuple(formats))


def check_camera(path: str) -> Device:
    device = describe(path)
    if source := device.board_source:
        raise CaptureError(f'{path} is the raw receiver of a {_BOARDS[source]} camera; use the source "{source}"')
    if not device.captures or device.driver in _CODEC_DRIVERS:
        raise CaptureError(f"{path} ({device.name}) gives no pictures; `edgekde doctor` lists the devices that do")
    return device


def explain(path: str, code: int | None) -> CaptureError:
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return CaptureError(f"{path} is not there; plug the camera in, or find it with `edgekde doctor`")
    if code in (errno.EACCES, errno.EPERM):
        return CaptureError(f"no permission to use {path}; add this user to the group `video`")
    if code == errno.EBUSY:
        return CaptureError(f"{path} is in use by another program, or by another edgekde; stop that one")
    if code == errno.ENOSPC:
        return CaptureError(f"too little USB bandwidth for {path}; lower `resolution`, or use another port")
    if code == errno.ENOTTY:
        return CaptureError(f"{path} is not a camera; `edgekde doctor` lists the devices that are")
    return CaptureError(f"{path} gives no picture; check its cable and power, or try another `resolution`")


def find_devices(dev: Path = Path("/dev")) -> list[Device | CaptureError]:
    """Every device that gives pictures, under a name that survives replugging, and every one that would not open."""
    stable_paths = {link.resolve(): link for kind in ("by-path", "by-id") for link in dev.glob(f"v4l/{kind}/*")}
    nodes = [node for node in dev.glob("video*") if re.fullmatch("video[0-9]+", node.name)]
    found: list[Device | CaptureError] = []
    for node in sorted(nodes, key=lambda node: int(node.name.removeprefix("video"))):
        try:
            device = describe(str(stable_paths.get(node.resolve(), node)))
        except CaptureError as error:
            found.append(error)
            continue
        if device.captures and device.driver not in _CODEC_DRIVERS:
            found.append(device)
    return found
