from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgekde import KDESubtractor
from edgekde.detection.papers.density import DensityTable
from edgekde.detection.papers.kernels import kernel_rows, levels_for
from edgekde.detection.settings import PAPER_THRESHOLD, Kernel
from edgekde.evaluation import Counts, Truth
from edgekde.synthetic import visit
from tests.detection import reference

KERNELS = get_args(Kernel)
seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(1, 23), st.integers(1, 31))
sample_counts = st.sampled_from([1, 2, 7, 32, 255])


def rounding(samples):
    """As a share of the peak: a sample's kernel is rounded to whole parts of 65535 / samples, and read in float32."""
    return 0.5 / (65535 // samples) + 1e-6


def restless_frames(seed, count, shape, spread):
    random = np.random.default_rng(seed)
    return (random.integers(256, size=shape) + random.normal(0, spread, (count, *shape))).clip(0, 255).astype(np.uint8)


def learnt(frames, **keys):
    """A model whose samples are exactly these frames."""
    model = KDESubtractor(samples=len(frames), history_s=1e-6, clean=False, **keys)
    for frame in frames:
        model.apply(frame)
    return model


def test_the_reference_has_all_nine_kernels_and_they_integrate_as_the_paper_requires():
    assert sorted(reference.KERNELS) == sorted(KERNELS)
    assert len(KERNELS) == 9
    differences = np.arange(-200, 200, 0.005)
    for name in set(KERNELS) - {"laplacian_of_gaussian"}:
        assert reference.kernel(name, differences, 20).sum() * 0.005 == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=15)
@given(seed=seeds, shape=shapes, samples=sample_counts, bandwidth=st.floats(1, 255), threshold=st.floats(0.01, 0.99))
def test_the_exact_table_gives_equation_10_and_its_mask(kernel, seed, shape, samples, bandwidth, threshold):
    *past, frame = restless_frames(seed, samples + 1, shape, bandwidth / 2)
    model = learnt(past, kernel=kernel, bandwidth=bandwidth, threshold=threshold, exact=True)
    mask = model.apply(frame, learn=False)

    density, peak = reference.equation_10(kernel, bandwidth, past, frame), reference.kernel(kernel, 0, bandwidth)
    error = rounding(samples) * peak
    assert abs(model.density * peak - density).max() <= error
    clear = abs(density - threshold * peak) > error
    assert np.array_equal(mask[clear], 255 * (density < threshold * peak)[clear])


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=15)
@given(seed=seeds, shape=shapes, samples=sample_counts, bandwidth=st.sampled_from([3, 8, 15.9, 16, 20, 40, 60]))
def test_the_usual_table_gives_equation_10_at_a_value_close_by(kernel, seed, shape, samples, bandwidth):
    """The value is moved by at most 1.5 grey levels, and by at most a tenth of the bandwidth."""
    *past, frame = restless_frames(seed, samples + 1, shape, bandwidth / 2)
    model = learnt(past, kernel=kernel, bandwidth=bandwidth)
    model.apply(frame, learn=False)

    moves = [move for move in (-1.5, -0.5, 0, 0.5, 1.5) if abs(move) <= bandwidth / 10]
    nearby = np.array([reference.equation_10(kernel, bandwidth, past, frame + move) for move in moves])
    errors = abs(model.density - nearby / reference.kernel(kernel, 0, bandwidth))
    assert errors.min(axis=0).max() <= rounding(samples)


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=10)
@given(seed=seeds, shape=shapes, samples=sample_counts)
def test_colour_is_the_least_of_the_channels_and_never_under_equation_11(kernel, seed, shape, samples):
    *past, frame = restless_frames(seed, samples + 1, (*shape, 3), 8)
    model = learnt(past, kernel=kernel, bandwidth=20, exact=True)
    model.apply(frame, learn=False)

    peak = reference.kernel(kernel, 0, 20)
    least = reference.equation_10(kernel, 20, past, frame).min(axis=-1) / peak
    assert abs(model.density - least).max() <= rounding(samples)
    assert (model.density >= reference.equation_11(kernel, 20, past, frame) / peak**3 - rounding(samples)).all()


def test_colour_finds_what_equation_11_finds_in_a_garden():
    footage = list(visit(size=(160, 120), fps=10, duration_s=7, enter_s=3.2, leave_s=7))
    past = [image for image, _ in footage[:32]]
    model = learnt(past)
    keys = model.settings
    ours, literal, disputed = Counts(), Counts(), []
    for image, labels in footage[36::8]:
        mask = model.apply(image, learn=False)
        density = reference.equation_11(keys.kernel, keys.bandwidth, past, image)
        wanted = np.uint8(255) * (density < keys.threshold * reference.kernel(keys.kernel, 0, keys.bandwidth) ** 3)
        ours, literal = ours + Truth(labels).count(mask), literal + Truth(labels).count(wanted)
        disputed.append((mask != wanted).mean())
    assert max(disputed) < 0.02
    assert ours.measures.f_measure > literal.measures.f_measure - 0.02 > 0.5


def test_colour_sees_a_change_of_hue_that_grey_does_not():
    wall = np.full((20, 30, 3), (100, 100, 100), np.uint8)
    painted = np.full_like(wall, (100, 70, 159))
    assert learnt([wall]).apply(painted).all()
    assert not learnt([wall], colour=False).apply(painted).any()


@settings(max_examples=12)
@given(seed=seeds, shape=shapes, samples=sample_counts, kernel=st.sampled_from(KERNELS), bandwidth=st.floats(1, 255))
def test_after_a_long_run_the_table_equals_one_rebuilt_from_its_samples(seed, shape, samples, kernel, bandwidth):
    random = np.random.default_rng(seed)
    first = random.integers(256, size=shape, dtype=np.uint8)
    table = DensityTable(first, kernel_rows(kernel, bandwidth, levels_for(bandwidth)), samples, history_s=2)
    for step in range(1500):
        # A still stretch fills an entry to the brim, where an overflow would show.
        values = first if 400 <= step < 800 else random.integers(256, size=shape, dtype=np.uint8)
        table.learn(values, random.exponential(0.02), random.random(shape) < 0.3 if step % 5 == 0 else None)
    rebuilt = sum(table.rows[sample].astype(np.int64) for sample in table.samples)
    assert np.array_equal(table.table.reshape(rebuilt.shape), rebuilt)
    assert not np.array_equal(table.samples[0], first.reshape(-1)) or first.size == 1


@pytest.mark.parametrize("spelling", [PAPER_THRESHOLD, "paper", " Paper "])
def test_the_papers_rule_is_85_percent_of_the_peak(spelling):
    """The cosine at bandwidth 20 falls to 85% at a difference of 7.06."""
    model = learnt([np.full((1, 21), 100, np.uint8)], kernel="cosine", bandwidth=20, threshold=spelling, exact=True)
    differences = np.arange(-10, 11)
    assert np.array_equal(model.apply((100 + differences[None]).astype(np.uint8))[0] > 0, abs(differences) > 7)


@pytest.mark.parametrize("fps", [5, 25])
def test_a_lasting_change_is_learnt_in_seconds_at_any_frame_rate(fps):
    model = KDESubtractor(fps, history_s=10, threshold=0.5)
    for _ in range(5 * fps):
        model.apply(np.full((12, 16), 50, np.uint8))
    seen = [model.apply(np.full((12, 16), 150, np.uint8)).any() for _ in range(8 * fps)]
    assert sum(seen) / fps == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(
    "keys", [{"kernel": "box"}, {"bandwidth": 0}, {"samples": 256}, {"threshold": 85}, {"threshold": "x"}, {"width": 1}]
)
def test_a_bad_setting_is_refused_by_name(keys):
    with pytest.raises(ValueError, match=next(iter(keys))):
        KDESubtractor(**keys)
