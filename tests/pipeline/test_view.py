"""The camera says when it is blind, lets go of ON, and does not mistake light or weather for tampering."""

import itertools

import cv2
import numpy as np
import pytest

from edgekde.pipeline import Pipeline, PipelineSettings
from edgekde.synthetic import camera, lens, light
from edgekde.synthetic.actors import Waypoint
from edgekde.synthetic.backdrops import backdrop, littered
from edgekde.synthetic.scene import Scene, curve, frame_times, pulse
from edgekde.synthetic.stories import walker
from edgekde.synthetic.textures import blurred
from edgekde.types import Frame, Size
from tools import trials

SIZE, FPS = Size(320, 240), 4
HARMED_S, MENDED_S = 8, 16
seeds = pytest.mark.parametrize("seed", range(3))


def staged(seed):
    random = np.random.default_rng(seed)
    return random, Scene(littered(random, backdrop(random, SIZE)))


def watched(random, scene, seconds, noise=lambda time_s: 2, alter=lambda frames: frames):
    """Each change of the view with its time, and the changes of events."""
    scene.over.append(camera.noise(random, SIZE, noise))
    pipeline = Pipeline(PipelineSettings())
    seen = [pipeline.process(frame) for frame in alter(trials.frames(scene, frame_times(seconds, FPS)))]
    views = [(view, next(group).frame.timestamp_s) for view, group in itertools.groupby(seen, lambda step: step.view)]
    return views, [change for step in seen for change in step.changes if change.type != "update"]


def during(harm, until_s=MENDED_S):
    return lambda image, time_s: harm(image) if HARMED_S <= time_s < until_s else image


HARMS = {
    "dark": lambda image: image * 0 + 4,
    "covered": lambda image: image * 0 + np.linspace(110, 150, image.shape[1], dtype=np.float32)[:, None],
    "blurred": lambda image: blurred(image, 3.5),
}


@seeds
@pytest.mark.parametrize("harm", HARMS)
def test_a_blind_camera_says_so_lets_go_of_on_and_recovers(harm, seed):
    random, scene = staged(seed)
    path = [Waypoint(4, 0, 0.9, 0.45), Waypoint(6, 0.5, 0.9, 0.45), Waypoint(10, 0.5, 0.9, 0.45)]
    scene.actors.append(walker(random, scene, path))
    scene.over.append(during(HARMS[harm]))
    views, changes = watched(random, scene, 28)
    assert [view for view, _ in views] == ["clear", harm, "clear"]
    assert HARMED_S + 3 < views[1][1] <= HARMED_S + 5
    assert MENDED_S < views[2][1] <= MENDED_S + 1.5
    assert changes[1].type == "end"
    assert changes[1].timestamp_s <= HARMED_S + 5
    assert all(change.event.duration_s < 1.5 for change in changes[2:])


@pytest.mark.parametrize("harm", ["dark", "covered"])
@pytest.mark.parametrize("harmed_s", [0.2, 0.7, 1.2])
def test_a_camera_that_is_blinded_just_after_its_start_says_so(harm, harmed_s):
    random, scene = staged(0)
    scene.over.append(lambda image, time_s: HARMS[harm](image) if harmed_s <= time_s < 9 else image)
    views, _ = watched(random, scene, 16)
    assert [view for view, _ in views] == ["clear", harm, "clear"]
    assert views[1][1] <= harmed_s + 5


@seeds
def test_a_heavy_blur_is_not_learnt_as_a_new_view(seed):
    random, scene = staged(seed)
    scene.over.append(during(lambda image: blurred(image, 12), 99))
    assert [view for view, _ in watched(random, scene, 20)[0]] == ["clear", "blurred"]


@seeds
@pytest.mark.parametrize("pixels", [25, 120])
def test_a_moved_camera_raises_no_alarm_and_watches_its_new_view(seed, pixels):
    random, scene = staged(seed)
    scene.behind.append(during(lambda image: np.roll(image, (pixels // 2, pixels), (0, 1)), 99))
    scene.actors.append(walker(random, scene, [Waypoint(18, 0.1, 0.9, 0.4), Waypoint(22, 0.9, 0.9, 0.4)]))
    views, changes = watched(random, scene, 45)
    assert [view for view, _ in views] == ["clear", "moved", "clear"]
    assert views[1][1] <= HARMED_S + 5
    assert views[2][1] - views[1][1] >= 30
    assert [(change.event.start, change.event.end) for change in changes[1:]] == [pytest.approx((18, 22), abs=1)]


def repeating(begins_s, every_s):
    """From `begins_s`, a new picture comes only this often."""

    def alter(frames):
        for frame in frames:
            if frame.timestamp_s <= begins_s or (frame.timestamp_s - begins_s) % every_s == 0:
                shown = frame.picture
            yield Frame(shown, frame.timestamp_s, frame.source_size)

    return alter


def test_a_frozen_picture_lets_go_of_its_visitor():
    random, scene = staged(0)
    scene.actors.append(walker(random, scene, [Waypoint(4, 0.1, 0.9, 0.4), Waypoint(8, 0.9, 0.9, 0.4)]))
    views, changes = watched(random, scene, 42, alter=repeating(6, 33))
    assert [view for view, _ in views] == ["clear", "frozen", "clear"]
    assert views[1][1] <= 6 + 30
    assert [(change.type, change.reason) for change in changes] == [("new", None), ("end", "blind")]


def test_a_still_scene_that_changes_only_at_key_frames_is_not_frozen():
    assert watched(*staged(0), 70, alter=repeating(0, 15))[0] == [("clear", 0)]


@pytest.mark.parametrize("harm", ["dark", "covered"])
def test_a_camera_that_is_blind_from_the_start_says_so_at_once(harm):
    random, scene = staged(0)
    scene.over.append(lambda image, time_s: HARMS[harm](image) if time_s < 6 else image)
    assert [view for view, _ in watched(random, scene, 9, lambda time_s: 1)[0]] == [harm, "clear"]


def close_visitor(random, scene, amount):
    wall = cv2.flip(backdrop(random, SIZE).image, 0)
    return lambda image, time_s: np.roll(wall, int(40 * time_s), 1) if HARMED_S <= time_s < HARMED_S + 3 else image


NUISANCES = {
    "lamp": lambda random, scene, amount: light.lamp_off(random, scene.backdrop, 0.25, amount),
    "infrared": lambda random, scene, amount: light.infrared(random, scene.backdrop, amount),
    "floodlight": lambda random, scene, amount: light.patterned_light(random, SIZE, 2, amount),
    "fog": lambda random, scene, amount: light.exposure(0.25, amount, 130),
    "rain": lambda random, scene, amount: lens.rain(random, SIZE, 90, amount),
    "close visitor": close_visitor,
}


@seeds
@pytest.mark.parametrize("nuisance", NUISANCES)
def test_light_weather_and_visitors_are_not_tampering(nuisance, seed):
    random, scene = staged(seed)
    scene.over.append(NUISANCES[nuisance](random, scene, pulse(HARMED_S, MENDED_S)))
    assert watched(random, scene, 22)[0] == [("clear", 0)]


@pytest.mark.parametrize(("name", "seed"), [("floodlight", 102), ("floodlight", 104), ("rain", 111)])
def test_hard_shadows_that_go_and_a_downpour_on_a_plain_scene_are_not_tampering(name, seed):
    pipeline, frames = (
        Pipeline(PipelineSettings()),
        trials.frames(trials.stage(name, seed, SIZE).scene, frame_times(16, 10)),
    )
    assert {pipeline.process(frame).view for frame in frames} == {"clear"}


@seeds
def test_a_picture_that_loses_its_noise_when_a_lamp_comes_on_is_not_blurred(seed):
    random, scene = staged(seed)
    scene.over += [lambda image, _: blurred(image, 1), light.exposure(0.35, pulse(-1, 10))]
    assert watched(random, scene, 18, curve((10, 9), (10.3, 1)))[0] == [("clear", 0)]


@pytest.mark.parametrize(("grey", "view"), [(8, "dark"), (120, "covered")])
def test_a_visitor_who_brings_the_only_edges_to_a_blank_picture_is_one_event(grey, view):
    random, scene = staged(0)
    scene.backdrop.image[:] = grey
    scene.actors.append(walker(random, scene, [Waypoint(6, 0.1, 0.9, 0.6), Waypoint(12, 0.9, 0.9, 0.6)]))
    views, changes = watched(random, scene, 11, noise=lambda _: 0.5)
    assert [each for each, _ in views] == [view, "clear"]
    assert [(change.type, change.event.start) for change in changes] == [("new", pytest.approx(6, abs=0.3))]
