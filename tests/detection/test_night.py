"""Visitors who are easily missed: dim, camouflaged, quick, there from the start, or in a stream that repeats frames."""

import cv2
import numpy as np
import pytest

import edgekde
from edgekde.pipeline import Pipeline, PipelineSettings
from edgekde.synthetic import camera, light
from edgekde.synthetic.actors import Actor, Waypoint
from edgekde.synthetic.figures import animal, person
from edgekde.synthetic.scene import curve, frame_times
from edgekde.synthetic.stories import garden, walker
from edgekde.types import Size
from tests.support.videos import write_video
from tools import trials

SIZE = Size(320, 240)
seeds = pytest.mark.parametrize("seed", range(2))


def night(seed, size=SIZE):
    random = np.random.default_rng(seed)
    scene = garden(random, size)
    scene.over.insert(0, light.infrared(random, scene.backdrop, curve((0, 1))))
    return random, scene


def scanned(folder, images, fps):
    """The events of the images, once they have been through H.264."""
    return list(edgekde.scan(write_video(folder / f"{fps}.mp4", images, fps)))


def filmed(scene, seconds, fps):
    return [image for image, _ in scene.film(frame_times(seconds, fps))]


def spans(events):
    return [(event.start, event.end) for event in events]


@seeds
def test_a_small_dim_visitor_who_lingers_is_one_event_that_lasts_the_visit(tmp_path, seed):
    random, scene = night(seed)
    scene.backdrop.image[:] = 58 + (scene.backdrop.image - 110) * 0.2
    scene.behind, scene.over = [], [camera.noise(random, SIZE, curve((0, 1)))]
    covers = [pose[..., 3:] for pose in person(random, 30)]
    poses = [np.dstack([cover * 80] * 3 + [cover]) for cover in covers]
    scene.actors.append(Actor(poses, [Waypoint(5, 0.45, 0.92, 0.125), Waypoint(20, 0.5, 0.92, 0.125)], fidget=0.4))
    assert spans(scanned(tmp_path, filmed(scene, 22, 8), 8)) == [pytest.approx((5, 20), abs=1)]


@seeds
def test_a_visitor_who_differs_from_the_ground_only_in_texture_is_found(tmp_path, seed):
    random = np.random.default_rng(seed)
    ground, coat = (100 + 45 * cv2.GaussianBlur(random.normal(size=SIZE[::-1]), (0, 0), 0.8) for _ in range(2))

    def images():
        for index in range(90):
            image = ground + random.normal(0, 1.5, ground.shape)
            if index >= 50:
                image[120:180, 4 * index - 170 : 4 * index - 140] = coat[:60, :30]
            yield cv2.cvtColor(image.astype(np.uint8), cv2.COLOR_GRAY2BGR)

    assert spans(scanned(tmp_path, list(images()), 10)) == [pytest.approx((5, 8.9), abs=0.5)]


def test_repeated_frames_give_the_same_event_at_any_rate(tmp_path):
    random, scene = night(0)
    scene.actors.append(walker(random, scene, [Waypoint(6, 0.4, 0.9, 0.2), Waypoint(10, 0.6, 0.9, 0.2)]))
    pictures = filmed(scene, 12, 4)
    for fps in (4, 10, 30):
        (event,) = scanned(tmp_path, [pictures[index * 4 // fps] for index in range(12 * fps)], fps)
        assert (event.start, event.announced, event.end) == pytest.approx((6, 6.6, 9.9), abs=0.3)


@seeds
def test_in_a_recording_someone_who_leaves_in_the_first_second_counts(tmp_path, seed):
    random, scene = night(seed)
    scene.actors.append(walker(random, scene, [Waypoint(0, 0.7, 0.9, 0.35), Waypoint(0.95, 1.05, 0.9, 0.35)]))
    assert spans(scanned(tmp_path, filmed(scene, 6, 15), 15)) == [pytest.approx((0, 0.9), abs=0.3)]


@seeds
@pytest.mark.parametrize("recorded", [True, False])
def test_an_animal_that_is_there_from_the_start_and_moves_in_place_is_found(seed, recorded):
    random, scene = night(seed)
    path = [Waypoint(time_s, 0.5 + 0.03 * random.normal(), 0.95, 0.2) for time_s in range(0, 10, 2)]
    scene.actors.append(Actor(animal(random, 48), path, fidget=0.5))
    pipeline, frames = Pipeline(PipelineSettings()), trials.frames(scene, frame_times(8, 10))
    assert any(pipeline.process(frame).event for frame in (pipeline.look_ahead(frames) if recorded else frames))


@seeds
def test_someone_who_crosses_in_under_a_second_is_found(seed):
    random, scene = night(seed)
    scene.actors.append(walker(random, scene, [Waypoint(6, -0.05, 0.92, 0.3), Waypoint(6.8, 1.05, 0.92, 0.3)]))
    assert spans(trials.events(scene, frame_times(8, 10))) == [pytest.approx((6, 6.8), abs=0.25)]


def test_the_smallest_size_that_counts_is_the_same_share_of_a_panorama():
    random = np.random.default_rng(0)
    scene = garden(random, Size(1280, 160))
    scene.actors.append(walker(random, scene, [Waypoint(5, 0.5, 0.93, 0.2), Waypoint(9, 0.58, 0.93, 0.2)]))
    (event,) = trials.events(scene, frame_times(10, 5))
    assert event.peak_area < 0.003
    assert (event.start, event.end) == pytest.approx((5, 9), abs=0.5)


def test_after_a_restart_there_is_a_warm_up_however_long_the_gap():
    pipeline, (_, scene) = Pipeline(PipelineSettings()), night(0)
    for begins_s in (0, 500):
        frames = trials.frames(scene, (begins_s + time_s for time_s in frame_times(1.5, 10)))
        assert [pipeline.process(frame).detection.warming_up for frame in frames] == [True] * 10 + [False] * 5
        pipeline.restart("offline")
