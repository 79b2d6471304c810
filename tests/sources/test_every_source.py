"""One suite over every kind of source."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgekde.pictures.drawing import to_bgr
from edgekde.sources import Capture, Ended, Offline, SourceSettings
from edgekde.types import Frame, Size
from tests.support.cameras import BoardCamera, MjpegServer, UsbCamera, first_frame, wait_for
from tests.support.rtsp import RtspServer
from tests.support.videos import CARD_COLOURS, card, corners, write_video

LIVE = ["rtsp-h264", "rtsp-h265", "mjpeg", "usb", "rpicam", "jetson"]
# Two lossy encodings and a change of range. A wrong range is off by 15 or more, and a wrong plane by far more.
COLOUR_TOLERANCE = 8


@pytest.fixture(scope="module")
def card_video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("card") / "card.mp4", [card(640, 360)] * 25, fps=25)


@pytest.fixture
def start_camera(card_video, tmp_path, monkeypatch):
    def make(kind):
        if kind.startswith("rtsp"):
            return RtspServer(card_video, codec=kind[5:])
        if kind == "mjpeg":
            return MjpegServer([card(640, 360)])
        if kind == "usb":
            return UsbCamera([card(640, 360)], tmp_path, monkeypatch)
        return BoardCamera(kind, card(640, 360), tmp_path, monkeypatch)

    with ExitStack() as cameras:
        yield lambda kind: cameras.enter_context(make(kind))


def group_members(leader):
    """Living processes in the group of a worker."""
    members = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, group = stat.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        if int(group) == leader and state != "Z":
            members.append(int(stat.parent.name))
    return members


def assert_group_ends(leader):
    deadline_s = time.monotonic() + 10
    while group_members(leader):
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


def pid_of(capture):
    return capture._worker.pid


@pytest.mark.parametrize("kind", [*LIVE, "file", "folder"])
def test_frames_are_turned_flipped_cropped_and_in_order(kind, start_camera, card_video, tmp_path):
    if kind == "folder":
        for index in range(10):
            cv2.imwrite(str(tmp_path / f"{index}.png"), card(640, 360))
    source = start_camera(kind).url if kind in LIVE else {"file": card_video, "folder": tmp_path}[kind]
    settings = SourceSettings(source=source, rotate=90, flip="vertical", crop=(0.25, 0.1, 0.75, 0.9), fps=25)
    with Capture(settings) as capture:
        frames = [wait_for(capture, Frame) for _ in range(4)]
        leader = pid_of(capture)
    for frame in frames:
        assert frame.source_size == frame.picture.size == Size(180, 512)
        expected = np.rot90(CARD_COLOURS, -1)[::-1]
        np.testing.assert_allclose(corners(to_bgr(frame.picture)), expected, atol=COLOUR_TOLERANCE)
    assert np.all(np.diff([frame.timestamp_s for frame in frames]) > 0)
    assert capture.read(0) == Ended()
    assert_group_ends(leader)


@pytest.mark.parametrize("kind", LIVE)
def test_a_camera_that_freezes_and_then_vanishes_comes_back_each_time(kind, start_camera):
    camera = start_camera(kind)
    with Capture(SourceSettings(source=camera.url, timeout_s=1.5)) as capture:
        before = first_frame(capture)
        reconnects = capture.reconnects
        for fail, mend in ((camera.freeze, camera.thaw), (camera.kill, camera.restart)):
            fail()
            assert "check" in wait_for(capture, Offline).reason
            mend()
            after = wait_for(capture, Frame)
            assert before.timestamp_s < after.timestamp_s <= time.monotonic()
            np.testing.assert_allclose(corners(to_bgr(after.picture)), CARD_COLOURS, atol=COLOUR_TOLERANCE)
        assert capture.reconnects == reconnects + 2


def test_with_default_settings_a_frozen_camera_is_offline_in_10_s_and_back_in_15(start_camera):
    camera = start_camera("rtsp-h264")
    with Capture(SourceSettings(source=camera.url)) as capture:
        wait_for(capture, Frame)
        camera.freeze()
        wait_for(capture, Offline, timeout_s=10)
        camera.thaw()
        wait_for(capture, Frame, timeout_s=15)


@pytest.mark.parametrize(("blow", "reason"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "no picture")])
def test_a_decoder_that_crashes_or_hangs_disturbs_no_other_camera(blow, reason, start_camera):
    settings = SourceSettings(source=start_camera("mjpeg").url)
    with Capture(settings.model_copy(update={"timeout_s": 1})) as victim, Capture(settings) as other:
        first_frame(victim)
        wait_for(other, Frame)
        leader = pid_of(victim)
        os.kill(leader, blow)
        assert reason in wait_for(victim, Offline).reason
        wait_for(other, Frame)
        wait_for(victim, Frame)
        assert other.reconnects == 0
    assert_group_ends(leader)


def test_a_camera_program_does_not_outlive_a_worker_that_crashed(start_camera):
    camera = start_camera("rpicam")
    with Capture(SourceSettings(source="rpicam")) as capture:
        wait_for(capture, Frame)
        leader = pid_of(capture)
        camera.freeze()
        os.kill(leader, signal.SIGKILL)
        wait_for(capture, Offline)
        assert_group_ends(leader)


@pytest.mark.parametrize("kind", ["rtsp-h264", "jetson"])
def test_closing_is_prompt_while_the_camera_hangs(kind, start_camera):
    camera = start_camera(kind)
    capture = Capture(SourceSettings(source=camera.url, timeout_s=60))
    wait_for(capture, Frame)
    leader = pid_of(capture)
    camera.freeze()
    threading.Timer(0.3, capture.close).start()
    while isinstance(item := capture.read(30), Frame):
        pass
    assert item == Ended()
    assert_group_ends(leader)


def test_closing_at_once_leaves_no_thread_or_descriptor(start_camera):
    settings = SourceSettings(source=start_camera("rpicam").url)
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    threads = set(threading.enumerate())
    captures = [Capture(settings) for _ in range(3)]
    wait_for(captures[0], Frame)
    assert set(threading.enumerate()) <= threads
    for capture in captures:
        capture.close()
    assert len(list(Path("/proc/self/fd").iterdir())) <= descriptors


DAEMON = """
import sys
from edgekde.sources import Capture, SourceSettings
capture = Capture(SourceSettings(source=sys.argv[1], timeout_s=60))
capture.read(30).picture
print(capture._worker.pid, "av" in sys.modules, flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("kind", ["rtsp-h264", "rpicam"])
def test_processes_stay_light_and_die_with_a_killed_daemon(kind, start_camera):
    camera = start_camera(kind)
    command = [sys.executable, "-c", DAEMON, camera.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as daemon:
        leader, daemon_has_pyav = daemon.stdout.readline().split()
        libraries = Path(f"/proc/{leader}/maps").read_text()
        camera.freeze()
        daemon.kill()
    assert_group_ends(int(leader))
    assert daemon_has_pyav == "False"
    assert not [name for name in ("cv2", "numpy", "pydantic", "onnxruntime") if name in libraries]


@pytest.mark.parametrize(("keys", "step_s"), [({}, 0.04), ({"fps": 5}, 0.2)])
def test_a_folder_plays_at_the_rate_that_is_given(tmp_path, keys, step_s):
    for number in range(2):
        (tmp_path / f"{number}.pgm").write_bytes(b"P5\n32 32 255\n" + bytes(1024))
    with Capture(SourceSettings(source=tmp_path, **keys)) as capture:
        assert [wait_for(capture, Frame).timestamp_s for _ in range(2)] == pytest.approx([0, step_s])
