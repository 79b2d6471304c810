import re
from itertools import accumulate, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgekde.events.lifecycle import MAX_BOXES, MAX_STRETCHES, EventTracker, TrackerSettings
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


@given(st.lists(st.none() | st.sets(st.sampled_from("ab")), max_size=80), st.sampled_from([0, 1, 3]))
def test_each_zone_is_on_from_its_motion_until_its_own_quiet(frames, off_delay_s):
    tracker, last_s = EventTracker(TrackerSettings(off_delay_s=off_delay_s, update_interval_s=100)), {}
    for time_s, zones in enumerate(frames):
        before = tracker.event.current_zones if tracker.event else ()
        blobs = [] if zones is None else [blob(time_s)]
        change = tracker.update(blobs, time_s, SIZE, dict.fromkeys(zones or (), time_s))
        last_s |= dict.fromkeys(zones or (), time_s)
        on = {zone for zone, at_s in last_s.items() if at_s == time_s or time_s - at_s < off_delay_s}
        assert set(tracker.event.current_zones if tracker.event else ()) == on
        assert change or on <= set(before)
        for zone, stretches in tracker.event.by_zone.items() if tracker.event else ():
            times = [at_s for motion in stretches for at_s in (motion.start, motion.end)]
            assert times == sorted(times)
            assert (times[0] >= tracker.event.start, times[-1]) == (True, last_s[zone])


def test_a_zone_that_is_entered_again_and_again_keeps_the_event_small():
    tracker = EventTracker(TrackerSettings(off_delay_s=1))
    for time_s in range(201):
        tracker.update([blob(0)], time_s, SIZE, {} if time_s % 2 else {"gate": time_s})
    zones = tracker.close("stopped").event.zones
    assert (len(zones), zones[1], zones[-1].end) == (MAX_STRETCHES, ("gate", 2, 2), 200)
