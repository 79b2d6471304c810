"""Rain and snow are taken out of the picture, and only they."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgekde import Subtractor
from edgekde.detection.default import rain as rain_module
from edgekde.detection.default.rain import RainFilter
from edgekde.pipeline import PipelineSettings, steps
from edgekde.synthetic import lens
from edgekde.synthetic.scene import frame_times
from edgekde.types import Picture, Size
from tools import trials

SIZE = Size(320, 240)
GROUND = np.full(SIZE[::-1], 70, np.uint8)


def streaked(random, image=GROUND, level=200):
    image = image.copy()
    for x, y in random.integers(0, SIZE, (80, 2)).tolist():
        cv2.line(image, (x, y), (x + 4, y + 25), level, 2)
    return image


def in_rain(random):
    rain = RainFilter()
    rain.prime([Picture(streaked(random)) for _ in range(4)])
    return rain


def cleared(rain, luma, now_s):
    rain.move_on(luma, now_s)
    return rain.cleared(Picture(luma)).luma


def verdicts(images):
    rain, found = RainFilter(), []
    for second, (earlier, luma) in enumerate(itertools.pairwise(images)):
        rain.check(luma, earlier, second)
        found.append(rain.is_raining)
    return found


@pytest.mark.parametrize(("enter_s", "rain_from_s", "repeats"), [(16, 4.5, 1), (16, 4.5, 3), (1, 0, 1)])
def test_a_distant_visitor_in_a_downpour_is_announced(enter_s, rain_from_s, repeats):
    """The camera may repeat each picture, and a recording may begin in the rain."""
    trial = trials.stage("distant", 0, SIZE)
    (visitor,) = trial.scene.actors
    trial.scene.actors = [
        replace(visitor, path=[point._replace(time_s=point.time_s - trial.enter_s + enter_s) for point in visitor.path])
    ]
    trial.over(lens.rain(np.random.default_rng(3), SIZE, 90, lambda time_s: time_s >= rain_from_s))
    frames = [
        replace(frame, timestamp_s=frame.timestamp_s + repeat / (5 * repeats))
        for frame in trials.frames(trial.scene, frame_times(enter_s + 3, 5))
        for repeat in range(repeats)
    ]
    (event,) = (event for step in steps(frames, PipelineSettings()) for event in step.finished)
    assert enter_s < event.announced < enter_s + 1.5


@given(st.integers(0, 999), st.integers(12, 100), st.integers(0, 255))
def test_streaks_go_and_whatever_is_wide_or_has_stayed_is_kept(seed, side, level):
    random = np.random.default_rng(seed)
    rain, before = in_rain(random), GROUND.copy()
    before[:, 5:7] = 180
    after, (x, y) = before.copy(), random.integers(10, 130, 2)
    after[y : y + side, x : x + side] = level
    wet = streaked(random, after, 255)
    cleared(rain, before, 0)
    dry = cleared(rain, wet, 0.1)
    assert np.all(after <= dry)
    assert np.all(dry <= wet)
    assert np.count_nonzero(dry > np.maximum(after, before) + 6.0) < np.count_nonzero(wet > after) / 5


def test_a_repeated_picture_is_cleared_as_it_was_the_first_time():
    random = np.random.default_rng(0)
    rain, wet = in_rain(random), streaked(random)
    cleared(rain, GROUND, 0)
    for now_s in (0.3, 0.4, 0.5):
        np.testing.assert_array_equal(cleared(rain, wet, now_s), GROUND)


def test_rain_begins_and_ends_after_three_checks():
    random = np.random.default_rng(0)
    images = [GROUND, *(streaked(random) for _ in range(4)), *[GROUND] * 4]
    assert verdicts(images) == [False] * 2 + [True] * 4 + [False] * 2


def test_neither_a_blinking_lamp_nor_ripples_are_rain():
    random = np.random.default_rng(0)
    assert not any(verdicts([GROUND, streaked(random)] * 5))
    assert not any(verdicts([streaked(random, streaked(random), 0) for _ in range(9)]))


def test_a_calm_scene_is_not_checked_for_rain(monkeypatch):
    monkeypatch.setattr(RainFilter, "check", pytest.fail)
    subtractor = Subtractor(fps=10)
    assert not any(subtractor.apply(GROUND).any() for _ in range(30))


def test_a_frozen_model_in_rain_is_left_as_it_was():
    random, asked, unasked = np.random.default_rng(0), Subtractor(fps=10), Subtractor(fps=10)
    for index in range(60):
        ground = GROUND.copy()
        ground[100:140, 3 * index : 3 * index + 20 * (index > 45)] = 150
        image = streaked(random, ground)
        mask = asked.apply(image)
        np.testing.assert_array_equal(mask, unasked.apply(image))
        asked.apply(streaked(random), learn=False)
    assert mask.any()


def test_what_a_large_visitor_uncovers_is_not_taken_for_rain(monkeypatch):
    monkeypatch.setattr(rain_module, "_cleared", pytest.fail)
    assert trials.faults("fills-the-picture", 2004) == []
