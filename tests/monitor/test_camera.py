"""The camera's loop, with the real pipeline and a capture that gives what the test puts in."""

import time
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from edgekde.monitor import Camera, CameraSettings
from edgekde.monitor import camera as camera_module
from edgekde.pipeline import Pipeline
from edgekde.sources import Offline, Recording, SourceSettings
from edgekde.types import Frame, Picture
from tests.support.areas import rectangle


class FakeCapture:
    """Gives `pictures` ten to the second of their own clock, without waiting, and then the last one again and again."""

    drops = reconnects = 0

    def __init__(self, pictures):
        self.pictures, self.news = pictures, []
        self.frames, self.reconnected_at_s, self.quiet = 0, [], []

    @property
    def now_s(self):
        return self.frames / 10

    def read(self, _timeout_s):
        if self.news:
            return self.news.pop()
        picture = self.pictures[min(self.frames, len(self.pictures) - 1)]
        self.frames += 1
        return Frame(picture, self.now_s, picture.size)

    def reconnect(self):
        self.reconnected_at_s.append(self.now_s)

    def set_quiet(self, quiet):
        self.quiet.append(quiet)

    def keep(self, _keep):
        pass

    def close(self):
        pass


@pytest.fixture(scope="module")
def pictures(pacing_video):
    with Recording(SourceSettings(source=pacing_video)) as frames:
        return [Picture(np.array(frame.picture.luma), full_range=False) for frame in islice(frames, 150)]


@pytest.fixture
def capture(pictures, monkeypatch):
    capture = FakeCapture(list(pictures))
    monkeypatch.setattr(camera_module, "Capture", lambda *_: capture)
    return capture


@pytest.fixture
def camera():
    return Camera("door", CameraSettings(source="rtsp://127.0.0.1:1/", off_delay_s=0.5), unattended=True)


def until(reports, condition, limit=100):
    return next(report for report in islice(reports, limit) if condition(report))


@pytest.mark.parametrize("cause", ["relearn", "outage"])
def test_a_scene_that_has_changed_for_good_is_learnt_afresh(camera, capture, pictures, cause):
    reports = camera.run()
    until(reports, lambda report: report.state.motion)
    # A parcel is left. To the old background it is foreground for a minute.
    with_parcel = pictures[0].luma.copy()
    with_parcel[30:90, 130:190] = 235
    noise = np.random.default_rng(0).integers(0, 3, (60, *with_parcel.shape), np.uint8)
    capture.pictures[capture.frames :] = [Picture(with_parcel + each, full_range=False) for each in noise]
    assert until(reports, lambda report: report.outcome.mask.mean() > 10, limit=5)

    camera.relearn() if cause == "relearn" else capture.news.append(Offline("unplugged"))
    later = list(islice(reports, 45))
    assert later[-1].state.status == "online"
    assert not any(report.state.motion or report.outcome.mask.mean() > 1 for report in later)


def test_a_changed_setting_holds_from_the_next_frame(camera, capture):
    reports = camera.run()
    until(reports, lambda report: report.state.motion)
    camera.settings = CameraSettings(**{**dict(camera.settings), "zones": {"all": rectangle()}})
    assert until(reports, lambda report: report.state.zones == ("all",), limit=5)
    camera.settings = CameraSettings(**{**dict(camera.settings), "ignore": {"all": rectangle()}})
    assert not next(reports).outcome.mask.any()
    assert until(reports, lambda report: report.ended, limit=15)


def test_a_camera_that_was_given_up_as_stuck_starts_again_with_a_new_event(camera, capture):
    reports = camera.run()
    first = until(reports, lambda report: report.state.motion)
    (end,) = camera.monitor.suspend("offline", "offline")
    assert (end.record.id, end.message.type) == (first.record.id, "end")
    second = until(reports, lambda report: report.message)
    assert (second.message, second.record.id == first.record.id) == (("new", 0, None), False)


@pytest.mark.parametrize(
    ("keys", "unattended", "watched", "in_bursts"),
    [
        ({}, True, False, True),
        ({}, False, False, False),
        ({}, True, True, False),
        ({"zones": {"path": rectangle()}}, True, False, False),
        ({"lines": {"gate": {"points": [[0.5, 0], [0.5, 1]]}}}, True, False, False),
        ({"off_delay_s": 0.5}, True, False, False),
    ],
    ids=["plain", "watch", "page", "zone", "line", "short delay"],
)
def test_a_long_event_goes_on_in_bursts_unless_something_could_be_late(capture, keys, unattended, watched, in_bursts):
    camera = Camera("door", CameraSettings(source="rtsp://127.0.0.1:1/", **keys), unattended)
    page, reports = camera.monitor.listen("the page", lambda _: None), camera.run()
    until(reports, lambda report: report.state.motion)
    capture.quiet.clear()
    for _ in range(40):
        if watched:
            page.request_frame()
        assert next(reports).state.motion
    assert not any(capture.quiet[:20])
    assert capture.quiet[26:] == [in_bursts] * 14


def test_views_are_logged_and_a_frozen_one_is_reconnected_less_and_less_often(camera, capture, monkeypatch, caplog):
    def view_at(time_s):
        return "frozen" if 1 <= time_s < 10 or time_s >= 18 else "covered" if time_s < 1 else "clear"

    def process(self, frame, process=Pipeline.process):
        return replace(process(self, frame), view=view_at(frame.timestamp_s), quiet=frame.timestamp_s > 15)

    monkeypatch.setattr(Pipeline, "process", process)
    monkeypatch.setattr(camera_module, "FIRST_RECONNECT_PAUSE_S", 1.05)
    monkeypatch.setattr(camera_module, "LAST_RECONNECT_PAUSE_S", 3.05)
    monkeypatch.setattr(time, "monotonic", lambda: capture.now_s)
    caplog.set_level("INFO")
    views = [report.state.view for report in islice(camera.run(), 195)]
    assert views == [view_at(number / 10) for number in range(1, 196)]
    assert capture.reconnected_at_s == pytest.approx([1, 2.1, 4.2, 7.3, 18, 19.1], abs=0.11)
    assert capture.quiet == [False] * 150 + [True] * 45
    said = [(record.levelname, record.message[:25]) for record in caplog.records if "the view" in record.message]
    assert said == [
        ("WARNING", "door: the view is covered"),
        ("WARNING", "door: the view is frozen:"),
        ("INFO", "door: the view is clear a"),
        ("WARNING", "door: the view is frozen:"),
    ]
