"""A damaged file gives what is whole, and then says so. It is never taken for a whole one."""

import json
import socket
import struct
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgekde.sources import Capture, Ended, Recording, SourceSettings
from edgekde.sources.recordings.truncation import is_cut_short
from edgekde.types import InputError
from tests.support.cameras import wait_for
from tests.support.videos import card, drifting_texture, write_video

COUNT = 50
# A corrupted edit list looks like a trim, so these have none.
FASTSTART = {"movflags": "faststart", "use_editlist": "0"}
KINDS = {
    "plain.mp4": {},
    "faststart.mp4": {"muxer_options": FASTSTART},
    "fragments.mp4": {"muxer_options": {"movflags": "frag_keyframe+empty_moov"}},
    "h265.mp4": {"codec": "libx265", "muxer_options": FASTSTART},
    "h264.mkv": {},
    "h264.ts": {},
    "h264.flv": {},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pixel_format": "yuvj420p"},
    "bare.h264": {},
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return {name: write_video(folder / name, drifting_texture(COUNT), **how) for name, how in KINDS.items()}


@pytest.fixture(params=["one thread", "threads"])
def _either_decoder(request, monkeypatch):
    """Large pictures are decoded on several threads, which report a fault later."""
    if request.param == "threads":
        monkeypatch.setattr("edgekde.sources.decoding._ONE_THREAD_PIXELS", 0)


either_decoder = pytest.mark.usefixtures("_either_decoder")


def read(path):
    """The frames, and the error that ended them, if any."""
    frames = []
    try:
        with Recording(SourceSettings(source=path)) as recording:
            for frame in recording:
                frames.append(frame)
    except InputError as error:
        return frames, str(error)
    return frames, None


def packet_spans(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux() if packet.size]


@pytest.mark.parametrize("name", KINDS)
@either_decoder
def test_a_whole_file_is_not_called_damaged(name, videos):
    frames, error = read(videos[name])
    assert error is None
    np.testing.assert_allclose([frame.timestamp_s for frame in frames], np.arange(COUNT) / 10, atol=1e-3)


@pytest.mark.parametrize("name", KINDS)
@either_decoder
def test_a_file_cut_inside_a_picture_says_so(name, videos, tmp_path):
    for position, size in packet_spans(videos[name])[::10]:
        (tmp_path / name).write_bytes(videos[name].read_bytes()[: position + size // 2])
        frames, error = read(tmp_path / name)
        assert len(frames) < COUNT
        assert name in error


@pytest.mark.parametrize("name", ["plain.mp4", "faststart.mp4", "h264.mkv", "h264.flv", "mpeg4.avi", "mjpeg.avi"])
def test_a_file_cut_neatly_between_pictures_says_so(name, videos, tmp_path):
    for position, _ in packet_spans(videos[name])[9::10]:
        (tmp_path / name).write_bytes(videos[name].read_bytes()[:position])
        assert "cut short" in read(tmp_path / name)[1]


@pytest.mark.parametrize("name", [name for name in KINDS if name != "bare.h264"])
@pytest.mark.parametrize("filler", ["zeros", "noise"])
@pytest.mark.parametrize("begins", ["inside a picture", "between pictures"])
@either_decoder
def test_a_hole_is_reported_and_what_follows_it_is_still_read(name, filler, begins, videos, tmp_path):
    data = bytearray(videos[name].read_bytes())
    spans = packet_spans(videos[name])
    start, end = spans[12][0] + 20 if begins == "inside a picture" else spans[12][0] - 8, spans[17][0] + 20
    data[start:end] = bytes(end - start) if filler == "zeros" else np.random.default_rng(1).bytes(end - start)
    (tmp_path / name).write_bytes(data)
    frames, error = read(tmp_path / name)
    assert "damaged" in error
    assert frames[-1].timestamp_s == pytest.approx(4.9)


@pytest.mark.parametrize("name", [name for name in KINDS if name != "bare.h264"])
@either_decoder
def test_a_file_that_ends_in_zeros_as_after_a_power_cut_says_so(name, videos, tmp_path):
    data = videos[name].read_bytes()
    (tmp_path / name).write_bytes(data[: packet_spans(videos[name])[33][0] - 3].ljust(len(data), b"\0"))
    assert name in read(tmp_path / name)[1]


@either_decoder
def test_frames_smeared_by_damage_are_withheld(videos, tmp_path):
    whole = {round(frame.timestamp_s, 2): frame.picture.luma for frame in read(videos["plain.mp4"])[0]}
    data = bytearray(videos["plain.mp4"].read_bytes())
    position, size = packet_spans(videos["plain.mp4"])[20]
    data[position + size // 2 : position + size] = bytes(size - size // 2)
    (tmp_path / "smeared.mp4").write_bytes(data)
    frames, error = read(tmp_path / "smeared.mp4")
    assert "damaged, first at 1.9 s" in error
    assert len(frames) == COUNT - 10
    assert all(np.array_equal(frame.picture.luma, whole[round(frame.timestamp_s, 2)]) for frame in frames)


def test_the_daemon_is_told_of_damage_too(videos, tmp_path):
    (tmp_path / "cut.mkv").write_bytes(videos["h264.mkv"].read_bytes()[: packet_spans(videos["h264.mkv"])[3][0]])
    for name, cause in (("cut.mkv", "cut short"), ("absent.mp4", "no such file")):
        with Capture(SourceSettings(source=tmp_path / name)) as capture:
            assert cause in wait_for(capture, Ended).fault


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp"])
def test_a_damaged_image_is_named_after_the_rest_are_read(suffix, tmp_path):
    for index, image in enumerate(drifting_texture(4)):
        cv2.imwrite(str(tmp_path / f"{index}{suffix}"), image)
    (tmp_path / f"1{suffix}").write_bytes((tmp_path / f"1{suffix}").read_bytes()[:2000])
    frames, error = read(tmp_path)
    assert [frame.timestamp_s for frame in frames] == [0, 2 / 25, 3 / 25]
    assert f"1{suffix}" in error


CAPPED_READER = """
import json, resource, sys
from edgekde.sources import Recording, SourceSettings
from edgekde.types import InputError
resource.setrlimit(resource.RLIMIT_DATA, (500 << 20, 500 << 20))
for path in sys.argv[1:]:
    try:
        with Recording(SourceSettings(source=path)) as recording:
            print(json.dumps(sum(1 for _ in recording)))
    except InputError as error:
        print(json.dumps(str(error)))
"""


def read_under_a_memory_cap(paths):
    command = [sys.executable, "-c", CAPPED_READER, *map(str, paths)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert not result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_what_is_no_video_gets_one_clear_line_under_a_memory_cap(tmp_path):
    huge_bitmap = bytearray(cv2.imencode(".bmp", card())[1])
    struct.pack_into("<ii", huge_bitmap, 18, 15000, 15000)
    (tmp_path / "huge").mkdir()
    (tmp_path / "bare").mkdir()
    (tmp_path / "huge/1.bmp").write_bytes(huge_bitmap)
    with av.open(str(tmp_path / "sound.mkv"), "w") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), layout="mono")
        silence.sample_rate = 8000
        container.mux(stream.encode(silence))
    write_video(tmp_path / "wide.avi", [card(8200, 16)], codec="rawvideo")
    cases = {
        "empty.mp4": (b"", "is empty"),
        "notes.txt": (b"The gate was left open.\n" * 500, "not a video"),
        "noise.mp4": (np.random.default_rng(0).bytes(200_000), "not a video"),
        "zeros.avi": (bytes(200_000), "not a video"),
        "photo.jpg": (cv2.imencode(".jpg", card())[1].tobytes(), "single image"),
        "huge.y4m": (b"YUV4MPEG2 W15000 H15000 F25:1 C420\nFRAME\n" + bytes(100), "8192"),
        "wide.avi": (None, "8192"),
        "sound.mkv": (None, "no video"),
        "absent.mp4": (None, "no such file"),
        "huge": (None, "1.bmp"),
        "bare": (None, "no images"),
    }
    for name, (content, _) in cases.items():
        if content is not None:
            (tmp_path / name).write_bytes(content)
    results = read_under_a_memory_cap(tmp_path / name for name in cases)
    for (name, (_, cause)), message in zip(cases.items(), results, strict=True):
        assert name in message
        assert cause in message
        assert "\n" not in message


def test_randomly_corrupted_files_never_crash_outgrow_a_memory_cap_or_lose_frames_unsaid(videos, tmp_path):
    random, paths = np.random.default_rng(0), []
    for name, path in videos.items():
        for attempt in range(20):
            data = np.fromfile(path, np.uint8)
            # Headers and indexes lie at the two ends.
            places = random.integers(-1200, 1200, 12) if attempt % 2 else random.integers(0, len(data), 40)
            data[places] = random.integers(0, 256, len(places))
            paths.append(tmp_path / f"{attempt}-{name}")
            data.tofile(paths[-1])
    results = read_under_a_memory_cap(paths)
    assert len(results) == len(paths)
    assert all(isinstance(result, int) or str(tmp_path) in result for result in results)
    assert {(path.name, count) for path, count in zip(paths, results, strict=True) if count in range(COUNT)} == set()


@settings(derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from([b"", b"RIFF", b"\x1a\x45\xdf\xa3", b"FLV"]), st.binary())
def test_any_header_can_be_judged(tmp_path, start, rest):
    (tmp_path / "file").write_bytes(start + rest)
    assert is_cut_short(tmp_path / "file") in (True, False)


@settings(derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(["faststart.mp4", "h264.mkv", "mpeg4.avi"]), st.floats(0.01, 0.999))
def test_a_cut_anywhere_is_seen_where_the_container_states_its_length(videos, tmp_path, name, fraction):
    data = videos[name].read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * fraction)])
    assert "cut short" in read(tmp_path / name)[1]


PLAYLISTS = {
    "list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{port}/a.ts\n#EXT-X-ENDLIST\n",
    "list.ffconcat": "ffconcat version 1.0\nfile 'http://127.0.0.1:{port}/a.ts'\n",
    "local.ffconcat": "ffconcat version 1.0\nfile 'real.mp4'\n",
    "stream.sdp": "v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n",
}


@pytest.mark.parametrize("name", PLAYLISTS)
@pytest.mark.parametrize("suffix", ["", ".mp4"])
def test_a_playlist_is_refused_and_contacts_nobody(name, suffix, videos, tmp_path):
    (tmp_path / "real.mp4").symlink_to(videos["plain.mp4"])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (tmp_path / (name + suffix)).write_text(PLAYLISTS[name].format(port=listener.getsockname()[1]))
        assert "not a video" in read(tmp_path / (name + suffix))[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
