import numpy as np
import pytest

from edgekde.evaluation import Counts, Measures, Method, Result, Truth


def test_each_label_counts_as_cdnet_says():
    labels = np.array([[255, 255, 255, 255, 0, 0, 0, 50, 50, 85, 85, 170, 170]], np.uint8)
    mask = np.array([[255, 255, 255, 0, 255, 0, 0, 255, 0, 255, 0, 255, 0]], np.uint8)
    assert Truth(labels).count(mask) == Counts(tp=3, fp=2, fn=1, tn=3)


def test_the_seven_measures_of_a_case_worked_by_hand():
    # 8 foreground pixels, of which 6 are found, and 92 of background, of which 4 are taken for foreground.
    wanted = Measures(recall=0.75, specificity=22 / 23, fpr=1 / 23, fnr=0.25, pwc=6, precision=0.6, f_measure=2 / 3)
    assert Counts(tp=6, fp=4, fn=2, tn=88).measures == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("counts", "wanted"),
    [
        (Counts(tp=5, tn=5), (1, 1, 0, 0, 0, 1, 1)),
        (Counts(fp=5, fn=5), (0, 0, 1, 1, 100, 0, 0)),
        (Counts(fn=2, tn=8), (0, 1, 0, 1, 20, 0, 0)),
        (Counts(tp=2, fp=8), (1, 0, 1, 0, 80, 0.2, 1 / 3)),
        (Counts(tn=10), (0, 1, 0, 0, 0, 0, 0)),
    ],
    ids=["perfect", "inverted", "empty mask", "full mask", "no foreground"],
)
def test_the_extremes(counts, wanted):
    assert counts.measures == pytest.approx(wanted)


def test_frames_are_pooled_but_scenes_weigh_the_same():
    small, large = Counts(tp=1, tn=1), Counts(tp=100, fn=300, tn=400)
    assert (small + large).measures.recall == pytest.approx(101 / 401)
    mean = Result(Method("MOG2"), {"small": small, "large": large}).mean
    assert (mean.recall, mean.f_measure) == pytest.approx(((1 + 0.25) / 2, (1 + 0.4) / 2))
