import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgekde.types import Box
from tests.events.masks import detection, observe


def counted(detections, **arguments):
    return [index for index, seen in enumerate(observe(detections, **arguments)) if seen.blobs]


def walk(frames, step=2, **arguments):
    return [detection((5 + step * index, 40, 12, 30), **arguments) for index in range(frames)]


@pytest.mark.parametrize(
    ("fps", "duration_s", "first"), [(10, 0.4, 4), (5, 0.4, 2), (25, 1, 25), (1, 0.4, 1), (10, 0, 0)]
)
def test_motion_counts_after_the_minimum_duration(fps, duration_s, first):
    seen = observe(walk(30), fps, min_duration_s=duration_s)
    assert [bool(each.blobs) for each in seen] == [False] * first + [True] * (30 - first)
    assert seen[-1].blobs[0].since_s == 0
    assert all(each.ignored[0].reason == "too brief" for each in seen[:first])


def test_a_small_object_is_set_aside():
    seen = observe(walk(20), min_area=0.02)
    assert {(len(each.blobs), each.ignored[0].reason) for each in seen} == {(0, "too small")}


def test_a_patch_that_never_changes_is_not_motion():
    assert counted(walk(50, step=0, changing=False)) == []


def test_an_object_that_stops_still_counts():
    assert counted(walk(10, step=0) + walk(50, step=0, changing=False)) == list(range(4, 60))


def test_a_doubtful_patch_counts_only_if_it_travels():
    assert counted(walk(60, step=0, odds=0.7)) == []
    assert counted(walk(60, odds=0.7))


def test_what_appears_as_the_light_switches_must_travel_or_outlast_the_relearning():
    def first_s(step):
        return counted(walk(1, step, light_switched=True) + walk(70, step)[1:])[0] / 10

    assert first_s(step=2) < 1
    assert 6 < first_s(step=0) < 6.5
    assert observe(walk(9, step=0, light_switched=True))[-1].ignored[0].reason == "light"


def test_at_a_frame_in_five_seconds_an_object_that_leaps_has_travelled():
    assert counted(walk(4, step=30, odds=0.7), fps=0.2) == [1, 2, 3]


def test_flashes_in_different_places_do_not_add_up():
    assert counted([detection((20 + 100 * (index % 2), 10 + 37 * (index % 3), 8, 8)) for index in range(60)]) == []


def test_a_speck_that_breaks_off_does_not_keep_the_event_open():
    speck = (10, 62, 4, 4)
    apart = [detection((16 + 2 * index, 40, 12, 30), speck, changing=False) for index in range(5)]
    assert counted(walk(10, step=0) + apart + [detection(speck, changing=False)] * 20)[-1] == 14


def test_a_speck_does_not_keep_the_event_open_although_the_object_was_seen_to_shrink_to_it():
    shrinking = [detection((5, 70 - height, 12, height)) for height in (15, 6, 2)]
    assert counted(walk(10, step=0) + shrinking + [detection((5, 68, 12, 2), changing=False)] * 20)[-1] == 12


def test_nothing_counts_while_warming_up():
    assert counted(walk(20, warming_up=True)) == []


def test_light_is_passed_on_as_a_reason():
    assert observe([detection(light=Box(0, 0, 1, 1))])[0].ignored == ((Box(0, 0, 1, 1), "light"),)


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        (walk(3), "too brief"),
        (walk(50, step=0, odds=0.1), "too faint"),
        (walk(50, step=0, changing=False), "motionless"),
        ([detection((5 + 2 * index, 40, 2, 2)) for index in range(50)], "too small"),
    ],
)
def test_the_reason_for_ignoring_an_object_is_the_true_one(frames, reason):
    assert {item.reason for seen in observe(frames) for item in seen.ignored} == {reason}


def test_an_object_that_is_missed_for_a_frame_counts_again_at_once():
    frames = walk(20)
    frames[10] = detection()
    assert counted(frames) == [*range(4, 10), *range(11, 20)]


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from([0.5, 2, 10]),
    st.floats(2, 8),
    st.lists(st.lists(st.integers(0, 9), min_size=4, max_size=4), min_size=1),
)
def test_however_its_mask_flickers_an_object_that_has_stopped_counts_no_longer_than_still_s(fps, still_s, flickers):
    stopped = [(20 - left, 40 - top, 12 + left + right, 30 + top + bottom) for left, top, right, bottom in flickers]
    frames = walk(8) + [detection(stopped[n % len(stopped)], changing=False) for n in range(round(12 * fps))]
    assert (counted(frames, fps=fps, still_s=still_s)[-1] - 7) / fps <= still_s


boxes = st.tuples(st.integers(0, 159), st.integers(0, 119), st.integers(1, 90), st.integers(1, 90))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.lists(boxes, max_size=3), st.floats(0, 7)), max_size=40), st.floats(0, 1), st.floats(0, 0.1)
)
def test_no_blob_is_smaller_or_younger_than_the_settings(frames, duration_s, area):
    detections = [detection(*rectangles, odds=odds) for rectangles, odds in frames]
    for index, seen in enumerate(observe(detections, min_duration_s=duration_s, min_area=area)):
        assert all(blob.area >= area and index / 10 - blob.since_s >= duration_s - 1e-5 for blob in seen.blobs)


def after_a_gust(pause_s, *frames):
    """The times at which the frames count, after something faint has come and gone at x = 20."""
    before = [detection((20, 40, 10, 20), odds=0.7)] * 15 + [detection()] * round(10 * pause_s)
    return [(index - len(before)) / 10 for index in counted([*before, *frames])]


def standing(x, odds, seconds=3):
    return [detection((x, 40, 10, 20), odds=odds)] * (10 * seconds)


def test_where_clutter_was_seen_a_doubtful_object_must_outlast_a_gust():
    assert after_a_gust(15, *standing(20, 2.2)) == []
    assert 4.5 < after_a_gust(15, *standing(20, 2.2, seconds=8))[0] < 6
    assert after_a_gust(15, *standing(20, 6))[0] < 0.6


@pytest.mark.parametrize(("pause_s", "x"), [(15, 120), (5, 20), (400, 20)], ids=["elsewhere", "at once", "much later"])
def test_clutter_counts_only_nearby_and_neither_at_once_nor_for_ever(pause_s, x):
    assert after_a_gust(pause_s, *standing(x, 2.2))[0] < 1.1


def test_a_visitor_clears_the_clutter_where_they_were():
    times_s = after_a_gust(15, *standing(20, 6, seconds=1), *[detection()] * 50, *standing(20, 2.2))
    assert 6 < next(time_s for time_s in times_s if time_s > 1) < 7.1
