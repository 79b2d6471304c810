import json

import pytest

from edgekde.config import CameraConfig
from edgekde.monitor import CameraState
from edgekde.mqtt.client import Link
from edgekde.mqtt.discovery import Device, Discovery
from edgekde.mqtt.publisher import CameraPublisher
from edgekde.mqtt.settings import BrokerSettings
from edgekde.mqtt.topics import Topics
from tests.support.areas import rectangle

CONFIGS = "homeassistant/device/+/config"


@pytest.fixture
def run(broker, outbox):
    """Stops the last run, and starts one with these zones for each camera."""
    links = []

    def run(cameras, node="test", enabled=True):
        for link in links:
            link.close(30)
        links[:] = [link := Link(BrokerSettings(host="127.0.0.1", port=broker.port), Topics(f"edgekde/{node}"), outbox)]
        discovery = Discovery(link, "homeassistant", enabled)
        for name, zones in cameras.items():
            config = CameraConfig(source="0", zones={zone: rectangle() for zone in zones})
            CameraPublisher(name, config, link, CameraState("online")).show_settings(config)
            discovery.announce(Device(name, zones, masks=True, snapshots=False))
        subscriber = broker.subscribe()
        subscriber.catch_up()
        since = len(subscriber.messages)
        link.start()
        subscriber.wait_for(f"edgekde/{node}/available", "online", since)
        return (discovery, link), subscriber

    yield run
    links[0].close(1)


def devices(broker):
    configs = [json.loads(text) for topic, text in broker.retained().items() if topic.endswith("/config")]
    return sorted((config["device"]["name"], names(config)) for config in configs)


def names(config):
    return sorted(entity.get("name", "removed") for entity in config["components"].values())


def test_a_camera_is_one_device_whose_topics_are_those_published(broker, run):
    _, subscriber = run({"door": ("path",)})
    config = subscriber.wait_for(CONFIGS).json
    diagnostics = ["Status", "View", "View problem", "Frame rate", "Latency", "Dropped frames", "Reconnects"]
    diagnostics += ["Recording problem"]
    controls = ["Detection", "Sensitivity", "Relearn background", "Recording"]
    assert names(config) == sorted(["Motion", "path motion", "Mask", *controls, *diagnostics])
    state_topics = {entity["state_topic"] for entity in config["components"].values() if "state_topic" in entity}
    assert state_topics - set(broker.retained()) == {"edgekde/test/stats"}


def test_names_that_look_alike_and_other_boards_get_their_own_ids(broker, run):
    run({"a b": ("é", "e", "E"), "a_b": ()})
    _, subscriber = run({"a b": ()}, node="other")
    ids = [entity["unique_id"] for m in subscriber.on(CONFIGS) for entity in m.json["components"].values()]
    assert len(devices(broker)) == 3
    assert len(set(ids)) == len(ids)


def test_it_is_announced_again_after_a_restart_of_the_broker_or_of_home_assistant(broker, run):
    run({"door": ()})
    before = devices(broker)
    broker.kill()
    subscriber = broker.start().subscribe()
    subscriber.wait_for("edgekde/test/available", "online")
    assert devices(broker) == before
    since = len(subscriber.messages)
    subscriber.publish("homeassistant/status", "online")
    assert subscriber.wait_for(CONFIGS, since=since).json["device"]["name"] == "door"


def test_what_was_removed_between_runs_disappears(broker, run):
    run({"door": ("kept", "gone"), "yard": ("lawn",)})
    _, subscriber = run({"door": ("kept",)})
    subscriber.wait_until(lambda: "removed" not in devices(broker)[0][1])
    ((name, entities),) = devices(broker)
    assert (name, "kept motion" in entities, {"gone motion", "removed"} & set(entities)) == ("door", True, set())
    assert any("removed" in names(message.json) for message in subscriber.on(CONFIGS) if message.payload)
    assert not [topic for topic in broker.retained() if "yard" in topic or "gone" in topic]


def test_a_zone_that_is_removed_in_an_outage_disappears_after_it(broker, run):
    (discovery, link), _ = run({"door": ("gone",)})
    with link.lock:  # So the link has not noticed the outage, and does not return ahead of the subscriber.
        broker.kill()
        discovery.announce(Device("door", (), masks=True, snapshots=False))
        subscriber = broker.start().subscribe()
    assert "removed" in names(subscriber.wait_for(CONFIGS).json)


def test_switching_discovery_off_removes_the_devices(broker, run):
    run({"door": ()})
    run({"door": ()}, enabled=False)
    assert devices(broker) == []
