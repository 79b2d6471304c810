"""`watch`, and the settings that it shares with `scan`."""

import json
import re
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

import edgekde
from edgekde.types.events import MovingObject
from tests.support.cameras import MjpegServer
from tests.support.waiting import wait_until

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(scope="module")
def images(passing_video):
    video = cv2.VideoCapture(str(passing_video))
    return [video.read()[1] for _ in range(60)]


@pytest.fixture(scope="module")
def folder(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"{number}.png"), image)
    return folder


def test_watch_gives_every_frame_of_a_file_and_the_event_that_scan_finds(passing_video, images):
    moments, (event,) = list(edgekde.watch(passing_video)), edgekde.scan(passing_video)
    assert [moment.timestamp_s for moment in moments] == pytest.approx([number / 10 for number in range(60)])
    assert {moment.view for moment in moments} == {"clear"}
    moving = [moment for moment in moments if moment.objects]
    assert (moving[0].timestamp_s, moving[-1].timestamp_s) == (event.announced, event.end)
    assert [moment.event is not None for moment in moments] == [m.timestamp_s >= event.announced for m in moments]
    assert (moments[-1].event.extent, moments[-1].objects) == (event.extent, ())

    # Pictures are asked for only now, long after their frames.
    for moment in moving:
        assert moment.objects == moment.event.objects
        assert np.abs(moment.image.astype(int) - images[round(moment.timestamp_s * 10)]).mean() < 4
        assert (moment.mask.shape, set(np.unique(moment.mask))) == (moment.image.shape[:2], {0, 255})
        left, top, right, bottom = moment.objects[0].box
        assert moment.mask[top:bottom, left:right].sum() > 0.5 * moment.mask.sum()


def test_the_manuals_example_hands_crops_to_a_model(passing_video):
    (example,) = (
        code for code in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.S) if "crop" in code
    )
    crops = []
    exec(re.sub(r'"rtsp://.*?"', repr(str(passing_video)), example), {"classify": crops.append})
    assert crops
    assert all(crop.size and crop.shape[2] == 3 and crop.shape[1] < 160 for crop in crops)


def test_a_live_camera_is_watched_through_an_outage_and_let_go_of(images):
    before = set(psutil.Process().children())
    with MjpegServer(images, fps=10) as camera:
        for moment in islice(moments := edgekde.watch(camera.url), 300):
            if moment.objects:
                break
        assert isinstance(moment.objects[0], MovingObject)
        assert moment.image.shape == images[0].shape
        camera.restart()
        assert any(moment.event is None for moment in islice(moments, 100))
        del moments
        wait_until(lambda: set(psutil.Process().children()) <= before)


def test_a_camera_that_cannot_be_opened_is_an_error_without_its_password(images):
    with MjpegServer(images[:1], password="other") as camera, pytest.raises(ValueError, match="password") as raised:
        next(edgekde.watch(camera.url, username="admin", password="Zq7marker"))
    assert "Zq7" not in str(raised.value)


@pytest.mark.parametrize("rate", [{"fps": 10}, {"folder_fps": 10}])
def test_a_folder_takes_its_rate(folder, rate):
    (event,) = edgekde.scan(folder, **rate)
    assert event.end == pytest.approx(4.2, abs=0.5)
    assert [moment.timestamp_s for moment in islice(edgekde.watch(folder, fps=0.5), 2)] == [0, 2]


def test_a_bare_stream_takes_its_rate_in_python_and_on_the_command_line(images, tmp_path, command):
    path = tmp_path / "camera.mjpeg"
    path.write_bytes(b"".join(cv2.imencode(".jpg", image)[1].tobytes() for image in images))
    (event,) = edgekde.scan(path, fps=10)
    assert event.end == pytest.approx(4.2, abs=0.5)
    status, output, errors = command("scan", path, "--fps", 10, "--json")
    assert (status, errors) == (0, "")
    assert json.loads(output)["end"] == pytest.approx(event.end)
    assert [tuple(each["box"]) for each in json.loads(output)["objects"]] == [each.box for each in event.objects]


@pytest.mark.parametrize("function", ["scan", "watch"])
@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("video", {"sensitivty": 1}, "sensitivty: unknown key; did you mean sensitivity?"),
        ("video", {"sensitivity": True}, "sensitivity: must be a number"),
        ("video", {"sensitivity": 2}, "sensitivity: must be less than or equal to 1"),
        ("video", {"zones": {"gate": {"points": 3}}}, "zones.gate.points: "),
        ("video", {"fps": 10}, "fps: has no effect on a video"),
        ("video", {"folder_fps": 10}, "folder_fps: has no effect on a video"),
        ("network", {"folder_fps": 10}, "folder_fps: applies only to a folder"),
        ("video", {"timeout_s": 10}, "timeout_s: applies only to a live camera"),
        ("video", {"resolution": "640x480"}, "resolution: applies only to a live camera"),
        ("video", {"username": "me"}, "username: applies only to a network camera"),
        ("video", {"snapshots": True}, "snapshots: applies only to the daemon"),
        ("video", {"enabled": False}, "enabled: applies only to the daemon"),
        ("folder", {"fps": True}, "fps: must be a number"),
        ("folder", {"folder_fps": 0}, "folder_fps: must be greater than or equal to 0.001"),
        ("folder", {"fps": 10, "folder_fps": 5}, "fps: the rate is given twice"),
        ("network", {"resolution": "640x480"}, "resolution: applies only to a local camera"),
        ("nothing", {}, "source: "),
    ],
)
def test_a_wrong_or_useless_setting_is_a_plain_value_error(function, kind, settings, message, passing_video, folder):
    source = {"video": passing_video, "folder": folder, "network": "rtsp://127.0.0.1:1/", "nothing": None}[kind]
    with pytest.raises(ValueError, match=f"^{re.escape(message)}") as raised:
        getattr(edgekde, function)(source, **settings)
    assert raised.type is ValueError
