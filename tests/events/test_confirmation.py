import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgekde.events.blobs import MAX_PIECES, find_pieces
from edgekde.events.confirmation import Confirmation
from edgekde.events.settings import ConfirmationSettings
from edgekde.types import SCORE_PER_LOG_ODDS, Box, Detection, Size

SIZE = Size(160, 120)


def detection(*boxes, odds=4.0, change=20, **fields):
    """`boxes` are (x, y, width, height) in pixels."""
    mask = np.zeros(SIZE[::-1], np.uint8)
    for x, y, width, height in boxes:
        mask[y : y + height, x : x + width] = 255
    inside = mask // 255
    return Detection(mask, inside * np.uint8(128 + odds * SCORE_PER_LOG_ODDS), inside * np.uint8(change), **fields)


def observe(detections, fps=10, **given_settings):
    confirmation = Confirmation(ConfirmationSettings(**given_settings))
    return [confirmation.update(each, index / fps) for index, each in enumerate(detections)]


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
    assert counted(walk(50, step=0, change=0)) == []


def test_an_object_that_stops_still_counts():
    assert counted(walk(10, step=0) + walk(50, step=0, change=0)) == list(range(4, 60))


def test_a_doubtful_patch_counts_only_if_it_travels():
    assert counted(walk(60, step=0, odds=1.5)) == []
    assert counted(walk(60, odds=1.5))


def test_flashes_in_different_places_do_not_add_up():
    assert counted([detection((20 + 100 * (index % 2), 10 + 37 * (index % 3), 8, 8)) for index in range(60)]) == []


def test_a_speck_that_breaks_off_does_not_keep_the_event_open():
    speck = (10, 62, 4, 4)
    apart = [detection((16 + 2 * index, 40, 12, 30), speck, change=0) for index in range(5)]
    assert counted(walk(10, step=0) + apart + [detection(speck, change=0)] * 20)[-1] == 14


def test_nothing_counts_while_warming_up():
    assert counted(walk(20, warming_up=True)) == []


def test_light_is_passed_on_as_a_reason():
    assert observe([detection(light=Box(0, 0, 1, 1))])[0].ignored == ((Box(0, 0, 1, 1), "light"),)


def test_a_blizzard_is_cut_to_the_largest_pieces():
    flakes = [(x, y, 1, 1) for x in range(0, 160, 5) for y in range(0, 80, 5)]
    pieces = find_pieces(detection(*flakes, (50, 90, 20, 20)))
    assert len(pieces) == MAX_PIECES
    assert pieces[0].box.xyxy(SIZE) == (50, 90, 70, 110)


def test_a_piece_leaves_out_another_that_lies_in_its_box():
    slab, corner, speck = (100, 0, 60, 60), [(10, 10, 2, 30), (10, 38, 30, 2)], (30, 15, 3, 3)
    pieces = find_pieces(detection(slab, *corner, speck))
    assert [np.count_nonzero(piece.pixels) for piece in pieces] == [3600, 116, 9]
    assert [round(piece.area * 160 * 120) for piece in pieces] == [3600, 116, 9]


boxes = st.tuples(st.integers(0, 159), st.integers(0, 119), st.integers(1, 90), st.integers(1, 90))


@settings(derandomize=True, deadline=None)
@given(st.lists(boxes, max_size=8))
def test_the_pieces_make_up_the_mask(rectangles):
    seen = detection(*rectangles)
    painted = np.zeros(seen.mask.shape, int)
    pieces = find_pieces(seen)
    for piece in pieces:
        left, top, right, bottom = piece.box.xyxy(SIZE)
        painted[top:bottom, left:right] += piece.pixels
    assert np.array_equal(painted, seen.mask)
    assert [piece.area for piece in pieces] == sorted((piece.area for piece in pieces), reverse=True)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.lists(boxes, max_size=3), st.floats(0, 7)), max_size=40), st.floats(0, 1), st.floats(0, 0.1)
)
def test_no_blob_is_smaller_or_younger_than_the_settings(frames, duration_s, area):
    detections = [detection(*rectangles, odds=odds) for rectangles, odds in frames]
    for index, seen in enumerate(observe(detections, min_duration_s=duration_s, min_area=area)):
        assert all(blob.area >= area and index / 10 - blob.since_s >= duration_s - 1e-5 for blob in seen.blobs)
