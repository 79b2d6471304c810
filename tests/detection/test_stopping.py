"""An object that arrives and stops is held for `still_s`, and no longer."""

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from edgekde.pipeline import Pipeline, PipelineSettings
from edgekde.synthetic.backdrops import backdrop
from edgekde.synthetic.scene import frame_times
from edgekde.types import Frame, Picture, Size

SIZE = Size(320, 240)


def last_motion_s(shape, place, fps, still_s, seed):
    """How long after an object of this width and height has slid to this place it last counts as motion."""
    random = np.random.default_rng(seed)
    wall = 90 + cv2.cvtColor(backdrop(random, SIZE).image, cv2.COLOR_BGR2GRAY) / 2
    noises = random.normal(0, 1.5, (7, *wall.shape))
    enters_s, stops_s = 4 + 4 / fps, 4 + 4 / fps + max(2, 4 / fps)
    pipeline, last_s = Pipeline(PipelineSettings(still_s=still_s)), None
    for index, time_s in enumerate(frame_times(stops_s + 2 * still_s + 6, fps)):
        image = wall + noises[index % len(noises)]
        if time_s >= enters_s:
            x = place[0] - round(80 * max(0, stops_s - time_s) / (stops_s - enters_s))
            image[place[1] : place[1] + shape[1], x : x + shape[0]] = 15
        if pipeline.process(Frame(Picture(image.astype(np.uint8)), time_s, SIZE)).observation.blobs:
            last_s = time_s - stops_s
    return last_s


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.tuples(st.integers(2, 60), st.integers(20, 130)),
    st.tuples(st.integers(80, 300), st.integers(0, 200)),
    st.sampled_from([0.2, 1, 4, 12]),
    st.integers(0, 99),
)
@example((4, 120), (166, 100), 5, 0)  # a broom, astride two blocks
def test_nothing_motionless_counts_for_longer_than_still_s(shape, place, fps, seed):
    still_s = max(6, 4 / fps)
    last_s = last_motion_s(shape, place, fps, still_s, seed)
    assert last_s is None or last_s <= still_s + 0.3  # a pixel is "changing" for a quarter of a second more


@pytest.mark.parametrize(("shape", "fps"), [((4, 120), 5), ((10, 16), 5), ((50, 100), 10), ((30, 80), 0.2)])
def test_an_object_that_has_arrived_is_held_for_still_s(shape, fps):
    still_s = 15 if fps > 1 else 60
    # Its clock starts as it comes into its last place, a frame or two before it is at rest.
    assert last_motion_s(shape, (166, 100), fps, still_s, 0) == pytest.approx(still_s, abs=max(1.5, 2 / fps))
