import cv2
import numpy as np
import pytest

import edgekde
from edgekde.pipeline import Pipeline, PipelineSettings, steps
from edgekde.pipeline.motion import MotionFinder
from edgekde.types import Detection, Frame, InputError, Picture, Size
from tests.events.masks import detection
from tests.support.areas import rectangle
from tests.support.scenes import ENTER_S

SIZE = Size(320, 240)


def judged(boxes, size=(160, 120), **settings):
    """The motion once sure, changing rectangles have been there for two seconds."""
    mask = np.zeros(size[::-1], np.uint8)
    for box in boxes:
        left, top, right, bottom = np.rint(np.multiply(box, size * 2)).astype(int)
        mask[top:bottom, left:right] = 255
    finder, seen = MotionFinder(PipelineSettings(**settings)), Detection(mask, mask, mask, mask)
    return [finder.find(seen, n / 10) for n in range(20)][-1]


def frames_of(box_at, size=SIZE, count=60):
    """A bright chequered block on a textured wall, at 10 frames a second."""
    random = np.random.default_rng(0)
    wall = cv2.GaussianBlur(random.uniform(20, 120, size[::-1]), (0, 0), 2)
    for number in range(count):
        image = wall + random.normal(0, 1.5, wall.shape)
        if number >= 20:
            left, top, right, bottom = np.rint(np.multiply(box_at(number - 20), size * 2)).astype(int)
            rows, columns = np.indices((bottom - top, right - left)) // 8
            image[top:bottom, left:right] = 190 + 60 * ((rows + columns) % 2)
        yield Frame(Picture(image.clip(0, 255).astype(np.uint8)), number / 10, size)


def crossing(step):
    return step / 50, 0.4, step / 50 + 0.15, 0.8


def events_of(frames, **settings):
    return [event for step in steps(frames, PipelineSettings(**settings)) for event in step.finished]


@pytest.mark.parametrize("size", [(160, 120), (64, 48), (640, 360)])
def test_overlapping_zones_each_have_their_own_motion_at_any_resolution(size):
    zones = {"left": rectangle(right=0.6), "right": rectangle(left=0.4), "top": rectangle(bottom=0.2)}
    assert set(judged([(0.1, 0.5, 0.2, 0.7)], size, zones=zones).zones) == {"left"}
    assert set(judged([(0.45, 0.5, 0.55, 0.7)], size, zones=zones).zones) == {"left", "right"}


def test_a_zone_is_its_polygon_and_not_the_box_around_it():
    zones = {"wedge": {"points": [[0, 0], [1, 0], [0, 1]]}}
    assert not judged([(0.7, 0.7, 0.9, 0.9)], zones=zones).zones
    assert judged([(0.1, 0.1, 0.3, 0.3)], zones=zones).zones


def test_the_camera_covers_the_whole_picture_unless_limited_to_zones():
    visitor, zones = [(0.7, 0.5, 0.8, 0.7)], {"left": rectangle(right=0.5)}
    assert judged(visitor, zones=zones).observation.blobs
    limited = judged(visitor, zones=zones, zones_only=True)
    assert (limited.observation.blobs, len(limited.outside)) == ((), 1)
    assert judged(visitor, zones_only=True).observation.blobs


def test_a_zone_may_want_smaller_or_larger_objects_than_the_camera():
    cat, other_cat, person = (0.1, 0.1, 0.15, 0.15), (0.8, 0.1, 0.85, 0.15), (0.2, 0.5, 0.35, 0.9)
    zones = {name: rectangle(right=0.5, min_area=area) for name, area in {"flap": 0.001, "drive": 0.1}.items()}
    settings = {"zones": {**zones, "plain": rectangle(right=0.5)}, "min_area": 0.01}
    motion = judged([cat, other_cat], **settings)
    assert set(motion.zones) == {"flap"}
    assert [blob.box for blob in motion.observation.blobs] == [pytest.approx(cat)]
    assert [(item.box, item.reason) for item in motion.observation.ignored] == [(pytest.approx(other_cat), "too small")]
    motion = judged([person], **settings)
    assert (set(motion.zones), len(motion.observation.blobs)) == ({"flap", "plain"}, 1)


def test_a_graze_is_not_motion_in_a_zone_but_filling_a_tiny_zone_is():
    zones = {"grazed": rectangle(right=0.51), "tiny": rectangle(0.6, 0.6, 0.62, 0.62)}
    assert set(judged([(0.5, 0.5, 0.7, 0.7)], zones=zones, min_area=0.01).zones) == {"tiny"}


def test_an_ignore_area_is_blank_and_beats_a_zone_while_the_rest_of_an_object_counts():
    motion = judged([(0.3, 0.5, 0.7, 0.7)], ignore={"a": rectangle(right=0.5)}, zones={"z": rectangle(right=0.5)})
    assert not motion.zones
    assert not motion.detection.mask[:, :80].any()
    assert [blob.box for blob in motion.observation.blobs] == [pytest.approx((0.5, 0.5, 0.7, 0.7), abs=0.007)]


def test_a_mask_that_spills_out_of_an_ignore_area_is_blank_too():
    motion = judged([(0.3, 0.5, 0.5 + 3 / 160, 0.7)], ignore={"a": rectangle(right=0.5)}, min_area=0)
    assert not motion.detection.mask.any()


@pytest.mark.parametrize(
    ("size", "area", "box_at"),
    [
        (SIZE, (0, 0.4, 1, 0.8), crossing),
        (Size(854, 480), (0, 0.4, 1, 0.8), crossing),
        (SIZE, (0, 0, 0.83, 1), lambda step: (0.4 * (step % 8) / 7, 0, 0.43 + 0.4 * (step % 8) / 7, 1)),
    ],
    ids=["along both edges", "scaled", "most of the picture"],
)
def test_motion_wholly_inside_an_ignore_area_never_triggers(size, area, box_at):
    assert events_of(frames_of(box_at, size), sensitivity=1)
    assert events_of(frames_of(box_at, size), sensitivity=1, ignore={"a": rectangle(*area)}) == []


def test_an_event_gives_the_times_of_motion_in_each_zone():
    zones = {"near": rectangle(right=0.3), "far": rectangle(left=0.7), "sky": rectangle(bottom=0.2)}
    (event,) = events_of(frames_of(crossing), zones=zones, off_delay_s=1)
    # The block moves a fiftieth of the width each frame; the mask may be a frame or two off.
    assert [motion.zone for motion in event.zones] == ["near", "far"]
    assert [time_s for motion in event.zones for time_s in motion[1:]] == pytest.approx([2, 3.4, 4.8, 5.9], abs=0.35)
    (limited,) = events_of(frames_of(crossing), zones={"far": zones["far"]}, zones_only=True)
    assert limited.start == event.zones[1].start


def test_new_areas_hold_from_the_next_frame_and_keep_the_event():
    pipeline, frames = Pipeline(PipelineSettings()), frames_of(crossing)
    start_s = next(step for step in map(pipeline.process, frames) if step.event).event.start
    pipeline.tune(PipelineSettings(zones={"all": rectangle()}, sensitivity=0.6))
    event = pipeline.process(next(frames)).event
    assert (event.start, event.current_zones, pipeline.subtractor.sensitivity) == (start_s, ("all",), 0.6)
    pipeline.tune(PipelineSettings(ignore={"all": rectangle()}))
    assert not pipeline.process(next(frames)).mask.any()


def test_tuning_keeps_the_objects_that_a_small_zone_is_following():
    settings = PipelineSettings(zones={"flap": rectangle(min_area=0.001)}, min_area=0.01)
    finder, cat = MotionFinder(settings), detection((20, 20, 8, 8))
    before = [finder.find(cat, n / 10) for n in range(10)][-1]
    finder.tune(settings.model_copy(update={"sensitivity": 0.7}))
    after = finder.find(cat, 1)
    assert list(after.zones) == ["flap"]
    assert after.observation.blobs[0].id == before.observation.blobs[0].id


def test_a_new_min_area_holds_for_the_whole_camera():
    finder, cat = MotionFinder(PipelineSettings()), detection((20, 20, 8, 8))
    assert [finder.find(cat, n / 10) for n in range(10)][-1].observation.blobs
    finder.tune(PipelineSettings(min_area=0.01))
    assert [item.reason for item in finder.find(cat, 1).observation.ignored] == ["too small"]


def test_scan_takes_zones(passing_video):
    (event,) = edgekde.scan(passing_video, zones={"gate": rectangle(left=0.7)}, zones_only=True)
    assert event.start > ENTER_S + 1
    assert list(event.by_zone) == ["gate"]


def test_an_event_that_is_open_at_damage_comes_before_the_error():
    def damaged():
        yield from frames_of(crossing, count=40)
        raise InputError("cut short")

    events = (event for step in steps(damaged(), PipelineSettings()) for event in step.finished)
    assert next(events).end == pytest.approx(3.9)
    with pytest.raises(ValueError, match="cut short"):
        next(events)
