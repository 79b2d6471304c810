import numpy as np
import pytest

from edgekde.monitor import Outcome
from edgekde.types import Blob, Box, Frame, Ignored, Observation, Picture, Size
from edgekde.web.ignored import MAX_IGNORED, IgnoredObjects

PLACES = Box(0.1, 0.1, 0.2, 0.2), Box(0.7, 0.7, 0.8, 0.8)
IMAGE = np.zeros((8, 8), np.uint8)
REASONS = {"b": "too brief", "s": "too small", "g": "too large", "f": "too faint", "m": "motionless", "l": "light"}


def listed(*stories):
    """A story has a letter for each frame at one place: a reason, M for motion, or o for motion outside the zones."""
    objects = IgnoredObjects()
    for number, letters in enumerate(zip(*stories, strict=True)):
        seen = list(zip(letters, PLACES, strict=False))
        blobs = {kind: tuple(Blob(box, 0.01, IMAGE, 0) for letter, box in seen if letter == kind) for kind in "Mo"}
        ignored = tuple(Ignored(box, REASONS[letter]) for letter, box in seen if letter in REASONS)
        frame = Frame(Picture(IMAGE), number * 0.4, Size(8, 8))
        objects.note(Outcome(frame, IMAGE, Observation(blobs["M"], ignored), blobs["o"]))
    return [entry["reason"] for entry in objects.describe()]


@pytest.mark.parametrize("letter", REASONS)
def test_any_reason_is_listed_but_not_for_a_visitor_at_first_or_last_sight(letter):
    assert listed(f"{letter * 2}.{letter}.....") == [REASONS[letter]]
    assert listed(f"{letter * 4}MM{letter}MM{letter * 2}.....") == []
    assert listed(f"{letter * 4}oo.....") == ["outside the zones"]
    assert listed(f"{letter}.....MM.....") == [REASONS[letter]]


@pytest.mark.parametrize(
    ("stories", "reasons"),
    [
        (["smbffffs....."], ["too faint"]),
        (["sggs....."], ["too large"]),
        (["ffffffffffMM....."], ["too faint"]),
        (["ooMM....."], []),
        (["ssssssssss"], ["too small"]),
        (["MMMMMMMMM", "sss......"], ["too small"]),
        (["ss......", "fff....."], ["too faint", "too small"]),
        (["ss......", "sss....."], ["too small"]),
        (["s....." * 100], ["too small"] * MAX_IGNORED),
    ],
    ids=[
        "the reason that held longest",
        "small only at the edges",
        "a late ON",
        "on the way to a zone",
        "still there",
        "beside a visitor",
        "two objects",
        "two leaves",
        "bounded",
    ],
)
def test_each_object_is_listed_once_with_its_true_reason(stories, reasons):
    assert listed(*stories) == reasons
