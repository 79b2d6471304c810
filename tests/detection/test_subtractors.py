"""What all three subtractors promise."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgekde
from edgekde.synthetic import visit
from edgekde.types import MAX_SIDE

every_class = pytest.mark.parametrize("name", ["Subtractor", "KDESubtractor", "ClusterPositionSubtractor"])
FOOTAGE = list(visit(duration_s=5))
IMAGES = [image for image, _ in FOOTAGE]


def masks(subtractor, images):
    return np.array([subtractor.apply(image) for image in images])


@every_class
@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(1, 420), st.integers(1, 330), st.sampled_from([(), (1,), (3,)]), st.integers(0, 99))
def test_any_size_gives_a_mask_of_that_size(name, width, height, channels, seed):
    random, subtractor = np.random.default_rng(seed), getattr(edgekde, name)(fps=2)
    image = random.integers(0, 256, (height, width, *channels), np.uint8)
    for _ in range(4):
        image[random.integers(height) :, random.integers(width) :] = random.integers(256)
        mask = subtractor.apply(image)
        assert (mask.shape, mask.dtype) == ((height, width), np.uint8)
        assert set(np.unique(mask)) <= {0, 255}


@every_class
@pytest.mark.parametrize("shape", [(1, MAX_SIDE), (MAX_SIDE, 2), (2160, 3840, 3)])
def test_extreme_shapes(name, shape):
    subtractor = getattr(edgekde, name)(fps=1)
    assert [subtractor.apply(np.full(shape, grey, np.uint8)).shape for grey in (0, 255, 90)] == [shape[:2]] * 3


@every_class
@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "NumPy array, not NoneType"),
        (np.zeros((4, 4), np.float32), "uint8"),
        (np.zeros((4, 4, 4), np.uint8), r"\(4, 4, 4\)"),
        (np.zeros(4, np.uint8), "shape"),
        (np.zeros((0, 4), np.uint8), "4x0"),
        (np.zeros((1, MAX_SIDE + 1), np.uint8), str(MAX_SIDE)),
    ],
)
def test_a_wrong_image_is_refused_with_the_cause(name, image, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(edgekde, name)().apply(image)


@every_class
@pytest.mark.parametrize("wrong", [{"fps": 0}, {"fps": float("nan")}, {"fps": "25"}, {"bandwith": 3}])
def test_a_wrong_setting_is_named(name, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        getattr(edgekde, name)(**wrong)


@every_class
@pytest.mark.parametrize("timestamp_s", ["1", True, float("inf"), [1]])
def test_a_timestamp_that_is_no_number_is_named(name, timestamp_s):
    with pytest.raises(ValueError, match="timestamp_s"):
        getattr(edgekde, name)().apply(IMAGES[0], timestamp_s)


@every_class
def test_after_a_reset_the_time_before_it_does_not_count(name):
    used, fresh = getattr(edgekde, name)(fps=10), getattr(edgekde, name)(fps=10)
    used.apply(255 - IMAGES[0], 0)
    used.reset()
    for index, image in enumerate(IMAGES[25:]):
        assert np.array_equal(used.apply(image, 600 + index / 10), fresh.apply(image, 600 + index / 10))


@every_class
def test_views_and_read_only_arrays_are_read_as_copies_are(name):
    def awkward(image):
        view = np.asfortranarray(image[::-1, :, ::-1])[::-1, :, ::-1]
        view.flags.writeable = False
        return view

    make = getattr(edgekde, name)
    assert np.array_equal(masks(make(fps=10), map(awkward, IMAGES)), masks(make(fps=10), IMAGES))


@every_class
def test_the_caller_may_reuse_its_buffer(name):
    small = [image[::2, ::2, 1].copy() for image in IMAGES]
    buffer = np.empty_like(small[0])

    def refilled(image):
        buffer[:] = image
        return buffer

    make = getattr(edgekde, name)
    assert np.array_equal(masks(make(fps=10), map(refilled, small)), masks(make(fps=10), small))


@every_class
def test_a_new_size_starts_learning_again(name):
    used, fresh = getattr(edgekde, name)(fps=10), getattr(edgekde, name)(fps=10)
    masks(used, [255 - image[:200] for image in IMAGES[:20]])
    assert np.array_equal(masks(used, IMAGES), masks(fresh, IMAGES))


@every_class
def test_timestamps_stand_in_for_the_frame_rate(name):
    stamped = getattr(edgekde, name)(fps=8)
    found = [stamped.apply(image, 1e6 + index / 8) for index, image in enumerate(IMAGES)]
    assert np.array_equal(found, masks(getattr(edgekde, name)(fps=8), IMAGES))


@every_class
def test_a_clock_that_jumps_does_not_blind_it(name):
    subtractor = getattr(edgekde, name)(fps=10)
    for index, image in enumerate(IMAGES):
        mask = subtractor.apply(image, index / 10 + {0: 0, 1: -500}.get(index // 10, 1e7))
    truth = FOOTAGE[-1][1] > 0
    assert mask[truth].mean() > 10 * mask[~truth].mean()


def test_a_frozen_default_model_is_left_as_it_was():
    probed, plain = edgekde.Subtractor(fps=10), edgekde.Subtractor(fps=10)
    for image in IMAGES:
        assert np.array_equal(probed.apply(image), plain.apply(image))
        strange = IMAGES[-1] // 2
        assert np.array_equal(probed.apply(strange, learn=False), probed.apply(strange, learn=False))


def test_colour_and_grey_frames_may_alternate():
    subtractor = edgekde.Subtractor(fps=10)
    found = masks(subtractor, [image[..., 1] if index // 8 % 2 else image for index, image in enumerate(IMAGES)])
    assert np.count_nonzero(found[:30]) < 0.002 * found[:30].size
