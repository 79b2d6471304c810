"""Every frame that is due reaches the caller, with its true time and at little cost."""

import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgekde
from edgekde.pipeline import Pipeline, PipelineSettings
from edgekde.sources import Capture, SourceSettings
from edgekde.sources.live.jpeg_stream import JpegSplitter
from edgekde.types import Frame
from tests.support.cameras import BoardCamera, MjpegServer, StallingLink, wait_for
from tests.support.rtsp import RtspServer
from tests.support.videos import card, drifting_texture, write_video

FPS, COUNT = 10, 20


def numbered(index):
    return np.full((120, 160, 3), 20 + 10 * index, np.uint8)


def number_of(frame):
    level = frame.picture.luma.mean()
    return round(((level if frame.picture.full_range else (level - 16) * 255 / 219) - 20) / 10)


@pytest.fixture
def start_camera(tmp_path, monkeypatch):
    def make(kind):
        images = [numbered(index) for index in range(COUNT)]
        if kind == "rtsp":
            return RtspServer(write_video(tmp_path / "numbers.mp4", images, FPS))
        return MjpegServer(images, FPS) if kind == "mjpeg" else BoardCamera(kind, card(), tmp_path, monkeypatch)

    with ExitStack() as cameras:
        yield lambda kind: cameras.enter_context(make(kind))


def take(capture, count):
    return [wait_for(capture, Frame) for _ in range(count)]


def assert_none_is_missing(frames):
    assert set(np.diff([number_of(frame) for frame in frames]) % COUNT) == {1}


@pytest.mark.parametrize("quiet", [False, True], ids=["busy", "quiet"])
@pytest.mark.parametrize("kind", ["rtsp", "mjpeg"])
def test_frames_that_arrive_in_a_clump_all_come_with_their_true_spacing(kind, quiet, start_camera):
    with StallingLink(start_camera(kind)) as link, Capture(SourceSettings(source=link.url, fps=30)) as capture:
        take(capture, 10)
        capture.set_quiet(quiet)
        link.stall(2.5)
        frames = take(capture, 35)
        assert capture.drops == 0
    assert_none_is_missing(frames)
    # MJPEG has no timestamps, so its frames can only share out the time between two arrivals.
    steps_s = np.diff([frame.timestamp_s for frame in frames])
    assert np.quantile(steps_s, [0.25, 0.75]) == pytest.approx(1 / FPS, abs=0.001 if kind == "rtsp" else 0.03)


@pytest.mark.parametrize("stamped", ["as shown", "as sent"])
def test_b_frames_come_in_order_and_evenly_spaced(stamped, tmp_path):
    camera = RtspServer(write_video(tmp_path / "numbers.mp4", map(numbered, range(COUNT)), FPS), b_frames=2)
    if stamped == "as sent":
        camera.leads = [0]
    with camera, Capture(SourceSettings(source=camera.url)) as capture:
        take(capture, 15)
        drops, frames = capture.drops, take(capture, 20)
        assert capture.drops == drops
    assert_none_is_missing(frames)
    assert np.quantile(np.diff([frame.timestamp_s for frame in frames]), [0.2, 0.8]) == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize("kind", ["rtsp", "mjpeg", "rpicam"])
def test_frames_come_in_bursts_while_quiet_and_one_by_one_otherwise(kind, start_camera):
    def frames_and_waits(count):
        frames, waits = [], 0
        while len(frames) < count:
            if not (frame := capture.read(0)):
                frame, waits = wait_for(capture, Frame), waits + 1
            frames.append(frame)
        return frames, waits

    def sleeps():
        status = Path(f"/proc/{capture._worker.pid}/status").read_text()
        return int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0])

    with Capture(SourceSettings(source=start_camera(kind).url, fps=10 if kind == "rpicam" else 30)) as capture:
        capture.set_quiet(True)
        # A camera's clock is trusted only after a few seconds.
        take(capture, 45 if kind == "rtsp" else 5)
        sleeps_before = sleeps()
        quiet_frames, quiet_waits = frames_and_waits(30)
        quiet_sleeps = sleeps() - sleeps_before
        capture.set_quiet(False)
        busy_frames, busy_waits = frames_and_waits(20)
        assert capture.drops == 0
    assert quiet_waits <= 14
    assert quiet_sleeps <= 24
    assert busy_waits >= 12
    if kind != "rpicam":
        assert_none_is_missing(quiet_frames + busy_frames)


@pytest.mark.parametrize("kind", ["rtsp", "mjpeg"])
def test_a_caller_that_pauses_goes_on_near_the_present_and_each_lost_frame_is_counted(kind, start_camera):
    with Capture(SourceSettings(source=start_camera(kind).url, fps=30)) as capture:
        before = take(capture, 10)[-1]
        time.sleep(5)
        resumed_s = time.monotonic()
        frames = take(capture, 5)
        # The worker had decoded one frame before it ran out of slots, and goes on from a key frame a second old.
        assert frames[1].timestamp_s > resumed_s - 1.5
        assert capture.drops >= 30
        assert (number_of(frames[-1]) - number_of(before) - len(frames) - capture.drops) % COUNT == 0


def test_frames_stay_whole_however_many_are_kept_and_after_the_capture_has_closed(start_camera):
    camera = start_camera("mjpeg")
    camera.fps = 50
    with Capture(SourceSettings(source=camera.url, fps=120)) as capture:
        planes = []
        for _ in range(60):
            luma = wait_for(capture, Frame).picture.luma[10:]
            planes.append((luma, luma.copy()))
    assert all(np.array_equal(*pair) for pair in planes)


def test_a_live_camera_gives_the_same_events_as_a_scan_of_its_packets(passing_video, tmp_path):
    settings = {"off_delay_s": 1}
    with RtspServer(passing_video) as camera:
        (tmp_path / "packets.h264").write_bytes(b"".join(camera.packets))
        expected = next(edgekde.scan(tmp_path / "packets.h264", **settings))
        pipeline, first_s, events = Pipeline(PipelineSettings(**settings)), None, []
        with Capture(SourceSettings(source=camera.url, fps=camera.fps)) as capture:
            while not events:
                step = pipeline.process(frame := wait_for(capture, Frame))
                capture.set_quiet(not step.mask.any())
                events, first_s = step.finished, first_s or frame.timestamp_s
    live = events[0]
    assert live.announced - live.start == pytest.approx(expected.announced - expected.start, abs=0.03)
    assert live.end - live.start == pytest.approx(expected.end - expected.start, abs=0.03)
    assert live.start - first_s == pytest.approx(expected.start, abs=0.3)
    assert live.extent == pytest.approx(expected.extent, abs=4)


JPEGS = [cv2.imencode(".jpg", image)[1].tobytes() for image in drifting_texture(3, 32, 24)]
WITH_THUMBNAIL = JPEGS[0][:2] + b"\xff\xe1" + (len(JPEGS[1]) + 2).to_bytes(2, "big") + JPEGS[1] + JPEGS[0][2:]
CUT_OFF = JPEGS[2][:-50]


@given(
    st.lists(st.tuples(st.sampled_from([b"", b"\r\n--f\r\n", b"\xff"]), st.sampled_from([*JPEGS, WITH_THUMBNAIL]))),
    st.integers(1, 5000),
)
def test_pictures_are_found_wherever_the_bytes_are_split(parts, length):
    data, splitter = CUT_OFF + JPEGS[0] + b"".join(b"".join(part) for part in parts), JpegSplitter()
    found = [jpeg for start in range(0, len(data), length) for jpeg in splitter.feed(data[start : start + length])]
    assert found == [CUT_OFF, JPEGS[0], *(jpeg for _, jpeg in parts)]
