"""What the default detector does about visitors and nuisances, on generated scenes."""

import itertools

import cv2
import numpy as np
import pytest

import edgekde
from edgekde.detection.papers.clusters import GreyHistogram
from edgekde.pipeline import PipelineSettings, steps
from edgekde.synthetic import camera, clutter, demo, light, visit
from edgekde.synthetic.actors import Actor, Waypoint
from edgekde.synthetic.figures import vehicle
from edgekde.synthetic.scene import curve, frame_times, pulse
from edgekde.synthetic.stories import garden, walker
from edgekde.synthetic.textures import glow
from edgekde.types import Frame, Picture, Size
from tools import trials

SIZE = Size(160, 120)


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def scene(random):
    return garden(random, SIZE)


def shares(scene, duration_s, **settings):
    """For each frame at 10 fps: the share of the truth that is found, and of the picture that is found wrongly."""
    subtractor, found = edgekde.Subtractor(fps=10, **settings), []
    for image, truth in scene.film(frame_times(duration_s, 10)):
        mask = subtractor.apply(image)
        found.append((np.count_nonzero(mask & truth) / max(1, np.count_nonzero(truth)), np.mean(mask > truth)))
    return np.array(found).T


def spans(scene, times_s, **settings):
    return [(event.start, event.end) for event in trials.events(scene, times_s, **settings)]


def about(*expected, within_s=0.7):
    return [pytest.approx(span, abs=within_s) for span in expected]


def car(random, *path):
    return Actor(vehicle(random, 26), [Waypoint(time_s, x, 0.93, 0.22) for time_s, x in path])


# False alarms that the detector is known to raise, as the README says. With drops, even rounding decides the outcome.
KNOWN_FAULTS = {
    ("blinds", 1): "slats that turn far, from light to dark",
    **{("drops", seed): "large drops that run down" for seed in range(2)},
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", trials.TRIALS)
def test_only_the_visitor_makes_an_event(name, seed, request):
    if fault := KNOWN_FAULTS.get((name, seed)):
        request.applymarker(pytest.mark.xfail(reason=fault))
    assert trials.faults(name, seed, SIZE) == []


@pytest.mark.parametrize("size", [(160, 120), (352, 288), (640, 360), (270, 480)])
def test_masks_are_good_at_any_size(size):
    subtractor = edgekde.Subtractor(fps=5)
    found, truth = np.array([(subtractor.apply(image), truth) for image, truth in visit(0, size, 5, 7)]).swapaxes(0, 1)
    assert 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth)) > 0.8


@pytest.mark.parametrize("noise", [0, 2])
@pytest.mark.parametrize("side", [10, 30])
@pytest.mark.parametrize(("wall", "block"), [(110, 255), (110, 20), (0, 255), (200, 50), (60, 200)])
def test_a_featureless_object_is_not_taken_for_light_or_shadow(random, wall, block, side, noise):
    def frames():
        for index in range(60):
            image = np.full(SIZE[::-1], wall, float)
            if index >= 30:
                image[50 : 50 + side, 2 * index - 50 : 2 * index - 50 + side] = block
            yield Frame(Picture(random.normal(image, noise).clip(0, 255).astype(np.uint8)), index / 10, SIZE)

    (event,) = (event for step in steps(frames(), PipelineSettings()) for event in step.finished)
    # A dark block on a bare, bright wall looks just like a shadow, and must travel before it is believed.
    assert event.announced < (4.7 if wall == 200 else 3.8)
    assert event.end == pytest.approx(5.9, abs=0.25)


def test_the_demo_has_its_two_visitors_and_a_covered_lens():
    pictures = (cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)) for image, _ in demo(SIZE))
    frames = (Frame(Picture(y, (cb, cr)), index / 10, SIZE) for index, (y, cr, cb) in enumerate(pictures))
    seen = [(step.view, step.finished) for step in steps(frames, PipelineSettings())]
    assert [(event.start, event.end) for _, events in seen for event in events] == about((3, 7.5), (23, 27))
    assert [view for view, _ in itertools.groupby(view for view, _ in seen)] == ["clear", "covered", "clear"]


def test_an_object_in_the_first_frame_leaves_no_ghost(random, scene):
    scene.actors.append(car(random, (0, 0.3), (2, 1.3)))
    assert shares(scene, 8)[1, 50:].max() < 0.002


def test_scenery_that_drives_off_leaves_no_ghost(random, scene):
    scene.actors.append(car(random, (0, 0.3), (10, 0.3), (12, 1.3)))
    assert spans(scene, frame_times(22, 10)) == about((10, 12.5), within_s=2)


def test_a_person_who_stands_still_stays_until_the_set_time(random, scene):
    path = [Waypoint(3, 0, 0.9, 0.45), Waypoint(5, 0.5, 0.9, 0.45), Waypoint(99, 0.5, 0.9, 0.45)]
    scene.actors.append(walker(random, scene, path))
    assert shares(scene, 45)[0, 50:].min() > 0.7
    found = shares(scene, 25, still_s=10)[0]
    assert found[50:135].min() > 0.7
    assert found[190:].max() < 0.05


def test_a_parked_car_is_learnt_and_leaves_no_ghost(random, scene):
    scene.actors.append(car(random, (3, -0.3), (5, 0.5), (35, 0.5), (37, 1.3)))
    assert spans(scene, frame_times(50, 10), still_s=10) == about((3.5, 15), (35, 37.5), within_s=2)


def test_what_a_lamp_reveals_is_soon_learnt_and_someone_standing_there_is_not(random, scene):
    path = [Waypoint(3, 0, 0.9, 0.4), Waypoint(5, 0.2, 0.9, 0.4), Waypoint(99, 0.2, 0.9, 0.4)]
    scene.actors.append(walker(random, scene, path))
    scene.actors.append(
        Actor(vehicle(random, 26), [Waypoint(t, 0.7, 0.93, 0.22) for t in (10, 99)], scenery_until_s=99)
    )
    scene.over.insert(0, light.exposure(0.3, pulse(-1, 10, 0.01)))
    found, wrong = shares(scene, 25)
    assert found[60:].mean() > 0.8
    assert wrong[180:].max() < 0.01


def test_a_black_thing_that_a_lamp_does_not_brighten_is_soon_learnt(scene):
    def cabinet(image, time_s):
        image[50:115, 95:113] = 5
        image[52:54, 95:97] = 60 * (round(time_s * 10) % 2)  # as a codec's flicker at its edge
        return image

    scene.over[:0] = [light.exposure(0.2, pulse(-1, 10, 0.3)), cabinet]
    assert shares(scene, 20)[1, 150:].max() < 0.01  # the cabinet is 6% of the picture


def test_flutter_that_begins_mid_run_is_learnt(random, scene):
    def flag(image, time_s):
        if time_s > 5:
            tip = round(100 + 6 * np.sin(9 * time_s)), round(95 + 8 * np.sin(5 * time_s))
            cv2.fillPoly(image, [np.array([(70, 80), (70, 110), tip])], (30, 30, 220))
        return image

    scene.behind.append(flag)
    assert all(end < 40 for _, end in spans(scene, frame_times(100, 10), still_s=20))


def test_a_visitor_is_timed_in_seconds_when_the_camera_slows_down(random, scene):
    scene.actors.append(walker(random, scene, [Waypoint(9, 0.1, 0.9, 0.4), Waypoint(13, 0.9, 0.9, 0.4)]))
    (event,) = trials.events(scene, [*frame_times(4, 30), *(4 + time_s for time_s in frame_times(16, 5))])
    assert [(event.start, event.end)] == about((9, 13), within_s=0.3)
    assert event.announced < 10


def test_a_visitor_is_caught_at_one_frame_a_second(random, scene):
    scene.actors.append(walker(random, scene, [Waypoint(9, 0.1, 0.9, 0.4), Waypoint(15, 0.9, 0.9, 0.4)]))
    assert spans(scene, frame_times(25, 1)) == about((9, 14), within_s=1)


def test_damaged_frames_do_not_harm_the_model(random, scene):
    scene.over.append(camera.lost_packets(3, 5.5, intact=0, smear=False))
    scene.actors.append(walker(random, scene, [Waypoint(5.5, 0.1, 0.9, 0.4), Waypoint(9, 0.9, 0.9, 0.4)]))
    found, wrong = shares(scene, 9)
    assert wrong[30:55].max() == 0
    assert found[55:].min() > 0.7


def test_a_shadow_is_left_out_of_the_mask(random, scene):
    scene.actors.append(walker(random, scene, [Waypoint(3, 0.1, 0.9, 0.6), Waypoint(7, 0.7, 0.9, 0.6)]))
    assert shares(scene, 7)[1, 30:].mean() < 0.006


def test_a_change_of_light_is_given_as_the_reason(scene):
    scene.over.append(light.exposure(0.5, pulse(4, 99)))
    seen = steps(trials.frames(scene, frame_times(9, 10)), PipelineSettings())
    times_s = [step.frame.timestamp_s for step in seen if "light" in [each.reason for each in step.observation.ignored]]
    assert times_s
    assert 4 <= min(times_s) <= max(times_s) < 6


def test_more_sensitivity_finds_more():
    images = [image for image, _ in visit(size=SIZE, duration_s=6)]
    found = []
    for sensitivity in (0, 0.5, 1):
        subtractor = edgekde.Subtractor(fps=10, sensitivity=sensitivity)
        found.append(sum(np.count_nonzero(subtractor.apply(image)) for image in images))
    assert 0 < found[0] < found[1] < found[2]


def test_the_threshold_follows_each_place_s_restlessness(random, scene):
    """The same faint patch is found on the quiet path, and not on rough water."""
    pool = clutter.water(random, Size(80, 120), 0.999, 0.3, curve((0, 1)))

    def water_and_patches(image, time_s):
        image[:, 80:] = pool(image[:, 80:], time_s)
        if time_s > 8:
            for x in (0.25, 0.75):
                image += (glow(SIZE, x + (time_s - 8) / 50, 0.86, 0.06, 0.06, 4)[..., None]) * np.float32(
                    [-38, -32, -24]
                )
        return image

    scene.behind.append(water_and_patches)
    subtractor = edgekde.Subtractor(fps=10)
    found = np.array([subtractor.apply(image) for image, _ in scene.film(frame_times(9, 10))])[82:]
    assert np.count_nonzero(found[..., :80]) > 3 * np.count_nonzero(found[..., 80:]) + 100


@pytest.mark.parametrize(("greys", "clusters"), [((40, 120, 200), 3), (range(256), 5)])
def test_the_number_of_clusters_follows_the_scene(greys, clusters):
    assert GreyHistogram(np.tile(np.uint8(greys), (8, 1))).natural_clusters() == clusters


def test_nothing_is_resized_into_a_part_of_a_wider_image(monkeypatch):
    """On ARM that can corrupt the heap. tools/check-cpus runs the real code."""
    resize, destinations = cv2.resize, []

    def noting(source, size, dst=None, *rest, **named):
        destinations.append(dst)
        return resize(source, size, dst, *rest, **named)

    monkeypatch.setattr(cv2, "resize", noting)
    images = [image for image, _ in visit(0, (640, 480), 5, 7)]
    subtractor = edgekde.Subtractor(fps=5)
    assert [subtractor.apply(image).any() for image in images].count(True) > 5
    subtractor.reset()
    assert [subtractor.detect(Picture(image[..., 1].copy())).mask.any() for image in images].count(True) > 5
    assert all(each is None or each.flags.c_contiguous for each in destinations)
