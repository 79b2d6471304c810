import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from edgekde.detection.scaling import enlarge_mask, shrink, working_size
from edgekde.detection.settings import MAX_WORKING_PIXELS
from edgekde.types import MAX_SIDE, Size

sides = st.integers(1, MAX_SIDE)


@settings(max_examples=2000)
@given(sides, sides, st.integers(32 * 32, MAX_WORKING_PIXELS))
@example(MAX_SIDE, 4, 160 * 120)
def test_a_working_size_is_its_own(width, height, pixels):
    small = working_size(Size(width, height), pixels, 8)
    assert working_size(small, pixels, 8) == small


@settings(max_examples=60)
@given(st.integers(160, 4000), st.integers(120, 2200))
@example(1920, 1080)
@example(1279, 719)
def test_shrinking_leaves_everything_in_its_place(width, height):
    small = working_size(Size(width, height), 160 * 120, 8)
    for axis, (side, small_side) in enumerate(zip((height, width), small[::-1], strict=True)):
        # Each pixel holds its own position, in working pixels.
        ramp = np.expand_dims((np.arange(side, dtype=np.float32) + 0.5) * (small_side / side), 1 - axis)
        found = shrink(np.broadcast_to(ramp, (height, width)).copy(), small).mean(axis=1 - axis)
        assert np.abs(found - 0.5 - np.arange(small_side)).max() < 0.5


@pytest.mark.parametrize("size", [(640, 360), (640, 480), (1280, 720), (1280, 960), (1920, 1080), (3840, 2160)])
def test_shrinking_calms_noise(size):
    noise = np.random.default_rng(0).normal(128, 20, size[::-1]).clip(0, 255).astype(np.uint8)
    assert shrink(noise, working_size(Size(*size), 160 * 120, 8)).std() < 20 / 2.8


def test_shrinking_never_gives_the_image_itself():
    image = np.zeros((120, 160), np.uint8)
    assert not np.shares_memory(shrink(image, Size(160, 120)), image)


@settings(max_examples=60)
@given(st.integers(1, 700), st.integers(1, 700), st.integers(0, 999))
def test_enlarging_only_the_occupied_part_gives_the_whole_mask(width, height, seed):
    random, size = np.random.default_rng(seed), Size(width, height)
    score = np.zeros(working_size(size, 160 * 120, 8)[::-1], np.uint8)
    y, x = random.integers(score.shape)
    score[y : y + random.integers(1, 30), x : x + random.integers(1, 30)] = 230
    whole = cv2.resize(score, size).astype(int)
    decided = np.abs(whole - 127.5) > 2  # the two may round differently
    assert np.array_equal((enlarge_mask(score, size) > 0)[decided], (whole > 127)[decided])
