import io
from datetime import datetime, timezone

import numpy as np
import PIL.Image
import pytest

from edgekde.events.lifecycle import EventTracker, TrackerSettings
from edgekde.mqtt.payloads import EventPayload, MaskPayload
from edgekde.mqtt.publisher import CameraPublisher, PictureSettings
from edgekde.types import Blob, Box, Frame, Picture, Size
from tests.support.broker import assert_whole

NOON_S = datetime(2030, 1, 1, 12, tzinfo=timezone.utc).timestamp()


class Door:
    """A camera at 10 frames a second, whose mask shows the frame's number as the length of a line."""

    def __init__(self, link, **settings):
        self.frames, self.clock_offset_s = 0, 0
        self._tracker = EventTracker(TrackerSettings(off_delay_s=0.95))
        self.publisher = CameraPublisher(
            "door", PictureSettings(**settings), link, lambda: NOON_S + self.frames / 10 + self.clock_offset_s
        )

    def show(self, frames, moving):
        for _ in range(frames):
            time_s, mask = 500 + self.frames / 10, np.zeros((119, 161), np.uint8)
            mask[3, : self.frames] = 255
            blobs = [Blob(Box(0.25, 0.5, 0.5, 1), 0.1, mask, time_s - 0.5)] if moving else []
            change = self._tracker.update(blobs, time_s, Size(640, 480))
            frame = Frame(Picture(np.full((480, 640), self.frames, np.uint8)), time_s, Size(640, 480))
            self.publisher.publish("online", [change] if change else [], self._tracker.event, mask, frame)
            self.frames += 1


@pytest.fixture
def subscriber(broker, link):
    subscriber = broker.subscribe()
    link.start()
    subscriber.wait_for("edgekde/test/available", "online")
    return subscriber


def test_an_event_as_a_subscriber_sees_it(link, subscriber):
    door = Door(link)
    door.show(10, moving=False)
    door.show(15, moving=True)
    door.show(30, moving=False)
    link.close(30)
    subscriber.catch_up()

    leaves = [message.topic.rpartition("/")[2] for message in subscriber.on("edgekde/test/door/#")]
    assert leaves[:6] == ["motion", "status", "status", "motion", "events", "mask"]
    assert subscriber.texts("+/+/door/motion") == ["OFF", "ON", "OFF"]
    assert {(m.topic.rpartition("/")[2], m.qos) for m in subscriber.messages} == {
        ("available", 1),
        ("status", 1),
        ("motion", 1),
        ("events", 1),
        ("mask", 0),
    }
    new, _, end = events = subscriber.events()
    assert_whole(events)
    assert all(EventPayload.model_validate(event) for event in events)
    assert (new["start"], new["time"], new["end"]) == ("2030-01-01T12:00:00.500Z", "2030-01-01T12:00:01.000Z", None)
    assert (end["end"], end["duration_s"], end["reason"]) == ("2030-01-01T12:00:02.400Z", 1.9, "quiet")
    assert (new["boxes"], new["width"]) == ([[160, 240, 320, 480]], 640)

    pictures = [PIL.Image.open(io.BytesIO(message.payload)) for message in subscriber.on("+/+/door/mask")]
    about = [MaskPayload.model_validate_json(picture.text["edgekde"]) for picture in pictures]
    assert [np.count_nonzero(picture) for picture in pictures] == [10, 15, 20, 25, 30, 34]
    assert [mask.timestamp_s for mask in about] == [501, 501.5, 502, 502.5, 503, 503.4]
    assert [(mask.id, mask.last) for mask in about] == [(new["id"], False)] * 5 + [(new["id"], True)]


def test_masks_can_be_switched_off(link, subscriber):
    door = Door(link, mask_fps=0)
    door.show(5, moving=True)
    door.publisher.close()
    link.close(30)
    subscriber.catch_up()
    assert_whole(subscriber.events())
    assert subscriber.on("+/+/door/mask") == []


def test_nothing_follows_a_close_even_if_frames_do(link, subscriber, broker):
    door = Door(link)
    door.show(5, moving=True)
    door.publisher.close()
    door.show(30, moving=True)
    link.close(30)
    subscriber.catch_up()
    assert [(event["type"], event["reason"]) for event in subscriber.events()] == [("new", None), ("end", "stopped")]
    assert subscriber.events()[-1]["duration_s"] == 0.9
    assert set(broker.retained().values()) == {"OFF", "offline"}


@pytest.mark.parametrize("still_moving", [True, False])
def test_events_stay_whole_when_a_stuck_camera_comes_back(link, subscriber, still_moving):
    door = Door(link)
    door.show(5, moving=True)
    door.publisher.suspend("offline", "offline")
    door.show(15, moving=still_moving)
    door.show(15, moving=False)
    link.close(30)
    subscriber.catch_up()
    assert_whole(subscriber.events())
    assert subscriber.texts("+/+/door/motion") == ["OFF", *["ON", "OFF"] * (1 + still_moving)]


def test_a_clock_step_moves_the_next_event_and_not_the_open_one(link, subscriber):
    door = Door(link)
    for _ in range(2):
        door.show(5, moving=True)
        door.clock_offset_s += 90 * 86_400
        door.show(15, moving=False)
    link.close(30)
    subscriber.catch_up()
    assert [event["time"][:10] for event in subscriber.events()] == ["2030-01-01"] * 2 + ["2030-04-01"] * 2


def test_the_last_snapshot_is_the_largest_view_that_is_not_cut_off(link, subscriber):
    tracker, size = EventTracker(TrackerSettings()), Size(2560, 1440)
    publisher, mask = CameraPublisher("door", PictureSettings(snapshots=True), link), np.zeros((9, 16), np.uint8)
    for number, (right, area) in enumerate([(0.3, 0.1), (0.6, 0.2), (1, 0.3), (0.5, 0.15)]):
        frame = Frame(Picture(np.full(size[::-1], 50 * number, np.uint8)), number, size)
        change = tracker.update([Blob(Box(0.25, 0.5, right, 1), area, mask, 0)], number, size)
        publisher.publish("online", [change], tracker.event, mask, frame)
    publisher.close()
    subscriber.wait_until(lambda: len(subscriber.on("+/+/door/snapshot")) == 2)
    pictures = [PIL.Image.open(io.BytesIO(message.payload)) for message in subscriber.on("+/+/door/snapshot")]
    assert [(picture.size, picture.getpixel((0, 0))[0]) for picture in pictures] == [((1280, 720), n) for n in (0, 50)]
