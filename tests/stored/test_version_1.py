"""What users have stored must open whole in every later version.

version-1/ is the state folder of a real daemon (commit 99ecf62) that ran with the cameras below and no broker, was
changed on its web page, saw one visit and was stopped. Never write those files again with newer code.
"""

import json
import shutil
from pathlib import Path

import pytest

from edgekde.config import CameraConfig
from edgekde.config.overrides import Overrides
from edgekde.daemon import identity
from edgekde.mqtt.outbox import Outbox
from tests.support.broker import assert_whole

NODE = "porch-pi-56f4c6"
CAMERAS = {"door": {"sensitivity": 0.4, "zones": {"old": {"points": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}}}, "yard": {}}


@pytest.fixture
def state_dir(daemon):
    return shutil.copytree(Path(__file__).with_name("version-1"), daemon.state_dir)


def test_the_node_keeps_its_name(state_dir, monkeypatch):
    monkeypatch.setattr(identity, "SERIAL_NUMBER", state_dir / "no serial number")
    node = identity.claim_node(None, state_dir)
    node.release()
    assert node.name == NODE


def test_every_override_holds(state_dir):
    overrides = Overrides(state_dir / NODE, {name: CameraConfig(source="0", **keys) for name, keys in CAMERAS.items()})
    assert overrides.notes == []
    assert overrides.in_force == {
        "door": CameraConfig(
            source="0",
            sensitivity=0.65,
            zones_only=True,
            zones={"Entrée": {"points": [[0.1, 0.05], [0.95, 0.05], [0.95, 1], [0.1, 1]], "min_area": 0.002}},
            ignore={"tree": {"points": [[0, 0], [0.1, 0], [0, 0.1]]}},
        ),
        "yard": CameraConfig(source="0", enabled=False),
    }


def test_the_outbox_is_delivered_byte_for_byte(state_dir, broker, daemon, quiet_video):
    path = state_dir / NODE / "outbox.sqlite"
    stored = path.read_bytes()
    assert [message.expendable for message in Outbox(path, 100).oldest(100)] == [False, *[True] * 5, False]

    subscriber, topic = broker.subscribe(), f"edgekde/{NODE}/door/events"
    daemon.configure(
        broker, {name: {"source": quiet_video, **keys} for name, keys in CAMERAS.items()}, node=NODE
    ).start()
    subscriber.wait_until(lambda: len(subscriber.on(topic)) == 7)
    assert_whole([json.loads(text) for text in subscriber.texts(topic)])
    assert all(message.payload in stored for message in subscriber.on(topic))
    assert subscriber.texts(f"edgekde/{NODE}/door/sensitivity/state") == ["0.65"]
    assert "WARNING" not in daemon.log
