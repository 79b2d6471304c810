import json
import os
from contextlib import suppress
from functools import partial

import av
import cv2
import numpy as np
import pytest

import edgekde
from edgekde.config import load_config
from edgekde.config.overrides import Overrides
from edgekde.pictures.drawing import IGNORED_COLOUR, MOTION_COLOUR, annotate
from edgekde.pictures.video_writer import VideoWriter
from edgekde.scanning.formats import clock_time
from edgekde.synthetic import visit
from edgekde.types import Blob, Box, Ignored, InputError, Observation, Picture, Size
from tests.support.areas import rectangle
from tests.support.daemon import toml
from tests.support.terminal import run_on_terminal
from tests.support.videos import card, write_video

ENTER_S, LEAVE_S = 3, 7


@pytest.fixture(scope="module")
def scene():
    return list(visit(enter_s=ENTER_S, leave_s=LEAVE_S, fps=10, duration_s=12))


@pytest.fixture(scope="module")
def video(scene, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("scan") / "visit.mkv", (image for image, _ in scene))


@pytest.fixture
def scan(command):
    return partial(command, "scan")


def events_in(output):
    return [json.loads(line) for line in output.splitlines()]


def test_json_gives_a_line_for_each_event_as_the_python_api_does(scan, video):
    status, output, errors = scan(video, "--json")
    assert (status, errors) == (0, "")
    [line], [event] = events_in(output), edgekde.scan(video)
    assert (line["start"], line["announced"], line["end"]) == pytest.approx((event.start, event.announced, event.end))
    assert ENTER_S <= line["start"] <= line["announced"] < line["end"] <= LEAVE_S + 1
    assert (line["extent"], line["size"]) == (list(event.extent), [320, 240])


def test_a_large_file_has_the_same_event_however_it_is_scanned(scan, scene, tmp_path):
    images = (cv2.resize(image, (1024, 768)) for image, _ in scene[:90])
    large = write_video(tmp_path / "large.mp4", images, options={"preset": "superfast", "crf": "30", "g": "50"})
    [line], [event] = events_in(scan(large, "--json")[1]), edgekde.scan(large)
    assert events_in(scan(large, "--json", "--output", tmp_path / "drawn.mp4")[1]) == [line]
    assert (line["peak_area"], line["extent"]) == (round(event.peak_area, 6), list(event.extent))
    with av.open(large) as reader, av.open(tmp_path / "copy.mkv", "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in reader.demux():
            if packet.size:
                packet.stream = stream
                writer.mux(packet)
    assert events_in(scan(tmp_path / "copy.mkv", "--json")[1]) == [line | {"file": str(tmp_path / "copy.mkv")}]


def test_the_table_shows_the_event_and_a_count(scan, video):
    [event] = edgekde.scan(video)
    status, output, _ = scan(video)
    assert status == 0
    assert output.splitlines()[2].split()[:3] == ["1", clock_time(event.start), clock_time(event.end)]
    assert output.endswith("1 event in 0:12.0.\n")


@pytest.mark.parametrize(("time_s", "shown"), [(0, "0:00.0"), (59.96, "1:00.0"), (3662.5, "1:01:02.5")])
def test_times_read_as_in_a_player(time_s, shown):
    assert clock_time(time_s) == shown


def test_a_folder_named_by_a_number_is_scanned_at_the_given_rate(scan, scene, tmp_path, monkeypatch):
    (tmp_path / "7").mkdir()
    for index, (image, _) in enumerate(scene):
        cv2.imwrite(str(tmp_path / f"7/{index}.bmp"), image)
    monkeypatch.chdir(tmp_path)
    [event] = events_in(scan("7", "--json", "--fps", 10)[1])
    assert ENTER_S <= event["start"] < ENTER_S + 1.5
    assert "in 0:04.8." in scan("7")[1]


def test_a_cameras_settings_come_from_the_config(scan, video, tmp_path):
    config = tmp_path / "edgekde.toml"
    config.write_text("[cameras.a]\nsource = 0\ncrop = [0, 0, 1, 0.95]\n[cameras.b]\nsource = 1\nmin_area = 0.9\n")
    assert events_in(scan(video, "--json", "--config", config, "--camera", "a")[1])[0]["size"] == [320, 228]
    assert scan(video, "--config", config, "--camera", "b") == (0, "No events in 0:12.0.\n", "")
    status, _, errors = scan(video, "--config", config)
    assert status != 0
    assert "--camera" in errors


@pytest.mark.parametrize(("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"[b]text", "not a video")])
def test_a_bad_input_gets_one_line_and_a_failing_status(content, cause, scan, tmp_path):
    if content is not None:
        (tmp_path / "[red].mp4").write_bytes(content)
    status, output, errors = scan(tmp_path / "[red].mp4")
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert cause in errors
    assert "[red].mp4" in errors


def test_a_camera_is_refused_without_showing_its_password(scan):
    status, _, errors = scan("rtsp://admin:Zq7marker@127.0.0.1:1/stream")
    assert status == 1
    assert "live camera" in errors
    assert "Zq7marker" not in errors


def test_a_file_cut_mid_event_gives_the_event_and_then_fails(scan, video, tmp_path):
    with av.open(str(video)) as container:
        position = [packet.pos for packet in container.demux()][60]
    (tmp_path / "cut.mkv").write_bytes(video.read_bytes()[:position])
    status, output, errors = scan(tmp_path / "cut.mkv", "--json")
    assert status == 1
    assert events_in(output)[0]["end"] == pytest.approx(5.9, abs=0.3)
    assert "cut short" in errors
    assert "not counting" in scan(tmp_path / "cut.mkv")[1]


def test_the_written_video_has_every_frame_with_the_mask_on_the_visitor(scan, scene, video, tmp_path):
    assert scan(video, "--output", tmp_path / "drawn.mp4")[0] == 0
    with av.open(str(tmp_path / "drawn.mp4")) as container:
        frames = list(container.decode())
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(120) / 10, atol=1e-3)
    image, truth = scene[50]
    blue, green, red = cv2.split(frames[50].to_ndarray(format="bgr24").astype(np.int16) - image)
    tinted = blue + red - 2 * green > 100
    assert tinted[truth == 255].mean() > 0.4
    assert tinted[truth == 0].mean() < 0.05
    assert [path.name for path in tmp_path.iterdir()] == ["drawn.mp4"]


def test_the_input_is_never_overwritten_and_other_files_only_when_asked(scan, tmp_path):
    source = write_video(tmp_path / "a.mp4", [card()] * 3)
    original = source.read_bytes()
    (tmp_path / "soft.mp4").symlink_to(source)
    os.link(source, tmp_path / "hard.mp4")
    for name in ("a.mp4", "soft.mp4", "hard.mp4"):
        assert "is the input" in scan(source, "-o", tmp_path / name, "--overwrite")[2]
    assert source.read_bytes() == original
    (tmp_path / "old.mp4").write_text("kept")
    assert "--overwrite" in scan(source, "-o", tmp_path / "old.mp4")[2]
    assert (tmp_path / "old.mp4").read_text() == "kept"
    assert scan(source, "-o", tmp_path / "old.mp4", "--overwrite")[0] == 0
    assert b"ftyp" in (tmp_path / "old.mp4").read_bytes()
    assert "cannot be written" in scan(source, "-o", tmp_path / "absent/b.mp4")[2]
    assert "must end in" in scan(source, "-o", tmp_path / "b.txt")[2]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".mov"])
def test_the_writer_takes_odd_and_changing_sizes_and_repeated_times(suffix, tmp_path):
    with VideoWriter(tmp_path / f"a{suffix}", 10) as writer:
        for size, time_s in [((33, 21), 0), ((64, 64), 0), ((33, 21), 2)]:
            writer.write(card(*size), time_s)
        writer.finish()
    with av.open(str(tmp_path / f"a{suffix}")) as container:
        assert [(frame.width, round(frame.time)) for frame in container.decode()] == [(34, 0), (34, 0), (34, 2)]


def test_an_unfinished_video_leaves_nothing_behind(tmp_path):
    with suppress(InputError), VideoWriter(tmp_path / "a.mp4", 10) as writer:
        writer.write(card(), 0)
        raise InputError
    assert list(tmp_path.iterdir()) == []


def test_drawing_scales_mask_and_boxes_to_the_image_and_leaves_the_picture_alone():
    picture = Picture(np.full((400, 400), 100, np.uint8))
    mask = np.zeros((10, 10), np.uint8)
    mask[5:, :5] = 255
    blob = Blob(Box(0, 0.5, 0.5, 1), 0.25, mask[5:, :5], 0)
    image = annotate(picture, mask, Observation((blob,), (Ignored(Box(0.7, 0.5, 1, 0.9), "light"),)), Size(200, 200))
    assert image[150, 50].tolist() == [162, 60, 162]
    assert image[20, 50].tolist() == [100, 100, 100]
    assert (tuple(image[150, 99]), tuple(image[150, 140])) == (MOTION_COLOUR, IGNORED_COLOUR)
    assert (picture.luma == 100).all()


def test_a_terminal_gets_a_progress_bar_while_a_pipe_gets_only_json(video):
    output, shown = run_on_terminal("scan", video, "--json")
    assert len(events_in(output)) == 1
    assert b"120/120" in shown


def test_zones_from_the_config_and_from_the_page_are_honoured_and_named_as_text(scan, video, tmp_path):
    config = tmp_path / "config.toml"
    zones = {"[red]é": rectangle(left=0.6)}
    config.write_text(toml({"node": "n", "state_dir": tmp_path, "cameras": {"a": {"source": "0", "zones": zones}}}))
    [event] = events_in(scan(video, "--json", "--config", config)[1])
    [stretch] = event["zones"]["[red]é"]
    assert event["start"] + 0.5 < stretch["start"] < stretch["end"] <= event["end"]
    assert "[red]é" in scan(video, "--config", config, "--output", tmp_path / "drawn.mp4")[1]

    overrides = Overrides(tmp_path / "n", load_config(config, complete=False).cameras)
    overrides.change("a", {"ignore": {"all": rectangle()}})
    overrides.save()
    status, output, errors = scan(video, "--json", "--config", config)
    assert (status, output, "using the overrides" in errors) == (0, "", True)
