from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgekde import ClusterPositionSubtractor
from edgekde.detection.papers.clusters import GreyHistogram
from edgekde.detection.runtime import load_graph
from edgekde.synthetic import visit
from tests.detection import reference

seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(1, 17), st.integers(1, 23))
# As a share of the greatest density. Nearly all of it is the Gaussian's tail, which is cut at four bandwidths.
ERROR = 5e-4


def kernel_sum(bandwidth):
    """Equation 9 over whole pixels: 1 within 1e-8 from a bandwidth of 1 up, 1.03 at 0.5. The graph divides by it."""
    offsets = np.arange(-200, 201)
    return reference.gaussian(offsets[:, None], offsets, bandwidth).sum()


def learnt(frames, **keys):
    model = ClusterPositionSubtractor(**keys)
    for frame in frames:
        model.apply(frame)
    return model


@given(seed=seeds, shape=shapes, clusters=st.integers(2, 16), bandwidth=st.floats(0.1, 32), frames=st.integers(1, 30))
def test_the_smoothing_graph_gives_equation_8(seed, shape, clusters, bandwidth, frames):
    memberships = np.random.default_rng(seed).integers(clusters, size=(frames, *shape))
    histogram = reference.position_histogram(memberships, clusters)
    [positions] = load_graph("cluster_smooth")(
        histogram=histogram.astype(np.float32), bandwidth=np.array(bandwidth, np.float32)
    )
    density = reference.position_density(histogram, bandwidth) / kernel_sum(bandwidth)
    assert abs(positions / np.prod(shape) - density).max() <= ERROR * density.max()


@given(seed=seeds, shape=shapes, clusters=st.integers(2, 16))
def test_the_scoring_graph_gives_the_density_of_each_pixels_own_cluster(seed, shape, clusters):
    random = np.random.default_rng(seed)
    image, labels = (
        random.integers(256, size=shape, dtype=np.uint8),
        random.integers(clusters, size=256, dtype=np.int32),
    )
    positions = random.random((clusters, *shape), np.float32)
    density, cluster = load_graph("cluster_score")(image=image[None], labels=labels, positions=positions)
    assert np.array_equal(cluster[0], labels[image])
    assert np.array_equal(density[0], reference.own_density(positions, labels[image]))


@given(seed=seeds, shape=shapes, clusters=st.integers(2, 16), sources=st.integers(1, 8), noise=st.floats(0, 40))
def test_clusters_are_sorted_and_equations_5_and_6_leave_them_unchanged(seed, shape, clusters, sources, noise):
    random = np.random.default_rng(seed)
    image = random.normal(random.choice(random.integers(256, size=sources), shape), noise).clip(0, 255).astype(np.uint8)
    found = GreyHistogram(image).labels(clusters)[image]
    used = np.unique(found)
    means = [image[found == cluster].mean() for cluster in used]
    assert all(darker < brighter for darker, brighter in pairwise(means))
    assert np.array_equal(used[reference.k_means(image, means)], found)


@settings(max_examples=40)
@given(
    seed=seeds,
    shape=st.tuples(st.integers(9, 17), st.integers(9, 23)),
    clusters=st.integers(3, 6),
    bandwidth=st.floats(0.5, 3),
    threshold=st.floats(0.05, 1.5),
)
def test_a_model_of_30_frames_gives_the_papers_mask(seed, shape, clusters, bandwidth, threshold):
    """The intensity sources lie apart, so k-means has one answer, however it starts."""
    random, sources = np.random.default_rng(seed), np.linspace(30, 225, clusters)
    stripes = np.broadcast_to(np.arange(shape[1]) * clusters // shape[1], (31, *shape))
    drawn = np.where(random.random(stripes.shape) < 0.15, random.integers(clusters, size=stripes.shape), stripes)
    *past, frame = (sources[drawn] + random.integers(-3, 4, drawn.shape)).astype(np.uint8)
    model = learnt(past, clusters=clusters, bandwidth=bandwidth, threshold=threshold, clean=False)
    mask = model.apply(frame, learn=False)

    histogram = reference.position_histogram([reference.k_means(image, sources) for image in past], clusters)
    positions = reference.position_density(histogram, bandwidth) / kernel_sum(bandwidth)
    density, papers_threshold = (
        reference.own_density(positions, reference.k_means(frame, sources)),
        threshold / frame.size,
    )
    assert abs(model.density / frame.size - density).max() <= ERROR * positions.max()
    clear = abs(density - papers_threshold) > ERROR * positions.max()
    assert np.array_equal(mask[clear], 255 * (density < papers_threshold)[clear])


@pytest.fixture(scope="module")
def garden():
    """Thirty empty frames, and three with a walker. Values run from 30 to 225, so that no shift clips."""
    footage = [image.clip(30, 225) for image, _ in visit(size=(320, 240), fps=10, duration_s=6)]
    return footage[:30], footage[39::10]


# Unscaled, unscaled and odd, halved, scaled by an odd ratio, and scaled in two steps.
@pytest.mark.parametrize("size", [(160, 120), (97, 61), (320, 240), (353, 239), (853, 481)])
@pytest.mark.parametrize("grey", [True, False])
@pytest.mark.parametrize("clusters", [3, 6])
def test_a_frozen_model_gives_the_same_mask_when_the_picture_is_brighter_or_darker(garden, size, grey, clusters):
    past, frames = (
        [cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image, size) for image in part]
        for part in garden
    )
    model = learnt(past, clusters=clusters)
    for frame in frames:
        mask = model.apply(frame, learn=False)
        assert mask.any()
        for shift in (-30, -10, 10, 30):
            assert np.array_equal(model.apply((frame.astype(int) + shift).astype(np.uint8), learn=False), mask)


@given(seed=seeds, shape=shapes, clusters=st.integers(2, 16), shift=st.sampled_from([-30, -10, 10, 30]))
def test_any_picture_keeps_its_clusters_under_a_shift(seed, shape, clusters, shift):
    image = np.random.default_rng(seed).integers(30, 226, shape)
    plain, shifted = image.astype(np.uint8), (image + shift).astype(np.uint8)
    assert np.array_equal(
        GreyHistogram(shifted).labels(clusters)[shifted], GreyHistogram(plain).labels(clusters)[plain]
    )


@pytest.mark.parametrize("size", [(48, 36), (99, 57), (160, 120), (639, 480), (1920, 1080)])
@pytest.mark.parametrize("working_pixels", [160 * 120, 640 * 480])
def test_the_threshold_means_the_same_at_any_size(size, working_pixels):
    """Three stripes, whose order is turned in one frame of ten: a density of 3 x 0.9 as usual, and 3 x 0.1 turned."""
    usual = np.tile((40 + 80 * (np.arange(size[0]) * 3 // size[0])).astype(np.uint8), (size[1], 1))
    turned = np.roll(usual, size[0] // 3, axis=1)
    model = learnt([usual] * 9 + [turned], clusters=3, working_pixels=working_pixels)
    for frame, density in ((usual, 2.7), (turned, 0.3)):
        model.apply(frame, learn=False)
        assert np.median(model.density) == pytest.approx(density, rel=0.03)
        assert (model.mask_at(density * 1.1) > 0).mean() > 0.85
        assert (model.mask_at(density * 0.8) > 0).mean() < 0.05


def test_it_goes_on_learning():
    before = np.tile(np.repeat(np.array([40, 120, 200], np.uint8), 12), (20, 1))
    model = learnt([before] * 100, fps=10, history_s=5)
    seen = [model.apply(before[:, ::-1]).any() for _ in range(50)]
    assert all(seen[:5])
    assert not any(seen[25:])


@pytest.mark.parametrize("keys", [{"clusters": 1}, {"clusters": 3.5}, {"bandwidth": 0}, {"threshold": 0}, {"m": 4}])
def test_a_bad_setting_is_refused_by_name(keys):
    with pytest.raises(ValueError, match=next(iter(keys))):
        ClusterPositionSubtractor(**keys)
