"""Each object keeps one id, and has its own velocity."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgekde.pipeline import PipelineSettings, steps
from edgekde.synthetic.actors import Waypoint
from edgekde.synthetic.scene import frame_times
from edgekde.synthetic.stories import garden, walker
from edgekde.types import Size
from edgekde.types.events import MovingObject
from tests.events.masks import SIZE, detection, observe
from tools import trials

seeded = settings(derandomize=True, deadline=None, max_examples=60)
rates = st.sampled_from([4, 10, 25])


def ids(observations):
    return {blob.id for seen in observations for blob in seen.blobs}


def ids_along(observations, boxes):
    """The id of the blob nearest to one object's box in each frame."""

    def nearest(seen, box):
        x = (box[0] + box[2] / 2) / SIZE.width
        return min(seen.blobs, key=lambda blob: abs((blob.box.left + blob.box.right) / 2 - x)).id

    return [nearest(seen, box) for seen, box in zip(observations, boxes, strict=True) if seen.blobs]


def path(x, speed, fps, seconds, y=40, width=10, height=30):
    return [(x + speed * time_s, y, width, height) for time_s in frame_times(seconds, fps)]


@seeded
@given(rates, st.floats(8, 40), st.integers(0, 999))
def test_a_walker_whose_mask_wobbles_and_breaks_has_one_id_and_its_velocity(fps, speed, seed):
    random, frames = np.random.default_rng(seed), []
    for x, y, width, height in path(5, speed, fps, 3.5):
        x, width, waist = x + random.integers(-1, 2), width + random.integers(-1, 3), 5 * (random.random() < 0.3)
        whole = [(x, y, width, height)]
        frames.append(detection(*([(x, y, width, 16), (x, y + 16 + waist, width, 9)] if waist and frames else whole)))
    seen = observe(frames, fps)
    assert len(ids(seen)) == 1
    across, down = np.mean([each.blobs[0].velocity for each in seen[fps:]], axis=0) * SIZE
    assert (across, down) == pytest.approx((speed, 0), abs=3)


@seeded
@given(rates, st.floats(14, 35), st.floats(14, 35), st.integers(-12, 12))
def test_two_who_pass_each_other_keep_their_ids(fps, speed, other_speed, offset):
    seconds = 4
    one = path(75 - 2 * speed, speed, fps, seconds)
    other = path(75 + 2 * other_speed, -other_speed, fps, seconds, y=40 + offset)
    seen = observe([detection(*pair) for pair in zip(one, other, strict=True)], fps)
    first, second = ids_along(seen, one), ids_along(seen, other)
    assert len(ids(seen)) == 2
    assert first[0] == first[-1] != second[0] == second[-1]


@seeded
@given(rates, st.floats(12, 30), st.floats(0.2, 1.2))
def test_an_id_outlasts_a_short_occlusion(fps, speed, hidden_s):
    boxes = path(5, speed, fps, 4.5)
    seen = observe([detection(*[box] * (not 2 <= n / fps < 2 + hidden_s)) for n, box in enumerate(boxes)], fps)
    assert len(ids(seen)) == 1
    assert seen[round((2 + hidden_s) * fps) + 1].blobs


def test_when_two_part_company_one_keeps_the_id_and_the_other_gets_a_new_one():
    together = path(10, 15, 10, 6)
    leaving = [(x + 6, y + max(0, 2 * (n - 20)), 10, 24) for n, (x, y, _, _) in enumerate(together)]
    seen = observe([detection(*pair) for pair in zip(together, leaving, strict=True)])
    assert len(ids(seen[:20])) == 1
    assert ids(seen[:20]) < ids(seen[50:51]) == ids(seen)
    assert len(ids(seen)) == 2


def test_two_who_stay_together_become_one():
    one = [(min(70, 20 + 2 * n), 40, 10, 30) for n in range(90)]
    other = [(max(76, 126 - 2 * n), 40, 10, 30) for n in range(90)]
    seen = observe([detection(*pair) for pair in zip(one, other, strict=True)])
    assert [len(seen[n].blobs) for n in (15, 30, 89)] == [2, 2, 1]


def test_an_id_is_not_handed_on_to_the_next_visitor():
    visit = [detection(box) for box in path(5, 30, 10, 2)]
    assert len(ids(observe(visit + [detection()] * 40 + visit))) == 2


@pytest.mark.parametrize("size", [SIZE, Size(552, 32), Size(40, 480)])
def test_a_quick_small_object_is_followed_in_a_picture_of_any_shape(size):
    across = size.width >= size.height
    boxes = [(5 + 7 * n * across, 5 + 7 * n * (not across), 5, 5) for n in range(8)]
    assert len(ids(observe([detection(box, size=size) for box in boxes], fps=4))) == 1


@pytest.mark.parametrize(
    ("step", "direction"), [((2, 0), 90), ((-2, 0), 270), ((0, -2), 0), ((2, 2), 135), ((0, 0), None)]
)
def test_the_direction_is_clockwise_from_the_top(step, direction):
    (blob,) = observe([detection((70 + step[0] * n, 50 + step[1] * n, 12, 20)) for n in range(15)])[-1].blobs
    assert MovingObject.of(blob, Size(640, 480)).direction_deg == direction


@pytest.mark.parametrize("seed", range(4))
def test_generated_walkers_who_pass_each_other_have_one_id_each(seed):
    random = np.random.default_rng(seed)
    scene = garden(random, Size(320, 240))
    for start, end, feet in ((-0.1, 1.1, 0.92), (1.1, -0.1, 0.86)):
        height, seconds = random.uniform(0.25, 0.4), random.uniform(5, 7)
        scene.actors.append(
            walker(random, scene, [Waypoint(5, start, feet, height), Waypoint(5 + seconds, end, feet, height)])
        )
    places = {}
    for step in steps(trials.frames(scene, frame_times(13, 10)), PipelineSettings()):
        for blob in step.observation.blobs:
            places.setdefault(blob.id, []).append(blob.box.left)
    assert sorted(round(lefts[-1] - lefts[0]) for lefts in places.values()) == [-1, 1]
