"""Stays, a zone's own off delay, the largest size, mask files and privacy areas."""

import cv2
import numpy as np
import pytest

import edgekde
from edgekde.events.privacy import Privacy
from edgekde.events.zones import rasterise
from edgekde.pipeline import Pipeline, PipelineSettings, steps
from edgekde.pipeline.motion import MotionFinder
from edgekde.types import Picture, Size
from tests.events.masks import detection, observe
from tests.pipeline.test_zones import crossing, events_of, frames_of
from tests.support.areas import rectangle


def zone_times(frames, tuned_at=None, **zone):
    settings = PipelineSettings(zones={"door": rectangle(left=0.5, **zone)})
    finder, times_s = MotionFinder(settings), []
    for index, frame in enumerate(frames):
        if index == tuned_at:
            finder.tune(settings.model_copy(update={"sensitivity": 0.6}))
        times_s += [index / 10] * len(finder.find(frame, index / 10).zones)
    return times_s


def test_a_zone_turns_on_once_one_object_has_stayed_although_it_is_missed_for_a_moment():
    frames = [detection((min(100, 40 + 2 * n), 40, 12, 30)) for n in range(80)]
    frames[35:40] = [detection()] * 5
    assert zone_times(frames)[0] == pytest.approx(1.5, abs=0.11)
    assert zone_times(frames, tuned_at=30, min_stay_s=3)[0] == pytest.approx(4.5, abs=0.11)


def test_passers_by_do_not_add_up_to_a_stay():
    def frame(n):
        return detection(*[(90 + 40 * (k % 2), 4 * (n - 12 * k) - 20, 12, 20) for k in range(8)])

    frames = [frame(n) for n in range(110)]
    assert len(zone_times(frames)) > 90
    assert zone_times(frames, min_stay_s=5) == []


@pytest.mark.parametrize(("own_s", "zone_off_s", "end_s"), [(None, 5.4, 7.9), (0.5, 3.9, 7.9), (6, 9.4, 9.4)])
def test_a_zone_may_have_its_own_off_delay_and_the_event_lasts_while_it_is_on(own_s, zone_off_s, end_s):
    settings = PipelineSettings(zones={"near": rectangle(right=0.3, off_delay_s=own_s)}, off_delay_s=2)
    frames = frames_of(lambda step: crossing(step) if step < 40 else (0, 0, 0, 0), count=110)
    seen = [(step.frame.timestamp_s, step.event) for step in steps(frames, settings) if step.event]
    assert max(time_s for time_s, event in seen if event.current_zones) == pytest.approx(zone_off_s, abs=0.35)
    assert seen[-1][0] == pytest.approx(end_s, abs=0.35)


def test_an_object_above_max_area_is_set_aside():
    frames = [detection((5 + 2 * n, 10, 60, 80), (100 + n, 95, 10, 20)) for n in range(12)]
    seen = observe(frames, max_area=0.2)[-1]
    assert [item.reason for item in seen.ignored] == ["too large"]
    assert [round(blob.area, 2) for blob in seen.blobs] == [0.01]
    with pytest.raises(ValueError, match="max_area is less than min_area"):
        PipelineSettings(min_area=0.3, max_area=0.2)


def left_third(folder, kind):
    image = np.full((90, 300), 255, np.uint8)
    image[:, :100] = 0
    if kind == "transparent.png":
        image = np.dstack([image * 0 + 200] * 3 + [255 - image])
    cv2.imwrite(str(folder / kind), image)
    return {"mask_file": folder / kind}


@pytest.mark.parametrize("kind", ["mask.pgm", "mask.png", "mask.jpg", "transparent.png"])
def test_in_a_mask_file_black_is_not_watched_and_white_is(tmp_path, kind):
    area = left_third(tmp_path, kind)
    settings = PipelineSettings(ignore={"a": area}, privacy={"a": area}, zones={"a": area})
    area["mask_file"].unlink()  # it has been read
    ignored, private, zone = (
        rasterise(a.values(), Size(30, 20)) for a in (settings.ignore, settings.privacy, settings.zones)
    )
    assert ignored.all(axis=0).tolist() == private.all(axis=0).tolist() == [True] * 10 + [False] * 20
    assert np.array_equal(zone, ignored if kind == "transparent.png" else ~ignored)


def test_motion_under_a_mask_file_s_black_does_not_count(tmp_path):
    (event,) = events_of(frames_of(crossing), ignore={"a": left_third(tmp_path, "mask.pgm")})
    assert event.extent[0] >= 320 / 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (b"", "not an image"),
        (b"text", "not an image"),
        (b"P5 1 1 255 \xff", "paint the area black"),
    ],
)
def test_a_wrong_mask_file_is_refused_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "m.pgm").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        PipelineSettings(ignore={"a": {"mask_file": tmp_path / "m.pgm"}})


@pytest.mark.parametrize("area", [{}, {**rectangle(), "mask_file": "m.pgm"}])
def test_an_area_is_points_or_a_mask_file(area):
    with pytest.raises(ValueError, match="either points or a mask_file"):
        PipelineSettings(ignore={"a": area})


@pytest.mark.parametrize("size", [(1920, 1080), (321, 243), (16, 12)])
def test_no_plane_keeps_a_pixel_of_a_privacy_area(size):
    planes = [np.full(((size[1] + n - 1) // n, (size[0] + n - 1) // n), 200, np.uint8) for n in (1, 2, 2)]
    privacy = Privacy(PipelineSettings(privacy={"a": rectangle(0.31, 0.2, 0.57, 0.66)}).privacy.values())
    hidden = privacy.apply(Picture(planes[0], (planes[1], planes[2])))
    for plane, black in zip((hidden.luma, *hidden.chroma), (0, 128, 128), strict=True):
        rows, columns = plane.shape
        assert (
            plane[int(0.2 * rows) : int(0.66 * rows) + 1, int(0.31 * columns) : int(0.57 * columns) + 1] == black
        ).all()
        assert plane[-1, -1] == 200
    assert all((plane == 200).all() for plane in planes)


def test_a_privacy_area_is_black_and_never_triggers(passing_video):
    moments = list(edgekde.watch(passing_video, privacy={"a": rectangle(bottom=0.9)}))
    assert not any(moment.event or moment.mask.any() for moment in moments)
    assert not any(moment.image[:108].any() for moment in moments)
    assert moments[0].image[-3:].any()


def test_lifting_a_privacy_area_raises_no_alarm():
    pipeline = Pipeline(PipelineSettings(privacy={"a": rectangle(0.2, 0.2, 0.5, 0.7)}))
    for index, frame in enumerate(frames_of(lambda step: (0, 0, 0, 0), count=90)):
        if index == 60:
            pipeline.tune(PipelineSettings())
        assert not pipeline.process(frame).mask.any()


def test_passing_over_quiet_frames_changes_nothing():
    settings = PipelineSettings(zones={"all": {"points": [[0, 0], [1, 0], [1, 1], [0, 1]]}})

    def found(**fields):
        finder, visit = MotionFinder(settings), [detection((20 + 2 * step, 20, 20, 20)) for step in range(10)]
        frames = [detection(**fields)] * 5 + visit + [detection(**fields)] * 50 + visit
        for index, each in enumerate(frames):
            motion = finder.find(each, index / 10)
            yield motion.zones, [(blob.id, blob.since_s) for blob in motion.observation.blobs], finder.idle

    assert list(found(quiet=True)) == list(found())
    assert list(found())[-1] == ({"all": 6.5}, [(2, 6.5)], False)
