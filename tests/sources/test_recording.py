import os
import struct
import time

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgekde.pictures.drawing import to_bgr
from edgekde.sources import Capture, Ended, Recording, SourceSettings
from edgekde.sources.recordings.clock import Clock
from edgekde.sources.recordings.folders import natural_key
from edgekde.types import InputError, Size
from tests.support.videos import CARD_COLOURS, card, corners, drifting_texture, remux, write_video

# One lossy encoding and a change of range.
COLOUR_TOLERANCE = 6
seeded = settings(derandomize=True, deadline=None)


def frames_of(path, **keys):
    with Recording(SourceSettings(source=path, **keys)) as recording:
        return list(recording)


def times_of(path):
    return [frame.timestamp_s for frame in frames_of(path)]


def assert_colours(frame, expected=CARD_COLOURS):
    np.testing.assert_allclose(corners(to_bgr(frame.picture)), expected, atol=COLOUR_TOLERANCE)


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.mp4", "libx264", "yuv444p"),
        ("a.mp4", "libx265", "yuv420p10le"),
        ("a.avi", "mjpeg", "yuvj422p"),
        ("a.avi", "rawvideo", "yuyv422"),
        ("a.nut", "rawvideo", "nv12"),
        ("a.mov", "png", "rgba"),
    ],
)
def test_every_pixel_format_gives_the_same_picture(name, codec, pixel_format, tmp_path):
    path = write_video(tmp_path / name, [card(100, 60)] * 3, codec=codec, pixel_format=pixel_format)
    with Recording(SourceSettings(source=path)) as recording:
        frames = list(recording)
        assert (recording.fps, len(frames)) == (10, 3)
    assert frames[2].source_size == Size(100, 60)
    assert_colours(frames[2])


def test_a_raw_avi_stored_bottom_row_first_is_read(tmp_path):
    """OpenCV aborts the whole process on such a file."""
    path = write_video(tmp_path / "raw.avi", [card(48, 48)] * 5, codec="rawvideo", pixel_format="bgr24")
    path.write_bytes(path.read_bytes().replace(struct.pack("<Iii", 40, 48, -48), struct.pack("<Iii", 40, 48, 48)))
    frames = frames_of(path)
    assert len(frames) == 5
    assert_colours(frames[0], CARD_COLOURS[::-1])


def test_planes_are_views_that_outlast_the_recording(tmp_path):
    images = drifting_texture(30)
    frames = frames_of(write_video(tmp_path / "a.mp4", images))
    for image, frame in zip(images, frames, strict=True):
        assert not frame.picture.luma.flags.owndata
        assert not frame.picture.full_range
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) * (219 / 255) + 16
        assert np.abs(frame.picture.luma - grey).mean() < 4


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), np.rot90(CARD_COLOURS, -1)),
        ((-1, 0, 0, -1), np.rot90(CARD_COLOURS, 2)),
        ((0, -1, 1, 0), np.rot90(CARD_COLOURS, 1)),
        ((-1, 0, 0, 1), CARD_COLOURS[:, ::-1]),
        ((1, 0, 0, -1), CARD_COLOURS[::-1]),
        ((0, 1, 1, 0), CARD_COLOURS.transpose(1, 0, 2)),
    ],
)
def test_a_phone_video_is_turned_upright_before_our_own_rotation(matrix, shown, tmp_path):
    def packed(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    path = write_video(tmp_path / "phone.mp4", [card()] * 2)
    head, _, tail = path.read_bytes().rpartition(packed(1, 0, 0, 1))
    path.write_bytes(head + packed(*matrix) + tail)
    frame = frames_of(path)[1]
    assert frame.source_size == (Size(320, 180) if matrix[0] else Size(180, 320))
    assert_colours(frame, shown)
    assert_colours(frames_of(path, rotate=90)[1], np.rot90(shown, -1))


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, 6, 0)
    jpeg = cv2.imencode(".jpg", card())[1].tobytes()
    (tmp_path / "1.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    assert_colours(frames_of(tmp_path)[0], np.rot90(CARD_COLOURS, -1))


@pytest.mark.parametrize("name", ["b.mp4", "b.mkv", "b.ts", "b.avi", "b.h264"])
def test_reordered_frames_get_even_times_from_zero(name, tmp_path):
    path = write_video(tmp_path / name, drifting_texture(20), options={"x264-params": "bframes=3:b-adapt=0"})
    np.testing.assert_allclose(times_of(path), np.arange(20) / 10, atol=1e-3)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_camera_that_slows_down_keeps_true_times(suffix, tmp_path):
    steady = write_video(tmp_path / "steady.mov", drifting_texture(60), 30, "mjpeg", "yuvj420p")
    kept = [*range(30), *range(30, 60, 6)]
    slowing = remux(steady, tmp_path / f"slowing{suffix}", keep=kept.__contains__)
    np.testing.assert_allclose(times_of(slowing), np.divide(kept, 30), atol=2e-3)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_trimmed_video_is_not_called_damaged(codec, tmp_path):
    options = {f"{codec[3:]}-params": "open-gop=1:keyint=10:bframes=3:b-adapt=0:scenecut=0:log-level=-1"}
    whole = write_video(tmp_path / "whole.mp4", drifting_texture(40), codec=codec, options=options)
    assert times_of(remux(whole, tmp_path / "edited.mp4", shift_s=-2.5)) == pytest.approx(np.arange(15) / 10)
    assert 15 <= len(frames_of(remux(whole, tmp_path / "cut.mkv", keep=lambda index: index > 12))) < 28


@pytest.mark.parametrize("name", ["12:30 rtsp:.mp4", "frame%03d.mp4", "é [a] #1.MP4", os.fsdecode(b"\xff.mp4")])
def test_a_file_name_is_only_a_name(name, tmp_path, monkeypatch):
    write_video(tmp_path / "a.mp4", [card()] * 2).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert len(frames_of(name)) == 2


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    names = ["in.png", "in1.png", "IN2.PNG", "in003.bmp", "in10.jpg", "in10-2.tif", "in100.webp"]
    for shade, name in enumerate(names):
        cv2.imwrite(str(tmp_path / name), np.full((31, 33), 30 * shade, np.uint8))
    for clutter in ("._in1.png", "Thumbs.db", "notes.txt"):
        (tmp_path / clutter).write_text("not an image")
    with Recording(SourceSettings(source=tmp_path), fps=5) as recording:
        frames = list(recording)
        assert (recording.frame_count, recording.fps) == (7, 5)
    assert [round(to_bgr(frame.picture).mean() / 30) for frame in frames] == list(range(7))
    assert [frame.timestamp_s for frame in frames] == [index / 5 for index in range(7)]


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_a_folder_needs_a_sensible_rate(fps, tmp_path):
    with pytest.raises(InputError, match="frame rate"):
        Recording(SourceSettings(source=tmp_path), fps=fps)


def test_a_pipe_or_a_camera_is_refused_at_once(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    with pytest.raises(InputError, match="not a regular file"):
        frames_of(tmp_path / "pipe.mp4")
    with pytest.raises(InputError, match="live camera"):
        frames_of("rpicam")


@seeded
@given(st.lists(st.integers(0, 10**12), unique=True), st.integers(0, 8), st.text("aZ_-²é", max_size=3))
def test_natural_order_follows_the_number_however_it_is_padded(numbers, width, prefix):
    names = {f"{prefix}{number:0{width}}": number for number in numbers}
    assert [names[name] for name in sorted(names, key=natural_key)] == sorted(numbers)


@seeded
@given(st.none() | st.floats(-1e6, 1e6), st.lists(st.none() | st.floats(-1e6, 1e6)))
def test_time_never_runs_backwards_whatever_the_stamps(start_s, stamps_s):
    clock = Clock(start_s, 0.04, 10)
    times_s = [0, *map(clock.time_s, stamps_s)]
    assert times_s == sorted(times_s)


def test_time_carries_on_where_the_stamps_start_again():
    assert list(map(Clock(50, 1, 10).time_s, [50, 51, 52, 7, 8])) == [0, 1, 2, 3, 4]


def test_one_wild_stamp_moves_nothing_and_a_time_lapse_keeps_its_steps():
    assert list(map(Clock(0, 1, 10).time_s, [0, 1, 9000, 3, 4])) == [0, 1, 2, 3, 4]
    assert list(map(Clock(0, 60, 10).time_s, [0, 60, 180, 240])) == [0, 60, 180, 240]
    assert list(map(Clock(0, 1, 10).time_s, [0, 1, 61, 121, 181])) == [0, 1, 2, 62, 122]


@pytest.mark.parametrize(
    ("suffix", "leap_s", "kept"),
    [
        (".ts", 5, True),
        (".ts", 30, False),
        (".ts", 20000, False),
        (".ts", -200, False),
        (".mkv", 300, True),
        (".mkv", 3600, False),
        (".mp4", 300, True),
        (".mp4", 20000, False),
        (".flv", 20000, False),
    ],
)
def test_a_gap_in_a_recording_is_kept_but_a_jump_of_its_clock_is_not(suffix, leap_s, kept, tmp_path):
    whole, path = write_video(tmp_path / "whole.mp4", drifting_texture(40)), tmp_path / f"leaping{suffix}"
    if suffix == ".ts" and not kept:
        first = remux(whole, tmp_path / "a.ts", keep=lambda index: index < 20, shift_s=1000)
        second = remux(whole, tmp_path / "b.ts", keep=lambda index: index >= 20, shift_s=1000 + leap_s)
        path.write_bytes(first.read_bytes() + second.read_bytes())
    else:
        remux(whole, path, shift_s=lambda index: leap_s * (index >= 20))
    expected_s = np.arange(40) / 10 + kept * leap_s * (np.arange(40) >= 20)
    np.testing.assert_allclose(times_of(path), expected_s, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "fps"),
    [
        ("a.h264", "libx264", "yuv420p", 3),
        ("a.hevc", "libx265", "yuv420p", 3),
        ("a.mjpeg", "mjpeg", "yuvj420p", 3),
        ("a.mp4", "libx264", "yuv420p", 10),
    ],
)
def test_a_given_rate_times_a_bare_stream_but_no_file_with_timestamps(name, codec, pixel_format, fps, tmp_path):
    path = write_video(tmp_path / name, drifting_texture(12), 10, codec, pixel_format)
    with Recording(SourceSettings(source=path), fps=3) as recording:
        assert [frame.timestamp_s for frame in recording] == pytest.approx(np.arange(12) / fps)
        assert (recording.fps, recording.has_timestamps) == (fps, name == "a.mp4")


def test_the_daemon_gets_the_frames_of_a_recording_at_their_own_speed_however_slowly_it_reads(tmp_path):
    path = write_video(tmp_path / "a.mp4", drifting_texture(20, 1280, 96), fps=25)
    keys = {"fps": 1, "rotate": 270, "crop": (0, 0.1, 1, 1)}
    played, started_s = [], time.monotonic()
    with Capture(SourceSettings(source=path, **keys)) as capture:
        while not isinstance(item := capture.read(30), Ended):
            played.append(item)
            time.sleep(0.2 * (len(played) == 3))
        assert time.monotonic() - started_s >= 19 / 25
        assert (item.fault, capture.drops) == (None, 0)
    for ours, theirs in zip(played, frames_of(path, **keys), strict=True):
        assert (ours.timestamp_s, ours.source_size) == (theirs.timestamp_s, theirs.source_size)
        assert ours.picture.full_range == theirs.picture.full_range
        np.testing.assert_array_equal(ours.picture.luma, theirs.picture.luma)
        np.testing.assert_array_equal(ours.picture.chroma, theirs.picture.chroma)


def test_frames_follow_a_change_of_size_mid_file(tmp_path):
    parts = [write_video(tmp_path / f"{width}.h264", [card(width, 64)] * 3) for width in (64, 128)]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert [frame.source_size.width for frame in frames_of(tmp_path / "both.h264")] == [64] * 3 + [128] * 3
