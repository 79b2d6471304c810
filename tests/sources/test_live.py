"""What goes wrong with network cameras in the field."""

import socket
import time
from types import SimpleNamespace

import numpy as np
import pytest

from edgekde.pictures.drawing import to_bgr
from edgekde.sources import Capture, Offline, Recording, SourceSettings, retries
from edgekde.sources import capture as capture_module
from edgekde.sources.worker.shared_pictures import SharedPictures
from edgekde.types import Frame, Size
from tests.support.cameras import MjpegServer, multipart, wait_for
from tests.support.rtsp import RtspServer, reserve_port
from tests.support.videos import CARD_COLOURS, card, corners, drifting_texture, write_video

MARKER = "Zq7marker"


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
    monkeypatch.setattr(retries, "_FIRST_RETRY_S", 0.01)
    with MjpegServer([card()]) as server:
        server.pages["/stream"] = (503, {}, b"")
        with Capture(SourceSettings(source=server.url)) as capture:
            assert "refused the request" in wait_for(capture, Offline).reason
            while len(server.requests) < 3:
                assert capture.read(0.1) is None
            del server.pages["/stream"]
            wait_for(capture, Frame)
            assert capture.reconnects == 1


def test_an_unexpected_exception_is_an_outage_and_the_camera_comes_back(monkeypatch, caplog):
    def fail(*_):
        raise KeyError(MARKER)

    with MjpegServer([card()]) as server, Capture(SourceSettings(source=server.url)) as capture:
        wait_for(capture, Frame)
        with monkeypatch.context() as patch:
            patch.setattr(SharedPictures, "take", fail)
            reason = wait_for(capture, Offline).reason
        wait_for(capture, Frame)
    assert "KeyError" in reason
    assert "in fail" in caplog.text
    assert MARKER not in reason + caplog.text


def test_an_unexpected_exception_ends_a_file_with_a_fault(monkeypatch, video):
    monkeypatch.setattr(capture_module, "WorkerProcess", None)
    with Capture(SourceSettings(source=video)) as capture:
        assert "TypeError" in capture.read(5).fault


def test_a_refused_login_is_not_tried_again_soon_but_a_new_password_is(monkeypatch, tmp_path):
    monkeypatch.setattr(retries, "_FIRST_RETRY_S", 0.01)
    (tmp_path / "password").write_text("wrong")
    with MjpegServer([card()], password="right") as server:
        server.thawed.clear()
        keys = {"username": "admin", "password_file": tmp_path / "password", "timeout_s": 1}
        with Capture(SourceSettings(source=server.url, **keys)) as capture:
            assert "no answer" in wait_for(capture, Offline).reason
            server.thaw()
            assert "SHA-256" in wait_for(capture, Offline).reason
            tries = len(server.requests)
            assert capture.read(3) is None
            assert len(server.requests) == tries
            (tmp_path / "password").write_text("right")
            wait_for(capture, Frame)


@pytest.mark.parametrize(
    ("refused", "expected_s"), [(False, [0.5, 1, 2, 4, 8, 8]), (True, [180, 360, 720, 1440, 1800, 1800])]
)
def test_retries_back_off_and_for_minutes_after_a_refused_login(refused, expected_s, monkeypatch):
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(retries, "time", clock)
    schedule = retries.Retries(SourceSettings(source="rtsp://admin:secret@127.0.0.1/"))

    def wait_after_failure(online_s):
        schedule.note_failure(online_s, refused)
        began_s = clock.now_s
        while wait_s := schedule.wait_s():
            clock.now_s += wait_s
        return clock.now_s - began_s

    assert [wait_after_failure(0) for _ in expected_s] == expected_s
    assert wait_after_failure(60) == expected_s[0]


def test_a_stream_with_no_key_frame_yet_says_so_and_is_kept_open_until_one_comes(monkeypatch, video):
    monkeypatch.setattr(capture_module, "_START_S", 3)
    camera = RtspServer(video)
    # Each connection starts at the first packet, so one that is dropped early would never see the key frame.
    camera.packets = camera.packets[1:] * 7 + camera.packets
    with camera, Capture(SourceSettings(source=camera.url, timeout_s=2)) as capture:
        assert "no key frame" in wait_for(capture, Offline).reason
        wait_for(capture, Frame)
        assert capture.drops == 0


def test_each_wrong_address_gets_its_own_advice(video):
    with reserve_port() as closed, RtspServer(video) as rtsp, MjpegServer([card()]) as http:
        http.pages["/"] = (200, {"Content-Type": "text/html"}, b"<html><body>Log in</body></html>")
        assert "check the port" in why_offline(f"rtsp://127.0.0.1:{closed.getsockname()[1]}/stream")
        assert "check the path" in why_offline(rtsp.url + "-2/../x")
        assert "check the path" in why_offline(f"http://127.0.0.1:{http.port}/video")
        assert "not a stream" in why_offline(f"http://127.0.0.1:{http.port}/")


def test_neither_a_redirect_nor_a_playlist_leads_to_another_server():
    with MjpegServer([card()]) as camera, MjpegServer([card()]) as stranger:
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{stranger.url}.ts\n#EXT-X-ENDLIST\n"
        camera.pages["/moved"] = (302, {"Location": stranger.url}, b"")
        camera.pages["/list.m3u8"] = (200, {"Content-Type": "application/vnd.apple.mpegurl"}, playlist.encode())
        assert "redirected" in why_offline(f"http://127.0.0.1:{camera.port}/moved")
        assert "not a stream" in why_offline(f"http://127.0.0.1:{camera.port}/list.m3u8")
        assert stranger.requests == []


def chunked(*parts):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)


WRAPPINGS = {
    "no length": lambda jpeg: b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n" % jpeg,
    "boundary last": lambda jpeg: multipart(jpeg).removeprefix(b"--frame\r\n") + b"--frame\r\n",
    "chunked": lambda jpeg: chunked(b"Content-Type: image/jpeg\r\n\r\n", jpeg, b"\r\n--frame\r\n"),
    "bare": bytes,
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_mjpeg_is_read_however_it_is_wrapped_and_no_picture_waits_for_the_next(wrapping):
    with MjpegServer([card()], fps=0.05) as server:
        server.wrap = WRAPPINGS[wrapping]
        server.headers = {"Transfer-Encoding": "chunked"} if wrapping == "chunked" else {}
        with Capture(SourceSettings(source=server.url, timeout_s=60)) as capture:
            assert wait_for(capture, Frame, timeout_s=15).source_size == Size(320, 180)
        server.fps = 25
        with Capture(SourceSettings(source=server.url)) as capture:
            take(capture, 5)
            assert capture.drops == 0


def test_a_camera_that_serves_single_pictures_is_asked_at_the_set_rate():
    with MjpegServer([card(), card(160, 120)], password="p%41") as server:
        server.pages["/still.jpg"] = (200, {"Content-Type": "image/jpeg"}, server.jpegs[0])
        url = f"http://admin:p%41@127.0.0.1:{server.port}/still.jpg"
        with Capture(SourceSettings(source=url, fps=5)) as capture:
            times_s = [frame.timestamp_s for frame in take(capture, 6)]
            server.pages["/still.jpg"] = (200, {"Content-Type": "image/jpeg"}, server.jpegs[1])
            while wait_for(capture, Frame).source_size != Size(160, 120):
                pass
            assert server.refused_logins == 1
            server.pages["/still.jpg"] = (200, {"Content-Type": "image/jpeg"}, server.jpegs[1][:700])
            assert "no whole picture" in wait_for(capture, Offline).reason
    assert min(np.diff(times_s[1:])) > 0.199


@pytest.mark.parametrize("suffix", [".ts", ".flv"])
def test_video_over_http_is_read(suffix, tmp_path):
    with MjpegServer([card()]) as server:
        server.pages["/video"] = (200, {}, write_video(tmp_path / f"a{suffix}", [card()] * 20).read_bytes())
        with Capture(SourceSettings(source=f"http://127.0.0.1:{server.port}/video")) as capture:
            assert wait_for(capture, Frame).source_size == Size(320, 180)


def test_frames_come_at_the_set_rate_and_those_between_are_no_drops(video):
    with RtspServer(video) as camera, Capture(SourceSettings(source=camera.url, fps=5)) as capture:
        take(capture, 1)  # The first two may come together, on the limiter's credit.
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
        ({}, Size(1920, 1080), Size(960, 540)),
        ({"rotate": 90}, Size(1080, 1920), Size(540, 960)),
        ({"crop": (0, 0.3, 1, 0.7)}, Size(1920, 432), Size(1920, 432)),
        ({"crop": (0.4, 0.4, 0.6, 0.6)}, Size(384, 216), Size(384, 216)),
    ],
)
def test_a_large_jpeg_is_decoded_at_a_reduced_size_but_a_crop_keeps_its_detail(keys, source_size, picture_size):
    with MjpegServer([card(1920, 1080)]) as server, Capture(SourceSettings(source=server.url, **keys)) as capture:
        frame = wait_for(capture, Frame)
    assert (frame.source_size, frame.picture.size) == (source_size, picture_size)
    expected = np.rot90(CARD_COLOURS, -keys.get("rotate", 0) // 90)
    np.testing.assert_allclose(corners(to_bgr(frame.picture)), expected, atol=5)


def test_a_camera_may_change_its_size_mid_stream():
    with (
        MjpegServer([card(320, 180), card(1280, 960)]) as server,
        Capture(SourceSettings(source=server.url, fps=100)) as capture,
    ):
        sizes = {(frame.source_size, frame.picture.size) for frame in take(capture, 12)}
    assert sizes == {(Size(320, 180), Size(320, 180)), (Size(1280, 960), Size(640, 480))}


def test_pictures_of_one_area_and_two_shapes_each_come_whole():
    with (
        MjpegServer([card(256, 128), card(128, 256)]) as server,
        Capture(SourceSettings(source=server.url, fps=100)) as capture,
    ):
        frames = take(capture, 12)
    assert {frame.source_size for frame in frames} == {Size(256, 128), Size(128, 256)}
    for frame in frames:
        np.testing.assert_allclose(corners(to_bgr(frame.picture)), CARD_COLOURS, atol=5)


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
