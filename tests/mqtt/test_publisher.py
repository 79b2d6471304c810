import io
from datetime import UTC, datetime

import jsonschema
import numpy as np
import PIL.Image
import pytest

from edgekde.config import CameraConfig
from edgekde.monitor import CameraMonitor
from edgekde.monitor.payloads import EventPayload
from edgekde.mqtt.payloads import MaskPayload
from edgekde.mqtt.publisher import CameraPublisher
from edgekde.mqtt.settings import PictureSettings
from edgekde.types.events import Crossing
from tests.support.broker import assert_whole
from tests.support.steps import SIZE, ScriptedPipeline
from tools.write_schemas import schema

NOON_S = datetime(2030, 1, 1, 12, tzinfo=UTC).timestamp()


class Door:
    """A scripted camera. Its reports are published on the test's own thread, so that no frame is passed over."""

    def __init__(self, link, size=SIZE, **settings):
        self.clock_offset_s, self.pipeline = 0, ScriptedPipeline(size)
        self.monitor = CameraMonitor("door", wall_clock=self._wall_clock)
        self.publisher = CameraPublisher("door", PictureSettings(**settings), link, self.monitor.state)

    def _wall_clock(self):
        return NOON_S + (self.pipeline.frames - 1) / 10 + self.clock_offset_s

    def show(self, frames, moving, **details):
        for _ in range(frames):
            self.publish(self.monitor.take(self.pipeline.step(moving, **details)))

    def close(self):
        self.publish(self.monitor.close())

    def publish(self, reports):
        for report in reports:
            self.publisher.publish(report)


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
    assert leaves[:7] == ["motion", "view", "status", "status", "motion", "events", "mask"]
    assert subscriber.texts("+/+/door/motion") == ["OFF", "ON", "OFF"]
    assert {(m.topic.rpartition("/")[2], m.qos) for m in subscriber.messages} == {
        ("available", 1),
        ("status", 1),
        ("view", 1),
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
    assert new["objects"] == [{"id": 7, "box": [160, 240, 320, 480], "direction_deg": 90}]

    pictures = [PIL.Image.open(io.BytesIO(message.payload)) for message in subscriber.on("+/+/door/mask")]
    about = [MaskPayload.model_validate_json(picture.text["edgekde"]) for picture in pictures]
    assert [np.count_nonzero(picture) for picture in pictures] == [10, 15, 20, 25, 30, 34]
    assert [mask.timestamp_s for mask in about] == [501, 501.5, 502, 502.5, 503, 503.4]
    assert [(mask.id, mask.last) for mask in about] == [(new["id"], False)] * 5 + [(new["id"], True)]


def test_masks_can_be_switched_off(link, subscriber):
    door = Door(link, mask_fps=0)
    door.show(5, moving=True)
    door.close()
    link.close(30)
    subscriber.catch_up()
    assert_whole(subscriber.events())
    assert subscriber.on("+/+/door/mask") == []


def test_nothing_follows_a_close_even_if_frames_do(link, subscriber, broker):
    door = Door(link)
    door.show(5, moving=True)
    door.close()
    door.show(30, moving=True)
    link.close(30)
    subscriber.catch_up()
    assert [(event["type"], event["reason"]) for event in subscriber.events()] == [("new", None), ("end", "stopped")]
    assert subscriber.events()[-1]["duration_s"] == 0.9
    assert set(broker.retained().values()) == {"OFF", "offline", "clear"}


@pytest.mark.parametrize("broken", ["EventPayload.of", "encode_mask"])
def test_motion_turns_off_even_if_the_last_message_or_picture_fails(link, subscriber, monkeypatch, broken):
    door = Door(link)
    door.show(5, moving=True)
    monkeypatch.setattr(f"edgekde.mqtt.publisher.{broken}", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        door.close()
    subscriber.wait_until(lambda: subscriber.texts("+/+/door/motion") == ["OFF", "ON", "OFF"])


def test_the_view_is_retained(link, subscriber, broker):
    door = Door(link)
    for view in ("clear", "covered", "covered", "clear", "moved"):
        door.show(1, moving=False, view=view)
    subscriber.wait_until(lambda: subscriber.texts("+/+/door/view") == ["clear", "covered", "clear", "moved"])
    assert broker.retained()["edgekde/test/door/view"] == "moved"


def test_a_clock_step_moves_the_next_event_and_not_the_open_one(link, subscriber):
    door = Door(link)
    for _ in range(2):
        door.show(5, moving=True)
        door.clock_offset_s += 90 * 86_400
        door.show(15, moving=False)
    link.close(30)
    subscriber.catch_up()
    assert [event["time"][:10] for event in subscriber.events()] == ["2030-01-01"] * 2 + ["2030-04-01"] * 2


def test_each_crossing_is_sent_once_inside_its_event_and_counted(link, subscriber, broker):
    door, line = Door(link), {"points": [[0, 0.6], [1, 0.6]]}
    door.publisher.show_settings(CameraConfig(source="0", lines={"gate": line, "unused": line}))
    for number in range(300):
        crossing = Crossing("gate", "out" if number % 100 == 0 else "in", 500 + number / 10, number)
        reports = door.monitor.take(door.pipeline.step(True, crossings=(crossing,)))
        # A listener that has fallen behind gets only the reports that have messages.
        door.publish(report for report in reports if report.message or number < 150)
    door.close()
    door.publisher.show_settings(CameraConfig(source="0", lines={"gate": line}))
    link.close(30)
    subscriber.catch_up()

    crossed = [message.json for message in subscriber.on("edgekde/test/door/lines/gate/crossed")]
    assert [(each["seq"], each["object"]) for each in crossed] == [(number, number) for number in range(300)]
    jsonschema.validate(crossed[1], schema("crossing"))
    assert (crossed[1]["time"], crossed[1]["direction"]) == ("2030-01-01T12:00:00.100Z", "in")
    *_, update, end = subscriber.events()
    assert (len(update["crossings"]), len(end["crossings"]), end["id"]) == (16, 256, crossed[0]["id"])
    assert end["crossings"][-1].items() <= crossed[-1].items()
    delivered = [m.topic.rpartition("/")[2] for m in subscriber.messages if m.topic.endswith(("events", "crossed"))]
    assert delivered[0] == delivered[-1] == "events"
    counts = {topic.partition("lines/")[2]: text for topic, text in broker.retained().items() if "/lines/" in topic}
    assert counts == {"gate/in": "297", "gate/out": "3"}
