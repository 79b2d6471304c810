"""USB, Pi and Jetson cameras, against stand-ins."""

import ctypes
import errno
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest

from edgekde.pictures.drawing import to_bgr
from edgekde.sources import Capture, Offline, SourceSettings
from edgekde.sources.errors import CaptureError
from edgekde.sources.geometry import Geometry
from edgekde.sources.live import usb
from edgekde.sources.live.sensor_modes import pi_modes, widest_mode
from edgekde.sources.live.stream_decoder import StreamDecoder
from edgekde.sources.probing import Finding, find_cameras
from edgekde.types import Frame, Picture, Size
from tests.support.cameras import BoardCamera, UsbCamera, wait_for
from tests.support.cameras_stand_ins import PI_SENSORS, v4l2_ioctl
from tests.support.videos import CARD_COLOURS, card, corners, write_video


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


def test_a_webcams_uncompressed_frames_are_decoded(tmp_path):
    with av.open(str(write_video(tmp_path / "a.avi", [card()], codec="rawvideo", pixel_format="yuyv422"))) as device:
        decoder = StreamDecoder(device.streams.video[0].codec_context, Geometry())
        [(frame, time_s)] = decoder.decode(next(device.demux()), 7.5)
    planes, full_range, size = decoder.picture(frame)
    luma, *chroma = (np.reshape(plane.rows, (-1, plane.stride))[:, : plane.width] for plane in planes)
    assert (time_s, size) == (7.5, Size(320, 180))
    np.testing.assert_allclose(corners(to_bgr(Picture(luma, chroma, full_range))), CARD_COLOURS, atol=4)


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


@pytest.mark.parametrize(
    ("kind", "sensor", "size"),
    [
        ("rpicam", "imx219", Size(640, 480)),
        ("rpicam", "imx708", Size(640, 360)),
        ("rpicam", "imx477", Size(640, 480)),
        ("jetson", "imx219", Size(640, 480)),
        ("jetson", "imx477", Size(640, 360)),
    ],
)
def test_the_sensors_whole_view_is_shown(kind, sensor, size, tmp_path, monkeypatch):
    framed = np.pad(np.zeros((192, 192, 3), np.uint8), ((4, 4), (4, 4), (0, 0)), constant_values=255)
    with (
        BoardCamera(kind, framed, tmp_path, monkeypatch, sensor=sensor),
        Capture(SourceSettings(source=kind)) as capture,
    ):
        frame = wait_for(capture, Frame)
    luma = frame.picture.luma
    assert frame.source_size == size
    assert min(edge.min() for edge in (luma[0], luma[-1], luma[:, 0], luma[:, -1])) > 200


@pytest.mark.parametrize(
    ("sensor", "width", "fps", "name"),
    [
        ("imx219", 640, 10, "1640:1232:10"),
        ("imx219", 640, 60, "1640:1232:8"),
        ("imx219", 1920, 10, "3280:2464:10"),
        ("imx219", 1920, 30, "1640:1232:10"),
        ("imx708", 640, 10, "2304:1296:10"),
        ("imx708", 640, 100, "1536:864:10"),
        ("imx477", 640, 10, "2028:1520:12"),
    ],
)
def test_the_mode_is_the_widest_that_is_fast_enough(sensor, width, fps, name):
    listing = f"0 : {PI_SENSORS['imx708']}\n\n1 : {PI_SENSORS[sensor]}\n\n2 : {PI_SENSORS['imx477']}"
    assert widest_mode(pi_modes(listing, 1), width, fps).name == name


@pytest.mark.parametrize(
    ("kind", "options", "present", "absent"),
    [
        ("rpicam", {}, ["--lens-position=default"], []),
        (
            "rpicam",
            {"shutter": 20000, "ev": -0.5, "Lens_Position": 2, "hflip": True, "tuning-file": "/a b.json"},
            ["--shutter=20000", "--ev=-0.5", "--lens-position=2", "--hflip", "--tuning-file=/a b.json"],
            ["--lens-position=default"],
        ),
        ("rpicam", {"autofocus-mode": "continuous"}, ["--autofocus-mode=continuous"], ["--lens-position=default"]),
        ("rpicam", {"mode": "1536:864"}, ["--mode=1536:864"], ["--mode=2304:1296:10"]),
        ("jetson", {"gainrange": "1 8", "aelock": True}, ["gainrange=1 8", "aelock=true", "sensor-mode=1"], []),
    ],
)
def test_the_focus_is_held_still_and_options_reach_the_program(kind, options, present, absent, tmp_path, monkeypatch):
    settings = SourceSettings(source=kind, camera_options=options)
    with BoardCamera(kind, card(), tmp_path, monkeypatch) as camera, Capture(settings) as capture:
        wait_for(capture, Frame)
        assert set(present) <= set(camera.arguments)
        assert not set(absent) & set(camera.arguments)


def test_a_jetsons_camera_gets_time_to_start_and_to_stop(tmp_path, monkeypatch):
    program = tmp_path / "gst-launch-1.0"
    program.write_text(
        f"""#!{sys.executable}
import os, pathlib, re, sys, time
if pipe := re.search(r"fd=([0-9]+)", str(sys.argv)):
    try:
        time.sleep(6)
        while True:
            os.write(int(pipe[1]), bytes(640 * 480 * 3 // 2))
            time.sleep(0.1)
    except KeyboardInterrupt:
        for _ in range(4):
            time.sleep(0.5)
            os.write(int(pipe[1]), bytes(2 << 20))
        pathlib.Path(sys.argv[0]).with_name("released").touch()
"""
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with Capture(SourceSettings(source="jetson", timeout_s=1)) as capture:
        wait_for(capture, Frame)
    assert (tmp_path / "released").exists()


def test_our_view_of_v4l2_matches_the_kernels_header(tmp_path, monkeypatch):
    """A C compiler lays out the kernel's side, so a wrong offset, size or number of ours cannot agree with it."""
    (tmp_path / "driver.c").write_text(
        """
        #include <string.h>
        #include <linux/videodev2.h>
        int answer(unsigned request, void *argument, unsigned size, int captures) {
            if (request == VIDIOC_QUERYCAP && size == sizeof(struct v4l2_capability)) {
                *(struct v4l2_capability *)argument = (struct v4l2_capability){
                    .driver = "uvcvideo", .card = "Test Camera", .bus_info = "usb-1", .version = ~0u,
                    .capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_META_CAPTURE | V4L2_CAP_DEVICE_CAPS,
                    .device_caps = captures ? V4L2_CAP_VIDEO_CAPTURE : V4L2_CAP_META_CAPTURE};
                return 0;
            }
            struct v4l2_fmtdesc *format = argument;
            if (request != VIDIOC_ENUM_FMT || size != sizeof *format) return -1;
            if (format->type != V4L2_BUF_TYPE_VIDEO_CAPTURE || format->index > 1) return -1;
            strcpy((char *)format->description, "A format");
            format->pixelformat = format->index ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_YUYV;
            return 0;
        }
        """
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "driver.so", "driver.c"], cwd=tmp_path, check=True)
    driver = ctypes.CDLL(str(tmp_path / "driver.so"))

    def ioctl(_descriptor, request, argument):
        buffer = ctypes.create_string_buffer(argument, len(argument))
        if driver.answer(ctypes.c_uint(request), buffer, len(argument), captures):
            raise OSError(errno.EINVAL, "refused")
        return buffer.raw

    monkeypatch.setattr(fcntl, "ioctl", ioctl)
    for captures in (True, False):
        assert usb.describe(os.devnull) == usb.Device(
            os.devnull, "Test Camera", "uvcvideo", captures, (b"YUYV", b"MJPG")
        )
