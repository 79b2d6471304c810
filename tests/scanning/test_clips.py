"""Clips, judged by decoding them. Each test frame shows its own number in binary, as eight bands."""

import shutil
import struct
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from edgekde.monitor import CameraSettings
from edgekde.scanning import clips
from edgekde.scanning.timeline import Timeline
from edgekde.types import InputError
from tests.support.areas import rectangle
from tests.support.videos import remux, write_video

B_FRAMES = {"g": "10", "bf": "2", "crf": "10", "x264-params": "scenecut=0:b-adapt=0"}


def numbered(first=0, last=120, size=(64, 48)):
    bits = np.unpackbits(np.arange(first, last, dtype=np.uint8)[:, None], axis=1)
    return [cv2.resize(np.tile(255 * each[:, None, None], 3), size, interpolation=cv2.INTER_NEAREST) for each in bits]


def assert_spans(clip, first, last, slack=0):
    """The clip shows each frame once, in order, and evenly spaced in time from 0."""
    with av.open(clip) as container:
        frames = list(container.decode(video=0))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(len(frames)) / 10, atol=0.002)
    bands = (frame.to_ndarray(format="gray")[frame.height // 16 :: frame.height // 8, -1] for frame in frames)
    numbers = [int(np.packbits(band > 127)[0]) for band in bands]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert (numbers[0], numbers[-1]) == pytest.approx((first, last), abs=slack)


def packets(path, kind="video"):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux(**{kind: 0}) if packet.size]


def with_sound(video, target, codec, rate):
    """Silence, and a tone from 6 s to 7 s."""
    times = np.arange(12 * rate) / rate
    tone = (np.sin(times * 3000) * 20000 * ((times >= 6) & (times < 7))).astype(np.int16)
    with av.open(video) as reader, av.open(target, "w") as writer:
        picture = writer.add_stream_from_template(reader.streams.video[0])
        # FFmpeg 9.1's AAC encoder can hang on a bit rate beyond what the format holds, as its default is at 16 kHz.
        sound = writer.add_stream(codec, rate, layout="mono", bit_rate=32_000)
        for index, packet in enumerate(each for each in reader.demux() if each.size):
            packet.stream = picture
            writer.mux(packet)
            frame = av.AudioFrame.from_ndarray(tone.reshape(120, 1, -1)[index], format="s16", layout="mono")
            frame.sample_rate, frame.pts, frame.time_base = rate, index * rate // 10, Fraction(1, rate)
            writer.mux(sound.encode(frame))
        writer.mux(sound.encode())
    return target


@pytest.fixture
def cut(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cut").mkdir()

    def run(paths, *events, fps=None, **settings):
        camera = CameraSettings(source=".", **settings)
        timeline = Timeline(list(map(Path, paths)), camera, fps)
        assert sum(1 for _ in timeline.frames())
        with closing(clips.Cutter(timeline, camera, fps, Path("cut"))) as cutter:
            return [cutter.cut(SimpleNamespace(start=start, end=end)) for start, end in events]

    return run


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
def test_packets_are_copied_from_the_key_frame_before_the_margin(name, cut):
    write_video(name, numbered(), options=B_FRAMES)
    [clip] = cut([name], (5.5, 7.05))
    assert clip == Path("cut/a_00-00-05.mp4")
    assert_spans(clip, 30, 90)
    assert name == "a.ts" or set(packets(clip)) <= set(packets(name))


@pytest.mark.parametrize(
    ("name", "encoding", "first"),
    [
        ("a.h264", {}, 30),
        ("a.mkv", {"codec": "libx265"}, 30),
        ("a.avi", {}, 30),
        ("a.h264", {"options": B_FRAMES}, 35),
        ("a.avi", {"options": B_FRAMES}, 35),
        ("a.avi", {"codec": "mjpeg", "pixel_format": "yuvj420p"}, 35),
    ],
)
def test_every_kind_of_video_gives_a_clip_that_plays_in_order(name, encoding, first, cut):
    write_video(name, numbered(), **encoding)
    # These files give B-frames no time of their own, so such frames seem to come two frames late.
    assert_spans(*cut([name], (5.45, 7.05), fps=10), first, 90, slack=2 if "options" in encoding else 0)


def test_a_folder_of_images_gives_a_clip(cut):
    Path("frames").mkdir()
    for number, image in enumerate(numbered()):
        cv2.imwrite(f"frames/{number}.png", image)
    assert_spans(*cut(["frames"], (5.45, 7.05), fps=10), 35, 90)


def test_clips_may_overlap_and_reach_the_ends_of_the_file(cut):
    one, two, three = cut([write_video("a.mp4", numbered())], (0.5, 3.05), (3.5, 4.05), (10.5, 11.9))
    assert_spans(one, 0, 50)
    assert_spans(two, 10, 60)
    assert_spans(three, 80, 119)


def test_a_clip_follows_the_frames_over_a_jump_of_the_clock(cut):
    remux(write_video("a.mp4", numbered()), "a.ts", shift_s=lambda index: 5000 * (index >= 50))
    assert_spans(*cut(["a.ts"], (5.5, 7.05)), 30, 90)


@pytest.mark.parametrize(("last_size", "first"), [((64, 48), 40), ((96, 64), 45)])
def test_a_clip_spans_segments_even_if_their_size_changes(last_size, first, cut):
    paths = [
        write_video(f"{n}.mp4", numbered(30 * n, 30 * n + 30, last_size if n == 3 else (64, 48))) for n in range(4)
    ]
    [clip] = cut(paths, (6.45, 8.05))
    assert clip.name == "2_00-00-00.mp4"
    assert_spans(clip, first, 100)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "settings", "start_s"),
    [
        ("a.mp4", "aac", 16000, {}, 3),
        ("a.ts", "aac", 16000, {}, 3),
        ("a.mov", "pcm_alaw", 8000, {}, 3),
        ("a.mp4", "aac", 16000, {"rotate": 90}, 3.5),
    ],
)
def test_sound_is_kept_in_step_with_the_picture(name, codec, rate, settings, start_s, cut):
    with_sound(write_video("silent.mp4", numbered()), name, codec, rate)
    [clip] = cut([name], (5.45, 7.05), **settings)
    with av.open(clip) as container:
        loud = [frame.time for frame in container.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.2]
    assert (loud[0], loud[-1]) == pytest.approx((6 - start_s, 7 - start_s), abs=0.15)


def test_sound_stays_in_step_after_a_segment_that_has_none(cut):
    silent = write_video("silent.mp4", numbered())
    loud = with_sound(silent, "a.mov", "pcm_alaw", 8000)
    [clip] = cut([loud, silent, loud], (12.5, 31))
    with av.open(clip) as container:
        loud = [frame.time for frame in container.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.2]
    assert loud[0] == pytest.approx(30 - 10.5, abs=0.15)


def test_a_phones_video_stays_upright(cut):
    write_video("a.mp4", numbered())
    upright, turned = (struct.pack(">5i", *m) for m in ((65536, 0, 0, 0, 65536), (0, 65536, 0, -65536, 0)))
    Path("a.mp4").write_bytes(turned.join(Path("a.mp4").read_bytes().rsplit(upright, 1)))
    with av.open(*cut(["a.mp4"], (5, 7))) as container:
        assert next(container.decode()).rotation == -90


def test_privacy_areas_and_what_is_cropped_off_are_in_no_frame(cut):
    write_video("a.mp4", numbered())
    [private] = cut(["a.mp4"], (5.45, 7.05), privacy={"window": rectangle(right=0.5)})
    [cropped] = cut(["a.mp4"], (5.45, 7.05), crop=(0, 0, 0.5, 1))
    assert_spans(private, 35, 90)
    with av.open(private) as container:
        assert max(frame.to_ndarray(format="bgr24")[:, :31].max() for frame in container.decode()) < 16
    with av.open(cropped) as container:
        assert {(frame.width, frame.height) for frame in container.decode()} == {(32, 48)}


def test_a_clip_that_fails_leaves_nothing_behind(cut, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("edgekde.pictures.mp4.Mp4Writer.write_sound", full_disk)
    with_sound(write_video("silent.mp4", numbered()), "a.mp4", "aac", 16000)
    with pytest.raises(InputError, match=r"a_00-00-05\.mp4 cannot be written: No space"):
        cut(["a.mp4"], (5, 7))
    monkeypatch.setattr(clips, "_MAX_HELD_BYTES", 100)
    with pytest.raises(InputError, match="no key frame"):
        cut(["a.mp4"], (5.5, 7))
    assert list(Path("cut").iterdir()) == []


def test_scan_overwrites_nothing_and_does_not_scan_its_own_clips(scan, events, busy, calm):
    for folder, video in (("a", busy), ("b", busy), ("c", calm)):
        Path("card", folder).mkdir(parents=True)
        shutil.copy(video, f"card/{folder}/1.mp4")
    Path("card/cut").mkdir()
    shutil.copy(busy, "card/cut/1_00-00-05.mp4")
    found = events("card", "--clips", "card/cut")
    assert sorted(event["clip"] for event in found) == ["card/cut/1_00-00-05_2.mp4", "card/cut/1_00-00-05_3.mp4"]
    assert len(list(Path("card/cut").iterdir())) == 3
    assert Path("card/cut/1_00-00-05.mp4").read_bytes() == busy.read_bytes()
    assert set(packets(busy)[35:95]) <= set(packets(found[0]["clip"]))
    assert "cannot be used as a folder" in scan("card", "--clips", busy)[2]
