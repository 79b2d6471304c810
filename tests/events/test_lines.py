"""A line reports each object that crosses it, once, with its direction."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgekde
from edgekde.pipeline import PipelineSettings
from edgekde.pipeline.motion import MotionFinder
from tests.events.masks import detection
from tests.support.areas import rectangle

UPRIGHT = {"gate": {"points": [[0.5, 1], [0.5, 0]]}}  # seen from below, the right-hand side is the picture's right


def crossings(centres, lines=UPRIGHT, fps=10, **fields):
    """Of one object, 12 by 24, that has its centre at each of these (x, y) in turn."""
    finder = MotionFinder(PipelineSettings(lines=lines))
    frames = (detection((x - 6, y - 12, 12, 24), **fields) for x, y in centres)
    return [each for index, frame in enumerate(frames) for each in finder.find(frame, index / fps).crossings]


def by_way_of(*xs, y=60):
    return [(x, y) for start, end in pairwise(xs) for x in np.linspace(start, end, abs(end - start) // 2 + 1)]


def directions(centres, **arguments):
    return [crossing.direction for crossing in crossings(centres, **arguments)]


def test_in_is_toward_the_right_hand_side():
    across = {"road": {"points": [[0, 0.6], [1, 0.6]]}}
    down = [(80, y) for y in range(20, 110, 3)]
    assert directions(down, lines=across) == ["in"]
    assert directions(down[::-1], lines=across) == ["out"]
    assert directions(by_way_of(30, 130, 30)) == ["in", "out"]


def test_a_crossing_has_its_line_object_and_the_time_at_which_the_centre_met_the_line():
    (crossing,) = crossings(by_way_of(41, 121))
    assert crossing == ("gate", "in", pytest.approx(2), 1)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(75, 85), min_size=1, max_size=8), st.sampled_from([30, 130]))
def test_someone_who_hovers_on_the_line_counts_once(hovering, leaves_to):
    found = directions(by_way_of(30, *hovering, leaves_to))
    assert found in ([["in"]] if leaves_to == 130 else [[], ["in", "out"]])


def test_passing_beyond_the_end_of_the_line_is_no_crossing():
    short = {"gate": {"points": [[0.5, 1], [0.5, 0.6]]}}
    assert directions(by_way_of(30, 130, y=30), lines=short) == []
    assert directions(by_way_of(30, 130, y=90), lines=short) == ["in"]


def test_an_object_that_crosses_before_it_is_confirmed_counts_and_one_that_never_is_does_not():
    assert directions([(x, 60) for x in range(74, 130, 8)]) == ["in"]
    assert directions([(x, 60) for x in range(74, 98, 8)]) == []


@pytest.mark.parametrize("limits", [{}, {"zones": {"sky": rectangle(bottom=0.02)}, "zones_only": True}])
def test_scan_gives_the_crossings_of_each_event(passing_video, limits):
    (event,) = edgekde.scan(passing_video, lines=UPRIGHT, **limits)
    assert [(crossing.line, crossing.direction) for crossing in event.crossings] == [("gate", "in")]
    assert event.start <= event.crossings[0].time == pytest.approx(3.2, abs=0.2)


@pytest.mark.parametrize(
    ("points", "cause"),
    [([[0, 0]], "two ends"), ([[0.5, 0.5], [0.5, 0.5]], "same point"), ([[0, 0], [9, 1]], "fractions")],
)
def test_a_wrong_line_is_refused_with_the_cause(points, cause):
    with pytest.raises(ValueError, match=cause):
        PipelineSettings(lines={"gate": {"points": points}})
