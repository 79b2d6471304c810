import numpy as np
import pytest

from edgekde.monitor import CameraState, Outcome, Report
from edgekde.types import Blob, Box, Frame, Ignored, Observation, Picture, Size
from edgekde.web.journal import MAX_IGNORED, Journal

BOX, IMAGE = Box(0.1, 0.1, 0.2, 0.2), np.zeros((8, 8), np.uint8)
BLOB = Blob(BOX, 0.01, IMAGE, 0)
SEEN = {
    ".": (Observation(), ()),
    "b": (Observation(ignored=(Ignored(BOX, "too brief"),)), ()),
    "s": (Observation(ignored=(Ignored(BOX, "too small"),)), ()),
    "l": (Observation(ignored=(Ignored(BOX, "light"),)), ()),
    "o": (Observation(), (BLOB,)),
    "M": (Observation(blobs=(BLOB,)), ()),
}


@pytest.mark.parametrize(
    ("story", "reasons"),
    [
        ("bb.b.....ll.....s.....o.....", ["outside the zones", "too small", "light", "too brief"]),
        ("sbbMMbMMsb.....", []),
        ("sbboo.....", ["outside the zones"]),
        ("b.....bMM.....", ["too brief"]),
        ("s....." * 100, ["too small"] * MAX_IGNORED),
    ],
    ids=["each reason", "a visitor's first and last glimpses", "a passer-by", "something earlier", "bounded"],
)
def test_what_was_ignored_is_listed_once_and_a_visitor_not_at_all(story, reasons):
    journal = Journal()
    for number, letter in enumerate(story):
        frame, (observation, outside) = Frame(Picture(IMAGE), number * 0.4, Size(8, 8)), SEEN[letter]
        outcome = Outcome(frame, IMAGE, observation, outside)
        journal.note(Report(CameraState("online"), frame.timestamp_s, outcome=outcome))
    assert [entry["reason"] for entry in journal.ignored()] == reasons
