from itertools import islice

import cv2
import numpy as np
import pytest

import edgekde
from edgekde.pipeline import DamagedRecordingError, Pipeline, PipelineSettings, in_batches, steps
from edgekde.sources import Recording, SourceSettings
from edgekde.synthetic import visit
from edgekde.types import Frame, InputError, Picture, Size
from tests.support.scenes import ENTER_S
from tests.support.videos import write_video


def test_a_visit_is_one_event(passing_video):
    (event,) = edgekde.scan(passing_video)
    assert ENTER_S - 0.5 <= event.start <= event.announced <= ENTER_S + 1
    assert event.end == pytest.approx(4.2, abs=1)
    left, top, right, bottom = event.extent
    assert event.size == (320, 120)
    assert 0 <= left < 160 < right <= 320
    assert 0 <= top < bottom <= 120


@pytest.mark.parametrize("fps", [25, 30])
def test_a_video_gives_the_same_events_in_any_container(tmp_path, fps):
    images = [image for image, _ in visit(size=(160, 120), fps=fps, enter_s=2.2, leave_s=4, duration_s=5)]
    in_mp4, in_mkv = (
        list(edgekde.scan(write_video(tmp_path / f"video.{kind}", images, fps))) for kind in ("mp4", "mkv")
    )
    assert in_mp4 == in_mkv != []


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
    later = [pipeline.process(Frame(picture, now_s + n / 10, Size(400, 300))) for n in range(1, 40)]
    (end,) = [change for step in later for change in step.changes]
    assert (end.type, end.reason, end.event.size) == ("end", "resized", (320, 120))


@pytest.mark.parametrize("count", [0, 63, 64, 130])
@pytest.mark.parametrize("settings", [PipelineSettings(), PipelineSettings(working_pixels=5000)])
def test_batches_give_every_frame_the_same_mask_up_to_the_damage(pacing_video, count, settings):
    def outcome(read):
        def frames():
            with Recording(SourceSettings(source=pacing_video)) as recording:
                yield from islice(recording, count)
            raise InputError("damaged")

        seen = []
        with pytest.raises(DamagedRecordingError):
            seen.extend((step.mask.tobytes(), step.changes) for step in steps(read(frames()), settings))
        return seen

    plain = outcome(iter)
    assert len(plain) >= count
    assert any(changes for _, changes in plain) == bool(count)
    assert outcome(lambda frames: in_batches(frames, settings)) == plain
