"""Which recordings are decoded faster and less exactly."""

import numpy as np
import pytest

from edgekde.sources import Capture, Ended, Recording, SourceSettings
from tests.support.videos import drifting_texture, write_video

WORKING_PIXELS = 160 * 120 // 36
COARSE = {"preset": "veryfast", "crf": "35", "bf": "0", "sc_threshold": "0"}


def video(path, frames=40, codec="libx264", **options):
    return write_video(path, drifting_texture(frames), codec=codec, options={**COARSE, "g": "10", **options})


def lumas(path, *working_pixels, **keys):
    with Recording(SourceSettings(source=path, **keys), 25, *working_pixels) as recording:
        return [frame.picture.luma.astype(int) for frame in recording]


def errors(path, working_pixels=WORKING_PIXELS, **keys):
    """For each frame, the mean distance from its exact decoding, in grey levels."""
    return np.abs(np.subtract(lumas(path, working_pixels, **keys), lumas(path, **keys))).mean(axis=(1, 2))


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.avi"])
def test_the_error_is_small_and_ends_at_each_key_frame(tmp_path, name):
    found = errors(video(tmp_path / name))
    assert len(found) == 40
    assert not found[::10].any()
    assert found[9::10].all()
    assert found.max() < 3


@pytest.mark.parametrize(
    "keys", [{"working_pixels": WORKING_PIXELS + 1}, {"crop": (0, 0, 0.9, 1)}, {"fast_decoding": False}], ids=str
)
def test_a_picture_whose_detail_counts_is_exact(tmp_path, keys):
    assert not errors(video(tmp_path / "a.mp4"), **keys).any()


def test_other_codecs_are_exact(tmp_path):
    path = video(tmp_path / "a.mp4", codec="libx265", **{"x265-params": "log-level=none"})
    assert not errors(path).any()


@pytest.mark.parametrize(
    ("b_frames", "gap", "drifts"), [(0, 150, True), (0, 151, False), (1, 300, True), (1, 301, False)]
)
def test_the_error_may_not_build_up_for_long(tmp_path, b_frames, gap, drifts):
    options = {"x264-params": f"keyint={gap}:bframes={b_frames}:b-adapt=0"}
    found = errors(video(tmp_path / "a.mp4", gap + 4, **options))
    assert found[100:140].all() == drifts


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.h264"])
def test_without_an_index_only_frames_that_no_other_needs_are_inexact(tmp_path, name):
    found = errors(video(tmp_path / name, 41, **{"x264-params": "keyint=20:bframes=1:b-adapt=0"}))
    assert not found[::2].any()
    assert found[1::2].any()


def test_the_daemon_plays_the_same_frames(tmp_path):
    path, played = video(tmp_path / "a.mp4", 8), []
    with Capture(SourceSettings(source=path), WORKING_PIXELS) as capture:
        while not isinstance(frame := capture.read(30), Ended):
            played.append(frame.picture.luma)
    assert errors(path).any()
    np.testing.assert_array_equal(played, lumas(path, WORKING_PIXELS))
