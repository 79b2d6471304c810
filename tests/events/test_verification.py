"""When the verifier is asked about a track, and what its answer does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.events.masks import detection, observe


class Verifier:
    """Gives every object the same odds, and notes the frames that it is asked about."""

    def __init__(self, odds):
        self.odds, self.asked = odds, []

    def frames(self, boxes_in_frames, odds):
        return [
            detection(*boxes, odds=odds, verify=lambda index=index, boxes=boxes: self._answer(index, boxes))
            for index, boxes in enumerate(boxes_in_frames)
        ]

    def _answer(self, index, boxes):
        self.asked.append(index)
        return detection(*boxes, odds=self.odds).confidence


def in_place(frames, width=12, height=30):
    return [[(40, 40, width, height)]] * frames


def counted(detections, **arguments):
    return [index for index, seen in enumerate(observe(detections, **arguments)) if seen.blobs]


def test_a_doubtful_object_that_the_verifier_rejects_never_counts():
    assert counted([detection(*boxes, odds=2.5) for boxes in in_place(50)])
    seen = observe(Verifier(-2).frames(in_place(50), odds=2.5))
    assert {(each.blobs, each.ignored[0].reason) for each in seen} == {((), "too faint")}


def test_a_faint_object_that_the_verifier_is_sure_of_counts_in_the_least_time():
    assert counted([detection(*boxes, odds=0.5) for boxes in in_place(50)]) == []
    assert counted(Verifier(7.5).frames(in_place(50), odds=0.5))[0] == 4


def test_about_a_speck_it_is_believed_only_when_it_doubts():
    specks = in_place(50, 6, 6)
    assert counted([detection(*boxes, odds=2.5) for boxes in specks])
    assert counted(Verifier(-2).frames(specks, odds=2.5)) == []
    assert counted(Verifier(7.5).frames(specks, odds=0.5)) == []


def test_the_first_opinion_still_counts():
    first = [counted(Verifier(2).frames(in_place(50), odds))[0] for odds in (0.5, 3.5)]
    assert first[0] > first[1]


@pytest.mark.parametrize(("odds", "side"), [(5, 20), (-0.5, 20), (2, 2)], ids=["certain", "hopeless", "too small"])
def test_it_is_not_asked_when_its_answer_would_not_matter(odds, side):
    verifier = Verifier(0)
    observe(verifier.frames(in_place(30, side, side), odds))
    assert verifier.asked == []


def test_it_has_no_say_once_an_object_is_confirmed():
    verifier = Verifier(6)
    frames = verifier.frames(in_place(5), odds=2) + Verifier(-7).frames(in_place(45), odds=2)
    assert counted(frames) == list(range(4, 50))


def test_an_answer_about_one_object_is_not_held_against_the_next():
    rejected = Verifier(-7).frames(in_place(10), odds=2)
    newcomer = [detection((120, 40, 12, 30), odds=5) for _ in range(10)]
    assert counted(rejected + newcomer)[0] == 14


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from([4, 10, 30]), st.randoms(use_true_random=False))
def test_however_many_objects_come_and_go_it_runs_about_three_times_a_second(fps, random):
    verifier = Verifier(-3)
    rain = [[(random.randrange(150), random.randrange(110), 8, 8) for _ in range(12)] for _ in range(3 * fps)]
    observe(verifier.frames(rain, odds=1), fps)
    assert 6 <= len(verifier.asked) <= 11
