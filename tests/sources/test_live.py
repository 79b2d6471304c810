"""What goes wrong with network cameras in the field."""

import socket
import time

import numpy as np
import pytest

from edgekde.pictures.drawing import to_bgr
from edgekde.sources import Capture, Offline, Recording, SourceSettings
from edgekde.sources import capture as capture_module
from edgekde.sources.capture import retry_delay_s
from edgekde.types import Frame, Size
from tests.support.cameras import MjpegServer, wait_for
from tests.support.rtsp import RtspServer, reserve_port
from tests.support.videos import CARD_COLOURS, card, corners, drifting_texture, write_video


def take(capture, count):
    return [wait_for(capture, Frame) for _ in range(count)]


def why_offline(source, **keys):
    with Capture(SourceSettings(source=source, **keys)) as capture:
        item = wait_for(capture, (Offline, Frame))
    assert isinstance(item, Offline)
    return item.reason


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("live") / "texture.mp4", drifting_texture(50), fps=50)


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_server_that_accepts_and_stays_silent_is_offline(scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "no answer for 1 s" in why_offline(f"{scheme}://127.0.0.1:{silent.getsockname()[1]}/", timeout_s=1)


def test_an_outage_is_told_once_while_retries_go_on(monkeypatch):
    monkeypatch.setattr(capture_module, "_FIRST_RETRY_S", 0.01)
    with MjpegServer([card()]) as server:
        server.pages["/stream"] = (503, {}, b"")
        with Capture(SourceSettings(source=server.url)) as capture:
            assert "refused the request" in wait_for(capture, Offline).reason
            while len(server.requests) < 3:
                assert capture.read(0.1) is None
            del server.pages["/stream"]
            wait_for(capture, Frame)
            assert capture.reconnects == 1


def test_retries_back_off_and_further_for_a_refused_login():
    assert [retry_delay_s(failures, False) for failures in (0, 1, 2, 3, 4, 5, 10**6)] == [0.5, 1, 2, 4, 8, 8, 8]
    assert retry_delay_s(10**6, True) == 120


def test_each_wrong_address_gets_its_own_advice(video):
    with reserve_port() as closed, RtspServer(video) as rtsp, MjpegServer([card()]) as http:
        http.pages["/"] = (200, {"Content-Type": "text/html"}, b"<html><body>Log in</body></html>")
        http.pages["/still.jpg"] = (200, {"Content-Type": "image/jpeg"}, http.jpegs[0])
        assert "check the port" in why_offline(f"rtsp://127.0.0.1:{closed.getsockname()[1]}/stream")
        assert "check the path" in why_offline(rtsp.url + "-2/../x")
        assert "check the path" in why_offline(f"http://127.0.0.1:{http.port}/video")
        assert "not a stream" in why_offline(f"http://127.0.0.1:{http.port}/")
        assert "single picture" in why_offline(f"http://127.0.0.1:{http.port}/still.jpg")


def test_neither_a_redirect_nor_a_playlist_leads_to_another_server():
    with MjpegServer([card()]) as camera, MjpegServer([card()]) as stranger:
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{stranger.url}.ts\n#EXT-X-ENDLIST\n"
        camera.pages["/moved"] = (302, {"Location": stranger.url}, b"")
        camera.pages["/list.m3u8"] = (200, {"Content-Type": "application/vnd.apple.mpegurl"}, playlist.encode())
        assert "redirected" in why_offline(f"http://127.0.0.1:{camera.port}/moved")
        assert "not a stream" in why_offline(f"http://127.0.0.1:{camera.port}/list.m3u8")
        assert stranger.requests == []


def test_mjpeg_parts_need_not_state_their_length():
    with MjpegServer([card()]) as server:
        server.states_length = False
        with Capture(SourceSettings(source=server.url)) as capture:
            assert [frame.source_size for frame in take(capture, 3)] == [Size(320, 180)] * 3


def test_a_slow_reader_gets_the_newest_frame_and_the_rest_are_counted(video):
    with RtspServer(video) as camera, Capture(SourceSettings(source=camera.url, fps=50)) as capture:
        wait_for(capture, Frame)
        for _ in range(3):
            drops, paused_s = capture.drops, time.monotonic()
            while capture.drops < drops + 10 or time.monotonic() < paused_s + 0.5:
                time.sleep(0.02)
            resumed_s = time.monotonic()
            assert capture.read(5).timestamp_s > (paused_s + resumed_s) / 2


def test_frames_come_at_the_set_rate_and_those_between_are_no_drops(video):
    with RtspServer(video) as camera, Capture(SourceSettings(source=camera.url, fps=5)) as capture:
        times_s = [frame.timestamp_s for frame in take(capture, 8)]
        assert capture.drops <= 2
    assert 6 / 5 - 0.01 <= times_s[-1] - times_s[0] < 14 / 5


def test_times_stay_true_when_the_camera_slows_down():
    with MjpegServer([card()], fps=30) as server, Capture(SourceSettings(source=server.url, fps=30)) as capture:
        take(capture, 10)
        server.fps = 5
        take(capture, 2)
        asked_s = time.monotonic()
        times_s = [frame.timestamp_s for frame in take(capture, 6)]
        assert asked_s - 1 < times_s[0] < times_s[-1] <= time.monotonic()
    assert np.median(np.diff(times_s)) == pytest.approx(0.2, abs=0.08)


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_lost_packets_never_give_a_grey_or_smeared_picture(codec, video):
    with Recording(SourceSettings(source=video)) as recording:
        originals = np.array([frame.picture.luma for frame in recording], np.int16)
    camera = RtspServer(video, codec, gop_s=0.2)
    # A key frame suffers, and later a picture that others build on. Viewers join between key frames.
    for index in (33, 20):
        if codec == "h264":
            camera.packets[index] = camera.packets[index][: len(camera.packets[index]) // 2]
        else:
            del camera.packets[index]
    camera.packets = camera.packets[5:] + camera.packets[:5]
    with camera, Capture(SourceSettings(source=camera.url, fps=50)) as capture:
        frames = take(capture, 40)
        assert capture.drops > 0
    errors = [np.abs(originals - frame.picture.luma).mean(axis=(1, 2)).min() for frame in frames]
    assert max(errors) < 5


@pytest.mark.parametrize(
    ("keys", "source_size", "picture_size"),
    [
        ({}, Size(1920, 1080), Size(640, 360)),
        ({"rotate": 90}, Size(1080, 1920), Size(360, 640)),
        ({"crop": (0.25, 0.25, 0.75, 0.75)}, Size(960, 540), Size(640, 360)),
        ({"crop": (0.4, 0.4, 0.6, 0.6)}, Size(384, 216), Size(384, 216)),
    ],
)
def test_a_large_picture_is_scaled_down_but_a_crop_keeps_its_detail(keys, source_size, picture_size):
    with MjpegServer([card(1920, 1080)]) as server, Capture(SourceSettings(source=server.url, **keys)) as capture:
        frame = wait_for(capture, Frame)
    assert (frame.source_size, frame.picture.size) == (source_size, picture_size)
    expected = np.rot90(CARD_COLOURS, -keys.get("rotate", 0) // 90)
    np.testing.assert_allclose(corners(to_bgr(frame.picture)), expected, atol=5)


def test_a_camera_may_change_its_size_mid_stream():
    with (
        MjpegServer([card(320, 180), card(800, 600)]) as server,
        Capture(SourceSettings(source=server.url, fps=100)) as capture,
    ):
        sizes = {(frame.source_size, frame.picture.size) for frame in take(capture, 12)}
    assert sizes == {(Size(320, 180), Size(320, 180)), (Size(800, 600), Size(640, 480))}


def test_a_picture_past_the_size_limit_is_refused_with_the_limit():
    with MjpegServer([card(8200, 16)]) as server:
        assert "8192" in why_offline(server.url)


def test_reconnecting_opens_the_camera_again_with_no_outage():
    with MjpegServer([card()]) as server, Capture(SourceSettings(source=server.url)) as capture:
        frames = take(capture, 2)
        capture.reconnect()
        while len(server.requests) < 2:
            frames += take(capture, 1)
        frames += take(capture, 2)
    assert np.all(np.diff([frame.timestamp_s for frame in frames]) > 0)
