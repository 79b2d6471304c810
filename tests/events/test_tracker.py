import re
from itertools import accumulate, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgekde.events.tracker import MAX_BOXES, EventTracker, TrackerSettings
from edgekde.types import Blob, Box, Size

SIZE = Size(640, 360)


def blob(since_s, left=0.25, top=0.5, area=0.01):
    return Blob(Box(left, top, left + 0.25, top + 0.25), area, np.zeros((1, 1), np.uint8), since_s)


def track(frames, **settings):
    tracker = EventTracker(TrackerSettings(**settings))
    changes = [tracker.update(blobs, time_s, SIZE) for time_s, blobs in frames]
    return [change for change in (*changes, tracker.close("stopped")) if change]


@st.composite
def recordings(draw):
    corner = st.floats(0, 0.75)
    shapes = st.lists(st.tuples(st.floats(0, 2), corner, corner, st.floats(0, 0.06)), max_size=3)
    frames = draw(st.lists(st.tuples(st.sampled_from([0, 0.04, 0.2, 1, 7]), st.just([]) | shapes), max_size=60))
    times = accumulate(gap_s for gap_s, _ in frames)
    return [(t, [blob(t - age_s, *rest) for age_s, *rest in seen]) for t, (_, seen) in zip(times, frames, strict=True)]


def test_a_visit_from_first_motion_to_off():
    frames = [(t / 2, [blob(0.5, left=t / 16)] if 2 <= t <= 5 else []) for t in range(20)]
    new, update, end = track(frames, off_delay_s=2)
    assert [(c.type, c.timestamp_s) for c in (new, update, end)] == [("new", 1), ("update", 2), ("end", 4.5)]
    assert (end.event.start, end.event.announced, end.event.end, end.reason) == (0.5, 1, 2.5, "quiet")
    assert new.event.boxes == ((80, 180, 240, 270),)
    assert end.event.extent == (80, 180, 360, 270)


def test_the_default_off_delay_is_at_most_five_seconds():
    end = track([(t / 5, [] if t else [blob(0)]) for t in range(50)])[-1]
    assert end.reason == "quiet"
    assert end.timestamp_s <= 5


def test_a_slow_camera_does_not_split_unbroken_motion():
    assert [change.type for change in track([(t, [blob(0)]) for t in (0, 10, 20)])].count("new") == 1


def test_only_the_largest_boxes_are_listed_but_all_count():
    event = track([(0, [blob(0, left=n / 100, area=n / 10_000) for n in range(50)])])[0].event
    assert len(event.boxes) == MAX_BOXES
    assert event.boxes[0][0] == round(0.49 * SIZE.width)
    assert event.extent[0] == 0


@given(recordings(), st.sampled_from([0, 0.5, 4]))
def test_each_event_is_new_then_updates_then_end(frames, off_delay_s):
    changes = track(frames, off_delay_s=off_delay_s)
    assert re.fullmatch("(nu*e)*", "".join(change.type[0] for change in changes))
    for earlier, later in pairwise(changes):
        assert earlier.timestamp_s <= later.timestamp_s
        if later.type == "update":
            assert later.timestamp_s - earlier.timestamp_s >= 1
        if later.type != "new":
            assert (later.event.start, later.event.announced) == (earlier.event.start, earlier.event.announced)


@given(recordings(), st.sampled_from([0, 0.5, 4]))
def test_events_are_the_runs_of_motion_between_long_enough_quiet(frames, off_delay_s):
    runs, is_open = [], False
    for time_s, blobs in frames:
        if blobs:
            runs += [] if is_open else [[]]
            runs[-1].append((time_s, blobs))
        is_open = bool(blobs) or (is_open and time_s - runs[-1][-1][0] < off_delay_s)

    events = [change.event for change in track(frames, off_delay_s=off_delay_s) if change.type == "end"]
    for event, run in zip(events, runs, strict=True):
        assert (event.announced, event.end) == (run[0][0], run[-1][0])
        assert event.start == min(blob.since_s for blob in run[0][1])
        assert event.peak_area == max(sum(blob.area for blob in blobs) for _, blobs in run)
        boxes = np.array([blob.box.xyxy(SIZE) for _, blobs in run for blob in blobs])
        assert event.extent == (*boxes[:, :2].min(0), *boxes[:, 2:].max(0))
