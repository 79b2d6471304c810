"""Light and blinds that the graph takes for a visitor, on hand-drawn pictures."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edgekde.types import SCORE_PER_LOG_ODDS, Size
from tests.events.masks import SIZE, detection, observe
from tools import trials

DETAIL = 2 * SIZE.height, 2 * SIZE.width
seeds = pytest.mark.parametrize("seed", range(3))


def texture(random, level=80):
    return level + 60 * cv2.GaussianBlur(random.normal(size=DETAIL), (0, 0), 1.5)


def slats(random):
    return np.tile(random.uniform(60, 160, 40).repeat(8), (DETAIL[0], 1))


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


@seeds
def test_swaying_slats_do_not_count_but_what_passes_them_or_travels_does(seed):
    random = np.random.default_rng(seed)
    blinds, coat = slats(random), texture(random)
    assert set(reasons(random, blinds, lambda: slats(random))) == {"blinds"}
    assert None in reasons(random, blinds, lambda: coat)
    assert None in reasons(random, coat, lambda: blinds)
    assert None in reasons(random, blinds, lambda: slats(random), step=5)
    assert None in reasons(random, blinds / 3, lambda: np.roll(slats(random), 4, axis=1), step=5)


def test_the_detector_hands_over_the_pictures_that_show_blinds_for_what_they_are():
    assert trials.faults("blinds", 2004, Size(320, 240)) == []
