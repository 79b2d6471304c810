import cv2
import numpy as np
import pytest

import edgekde
from edgekde.pipeline import Pipeline, PipelineSettings
from edgekde.sources import Recording, SourceSettings
from edgekde.types import Frame, Picture, Size
from tests.support.scenes import ENTER_S


def test_a_visit_is_one_event(passing_video):
    (event,) = edgekde.scan(passing_video)
    assert ENTER_S - 0.5 <= event.start <= event.announced <= ENTER_S + 1
    assert event.end == pytest.approx(4.2, abs=1)
    left, top, right, bottom = event.extent
    assert event.size == (320, 120)
    assert 0 <= left < 160 < right <= 320
    assert 0 <= top < bottom <= 120


def test_settings_reach_the_source_and_each_stage(passing_video):
    assert next(edgekde.scan(passing_video, rotate=90)).size == (120, 320)
    assert list(edgekde.scan(passing_video, min_area=0.9)) == []


def test_bad_input_is_a_value_error(passing_video, tmp_path):
    with pytest.raises(ValueError, match="sensitivty"):
        edgekde.scan(passing_video, sensitivty=1)
    with pytest.raises(ValueError, match=r"gone\.mp4"):
        list(edgekde.scan(tmp_path / "gone.mp4"))


def test_a_change_of_size_ends_the_event_and_starts_none(passing_video):
    pipeline = Pipeline(PipelineSettings())
    with Recording(SourceSettings(source=str(passing_video))) as frames:
        empty = np.array(next(frames := iter(frames)).picture.luma)
        now_s = next(step for step in map(pipeline.process, frames) if step.event).frame.timestamp_s
    picture = Picture(cv2.resize(empty, (400, 300)))
    steps = [pipeline.process(Frame(picture, now_s + n / 10, Size(400, 300))) for n in range(1, 40)]
    (end,) = [change for step in steps for change in step.changes]
    assert (end.type, end.reason, end.event.size) == ("end", "resized", (320, 120))
