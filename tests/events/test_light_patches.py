"""Light that the graph takes for a visitor, on hand-drawn pictures."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edgekde import Subtractor
from edgekde.types import SCORE_PER_LOG_ODDS, Picture
from tests.events.masks import SIZE, detection, observe

DETAIL = 2 * SIZE.height, 2 * SIZE.width
seeds = pytest.mark.parametrize("seed", range(3))


def texture(random, level=80):
    return level + 60 * cv2.GaussianBlur(random.normal(size=DETAIL), (0, 0), 1.5)


def reasons(random, background, look, step=0, width=40, sure_width=0):
    """Why a doubtful region is ignored in each frame, or None. `look` gives the picture that shows within it."""
    detections = []
    for index in range(20):
        left = 5 + step * index
        seen = detection((left, 30, width, 50), odds=2.2)
        seen.confidence[30:80, left : left + sure_width] += SCORE_PER_LOG_ODDS
        frame = np.where(cv2.resize(seen.mask, DETAIL[::-1]) > 127, look(), background)
        luma = (frame + random.normal(0, 1, DETAIL)).clip(0, 255).astype(np.uint8)
        detections.append(replace(seen, luma=luma, background=background.astype(np.uint8)))
    return [None if seen.blobs else seen.ignored[0].reason for seen in observe(detections)]


@seeds
@pytest.mark.parametrize("step", [0, 3])
def test_a_patch_of_light_does_not_count_even_if_it_slides(seed, step):
    random = np.random.default_rng(seed)
    ground = texture(random)
    assert set(reasons(random, ground, lambda: 1.6 * ground, step)) == {"light"}


@seeds
def test_a_bright_object_counts_and_so_does_one_that_is_small_or_dark_and_lets_the_ground_show(seed):
    random = np.random.default_rng(seed)
    ground, coat = texture(random), texture(random, 170)
    assert None in reasons(random, ground, lambda: coat)
    assert None in reasons(random, ground, lambda: 1.6 * ground, width=9)
    assert None in reasons(random, ground, lambda: 0.6 * ground)


@seeds
def test_a_visitor_within_a_patch_of_light_counts(seed):
    random = np.random.default_rng(seed)
    ground = texture(random)
    lit = np.hstack([texture(random, 170)[:, :52], 1.6 * ground[:, 52:]])
    assert reasons(random, ground, lambda: lit, sure_width=21).index(None) <= 9


def test_a_detection_holds_the_frame_and_the_background_that_it_was_compared_with():
    subtractor, ground = Subtractor(fps=10), texture(np.random.default_rng(0)).astype(np.uint8)
    frame = ground.copy()
    frame[80:160, 100:140] = 220
    *_, seen = (subtractor.detect(Picture(luma)) for luma in [ground] * 30 + [frame])
    np.testing.assert_array_equal(seen.luma, frame)
    np.testing.assert_array_equal(seen.background, ground)
