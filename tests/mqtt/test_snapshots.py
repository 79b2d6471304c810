"""Which frames become snapshots. Each scripted frame's shade is its number."""

import io
import json
from types import SimpleNamespace

import numpy as np
import PIL.Image

from edgekde.monitor import CameraMonitor, CameraSettings
from edgekde.monitor.footage import Footage
from edgekde.mqtt.settings import PictureSettings
from edgekde.mqtt.snapshots import SnapshotPublisher
from edgekde.mqtt.topics import Topics
from edgekde.types import Box, Size
from tests.support.areas import rectangle
from tests.support.steps import SIZE, ScriptedPipeline

AT_THE_EDGE = Box(0, 0.5, 0.05, 1)


class Door:
    def __init__(self, size=SIZE, **settings):
        self.pictures, self._pipeline, self._monitor = [], ScriptedPipeline(size), CameraMonitor("door")
        self.footage = Footage("door", CameraSettings(source="0"))
        link = SimpleNamespace(topics=Topics("edgekde/test"), offer=self._offer)
        self.publisher = SnapshotPublisher("door", PictureSettings(**settings), link, self.footage)

    def _offer(self, _topic, jpeg):
        self.pictures.append(PIL.Image.open(io.BytesIO(jpeg)))
        return True

    def show(self, frames, moving=True, **details):
        for _ in range(frames):
            for report in self._monitor.take(self._pipeline.step(moving, shade=self._pipeline.frames, **details)):
                self.publisher.publish(report)

    @property
    def sent(self):
        return [(json.loads(each.info["comment"])["trigger"], each.getpixel((0, 0))[0]) for each in self.pictures]


def test_the_first_snapshot_waits_for_the_whole_subject_but_no_more_than_two_seconds():
    door = Door()
    door.show(9, box=AT_THE_EDGE)
    assert door.sent == []
    door.show(1)
    assert door.sent == [("start", 9)]
    lurker = Door()
    lurker.show(20, box=AT_THE_EDGE)
    assert lurker.sent == []
    lurker.show(1, box=AT_THE_EDGE, area=0.2)
    assert lurker.sent == [("start", 20)]


def test_the_last_snapshot_is_the_largest_view_that_is_not_cut_off():
    door = Door(Size(2560, 1440))
    for right, area in [(0.3, 0.1), (0.6, 0.2), (1, 0.3), (0.5, 0.15)]:
        door.show(2, box=Box(0.25, 0.5, right, 1), area=area)
    door.show(11, moving=False)
    assert door.sent == [("start", 2), ("end", 2)]
    assert {picture.size for picture in door.pictures} == {(1280, 720)}


def test_a_zone_and_a_later_object_each_get_a_snapshot():
    door = Door()
    door.show(20)
    door.show(20, zones=["porch"], area=0.05)
    door.show(20, object_id=8)
    assert door.sent == [("start", 0), ("zone", 20)]
    door.show(180, object_id=8)
    assert door.sent[2:] == [("object", 120)]
    assert json.loads(door.pictures[1].info["comment"])["zones"] == ["porch"]


def test_a_request_is_answered_between_events_and_boxes_can_be_left_out():
    for boxes in (True, False):
        door = Door(snapshot_boxes=boxes)
        door.publisher.request()
        door.show(3, moving=False)
        door.show(6)
        assert door.sent == [("request", 0), ("start", 3)]
        assert json.loads(door.pictures[0].info["comment"])["id"] is None
        assert (np.ptp(door.pictures[1]) > 100) == boxes


def test_a_frame_that_is_held_from_before_a_privacy_area_was_added_is_hidden_too():
    door = Door(snapshot_boxes=False)
    door.show(100, moving=False)
    door.show(6)
    door.footage.note_settings(CameraSettings(source="0", privacy={"left": rectangle(right=0.5)}), 0)
    door.show(11, moving=False)
    assert door.sent == [("start", 100), ("end", 0)]
    assert door.pictures[1].getpixel((639, 0))[0] == 100
