"""What holds for both papers' subtractors."""

import numpy as np
import pytest

from edgekde import ClusterPositionSubtractor, KDESubtractor
from edgekde.evaluation import evaluate, sweep
from edgekde.synthetic import visit
from edgekde.types import InputError
from tools.papers.scenes import generated_scenes

pytestmark = pytest.mark.parametrize("subtractor", [KDESubtractor, ClusterPositionSubtractor])


@pytest.fixture(scope="module")
def frames():
    return [image for image, _ in visit(size=(200, 150), fps=10, duration_s=8)]


def stripes():
    return np.tile(np.repeat(np.array([40, 120, 200], np.uint8), 20), (41, 1))


def test_frozen_frames_change_nothing_that_follows(subtractor, frames):
    plain, interrupted = subtractor(10), subtractor(10)
    for index, frame in enumerate(frames):
        assert np.array_equal(plain.apply(frame, index / 10), interrupted.apply(frame, index / 10))
        assert np.array_equal(plain.density, interrupted.density)
        interrupted.apply(255 - frame, 1000.0, learn=False)


def test_a_frozen_model_repeats_itself_and_knows_what_was_learnt_since(subtractor):
    model, changed = subtractor(1), stripes()[:, ::-1]
    model.apply(stripes())
    first = model.apply(changed, learn=False)
    assert first.any()
    assert all(np.array_equal(model.apply(changed, learn=False), first) for _ in range(60))
    for _ in range(60):
        model.apply(changed)
    assert not model.apply(changed, learn=False).any()


def test_clean_up_drops_a_speck_and_can_be_switched_off(subtractor):
    speckled = stripes()
    speckled[20, 10] = 200
    raw, cleaned = subtractor(clean=False), subtractor()
    for model in (raw, cleaned):
        model.apply(stripes())
    assert np.argwhere(raw.apply(speckled)).tolist() == [[20, 10]]
    assert not cleaned.apply(speckled).any()


@pytest.mark.parametrize("clean", [True, False])
def test_mask_at_gives_the_mask_of_a_model_with_that_threshold(subtractor, frames, clean):
    model, other = subtractor(10, clean=clean), subtractor(10, clean=clean, threshold=0.4)
    with pytest.raises(InputError, match="apply first"):
        model.mask_at(0.4)
    differ = 0
    for frame in frames:
        own, wanted = model.apply(frame), other.apply(frame)
        assert np.array_equal(model.mask_at(0.4), wanted)
        differ += not np.array_equal(own, wanted)
    assert differ > 20


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (7, 1, 3), (31, 17, 1), (121, 161, 3), (479, 641)])
@pytest.mark.parametrize("flat", [True, False])
def test_a_still_picture_of_any_shape_gives_an_empty_mask_of_that_shape(subtractor, shape, flat):
    image = np.full(shape, 90, np.uint8)
    image[: 0 if flat else shape[0] // 2] = 180
    model = subtractor()
    for _ in range(4):
        mask = model.apply(image)
        assert (mask.shape, mask.dtype) == (shape[:2], np.uint8)
        assert not mask.any()


def test_a_change_of_size_starts_learning_again(subtractor):
    model, larger = subtractor(), np.pad(stripes()[:, ::-1], 2, "edge")
    for _ in range(5):
        model.apply(stripes())
    model.apply(stripes(), learn=False)
    assert not model.apply(larger).any()
    assert not model.apply(larger, learn=False).any()


@pytest.mark.parametrize("image", [None, [[0]], np.zeros((4, 4)), np.zeros((4, 4, 4), "B"), np.zeros((1, 8193), "B")])
def test_what_is_no_picture_is_refused(subtractor, image):
    with pytest.raises(InputError):
        subtractor().apply(image)


def test_the_defaults_find_people_in_a_breeze(subtractor):
    [result] = evaluate(generated_scenes(1)[1:2], sweep(subtractor.__name__))
    assert result.mean.f_measure > {KDESubtractor: 0.6, ClusterPositionSubtractor: 0.33}[subtractor]
