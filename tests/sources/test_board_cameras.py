"""USB, Pi and Jetson cameras, against stand-ins."""

import errno
import fcntl
import os
from pathlib import Path

import numpy as np
import pytest

from edgekde.pictures.drawing import to_bgr
from edgekde.sources import Capture, Offline, SourceSettings
from edgekde.sources.live import usb
from edgekde.sources.probing import Finding, find_cameras
from edgekde.sources.worker.wire import CaptureError
from edgekde.types import Frame, Size
from tests.support.cameras import BoardCamera, UsbCamera, wait_for
from tests.support.cameras_stand_ins import v4l2_ioctl
from tests.support.videos import CARD_COLOURS, card, corners


@pytest.mark.parametrize("row_alignment", [64, 128], ids=["Pi 4", "Pi 5"])
def test_padded_rows_do_not_shear_the_picture(row_alignment, tmp_path, monkeypatch):
    settings = SourceSettings(source="rpicam:0", resolution="800x600", fps=30)
    with BoardCamera("rpicam", card(), tmp_path, monkeypatch, row_alignment), Capture(settings) as capture:
        frames = [wait_for(capture, Frame) for _ in range(3)]
    assert frames[-1].source_size == Size(896, 672)
    np.testing.assert_allclose(corners(to_bgr(frames[-1].picture)), CARD_COLOURS, atol=3)


def test_the_programs_own_complaint_is_passed_on(tmp_path, monkeypatch):
    BoardCamera("rpicam", card(), tmp_path, monkeypatch).kill()
    with Capture(SourceSettings(source="rpicam")) as capture:
        assert "no cameras available" in wait_for(capture, Offline).reason


@pytest.mark.parametrize(("source", "package"), [("rpicam", "rpicam-apps"), ("jetson", "gstreamer1.0-tools")])
def test_a_missing_program_names_its_package(source, package, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with Capture(SourceSettings(source=source)) as capture:
        assert f"install {package}" in wait_for(capture, Offline).reason


@pytest.mark.parametrize(("driver", "source"), [("unicam", "rpicam"), ("rp1-cfe", "rpicam"), ("tegra-video", "jetson")])
def test_a_boards_camera_opened_as_a_webcam_names_the_source_to_use(driver, source, tmp_path, monkeypatch):
    with (
        UsbCamera([card()], tmp_path, monkeypatch, driver) as camera,
        Capture(SourceSettings(source=camera.url)) as capture,
    ):
        assert f'use the source "{source}"' in wait_for(capture, Offline).reason


def test_what_is_no_camera_is_named_as_such(tmp_path):
    with pytest.raises(CaptureError, match="is not a camera"):
        usb.check_camera(os.devnull)
    with pytest.raises(CaptureError, match="plug the camera in"):
        usb.check_camera(str(tmp_path / "video0"))
    assert "group `video`" in str(usb.explain("/dev/video0", errno.EACCES))
    assert "in use" in str(usb.explain("/dev/video0", errno.EBUSY))


def test_cameras_are_listed_under_stable_names_without_their_metadata_nodes(tmp_path, monkeypatch):
    nodes = {
        "video0": v4l2_ioctl("uvcvideo"),
        "video1": v4l2_ioctl("uvcvideo", captures=False),
        "video2": v4l2_ioctl("unicam"),
        "video3": v4l2_ioctl("uvcvideo"),
        "video14": v4l2_ioctl("bcm2835-isp"),
    }
    for name in nodes:
        (tmp_path / name).touch()
    for link in ("by-id/usb-Test-video-index0", "by-path/platform-usb-0:1-video-index0"):
        (tmp_path / "v4l" / link).parent.mkdir(parents=True)
        (tmp_path / "v4l" / link).symlink_to("../../video0")
    (tmp_path / "rpicam-vid").write_text(
        "#!/bin/sh\necho 'Available cameras\n-----------------\n0 : imx708 [4608x2592 10-bit RGGB] (/base/soc)\n"
        "    Modes: SRGGB10_CSI2P : 1536x864 [120.13 fps - (768, 432)/3072x1728 crop]'\n"
    )
    (tmp_path / "rpicam-vid").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(fcntl, "ioctl", lambda fd, *rest: nodes[Path(f"/proc/self/fd/{fd}").readlink().name](fd, *rest))
    webcams = [
        Finding(str(tmp_path / "v4l/by-id/usb-Test-video-index0"), "Test Camera"),
        Finding(str(tmp_path / "video3"), "Test Camera"),
    ]
    assert find_cameras(tmp_path) == [*webcams, Finding("rpicam:0", "Raspberry Pi camera, imx708")]
    (tmp_path / "rpicam-vid").unlink()
    assert "install rpicam-apps" in find_cameras(tmp_path)[2].description
