"""Brokers that deny messages, limit their size, or speak only MQTT 3.1.1."""

import json
import logging
import threading
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import pytest
from paho.mqtt.client import MQTTMessage, MQTTv5, MQTTv311

from edgekde.cli.embedded_broker import embedded_broker
from edgekde.daemon.commands import Commands
from edgekde.daemon.logs import RateLimit
from edgekde.mqtt import refusals
from edgekde.mqtt.access import try_access
from edgekde.mqtt.connect import Connection, connect
from edgekde.mqtt.session import Outgoing, Session
from edgekde.mqtt.settings import BrokerSettings
from tests.support.waiting import wait_until

AVAILABLE = "edgekde/test/available"
MOTION, EVENTS, MASK = (f"edgekde/test/door/{leaf}" for leaf in ("motion", "events", "mask"))
YARD = "edgekde/test/yard/events"
DEVICE = "homeassistant/device/edgekde_1/config"
ALL = "topic readwrite #"


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(refusals, "FIRST_RETRY_S", 0.2)


@pytest.fixture(params=[1000, 0], ids=["stays connected", "hangs up"])
def queue_limit(request):
    """With no limit on its queue, Mosquitto hangs up after each refusal."""
    return f"max_queued_messages {request.param}"


@pytest.fixture
def guarded(stopped_broker, queue_limit):
    return stopped_broker.configure("log_type all", queue_limit, access_list=True).start()


@pytest.fixture
def no_subscriptions(stopped_broker):
    """Unlike its access list file, Mosquitto's security plugin answers a subscription with a refusal."""
    (plugin,) = Path("/usr/lib").glob("*/mosquitto_dynamic_security.so")
    rules = stopped_broker.folder / "security.json"
    rules.write_text(json.dumps({"defaultACLAccess": {"publishClientSend": True, "subscribe": False}}))
    return stopped_broker.configure(f"plugin {plugin}", f"plugin_opt_config_file {rules}").start()


def problems(link, text):
    return wait_until(lambda: [line for line in link.problems if text in line], explain=lambda: link.problems)


def test_denied_events_wait_and_arrive_in_order_once_they_are_allowed(guarded, link, outbox, caplog):
    subscriber = guarded.subscribe()
    link.retain(MOTION, "OFF")
    link.start()
    subscriber.wait_for(AVAILABLE, "online")
    guarded.set_access_list(f"topic deny {EVENTS}", ALL)
    for number in range(50):
        link.deliver(EVENTS, str(number))
    link.deliver(YARD, "another camera's")
    subscriber.wait_for(YARD)
    (problem,) = problems(link, f"access list denies publishing to {EVENTS}")
    assert "edgekde/test/#" in problem
    wait_until(lambda: len(outbox) == 50 and problem in caplog.text)
    # Some brokers hang up at the first refusal. The tries that follow it must not disturb `available`.
    subscriber.catch_up()
    since, tries = len(subscriber.messages), guarded.log.count("Denied PUBLISH")
    wait_until(lambda: guarded.log.count("Denied PUBLISH") >= tries + 2)

    guarded.set_access_list(ALL)
    subscriber.wait_for(EVENTS, "49")
    assert subscriber.texts(EVENTS) == [str(number) for number in range(50)]
    wait_until(lambda: not link.problems and not outbox)
    assert (subscriber.texts(AVAILABLE, since), outbox.lost) == ([], 0)
    assert caplog.text.count("denies publishing") == 1


def test_a_node_whose_motion_is_denied_does_not_vouch_for_an_old_on(guarded, link):
    subscriber = guarded.subscribe()
    subscriber.publish(MOTION, "ON", retain=True)
    guarded.set_access_list(f"topic deny {MOTION}", ALL)
    link.retain(MOTION, "OFF")
    link.start()
    subscriber.wait_for(AVAILABLE, "offline")
    problems(link, f"denies publishing to {MOTION}")
    subscriber.catch_up()
    assert set(subscriber.texts(AVAILABLE)) == {"offline"}
    guarded.set_access_list(ALL)
    subscriber.wait_for(AVAILABLE, "online")
    assert guarded.retained() == {AVAILABLE: "online", MOTION: "OFF"}


def test_a_stop_is_prompt_and_keeps_events_while_all_is_denied(guarded, link, outbox):
    guarded.set_access_list("topic read #")
    link.retain(MOTION, "OFF")
    link.deliver(EVENTS, "{}")
    link.start()
    problems(link, "denies publishing")
    link.close(30)
    assert not link._thread.is_alive()
    assert len(outbox) == 1


def test_a_denied_discovery_message_is_named_and_sent_once_it_is_allowed(guarded, link):
    guarded.set_access_list("topic readwrite edgekde/#", "topic readwrite test/#")
    link.retain(DEVICE, "{}")
    link.start()
    assert "homeassistant/#" in problems(link, f"denies publishing to {DEVICE}")[0]
    guarded.subscribe().wait_for(AVAILABLE, "online")
    guarded.set_access_list(ALL)
    wait_until(lambda: DEVICE in guarded.retained())


def test_a_refused_subscription_is_named(no_subscriptions, link):
    link.start()
    assert problems(link, "access list denies subscribing to edgekde/test/+/")


def test_a_subscription_that_is_granted_but_gets_nothing_is_named(guarded, link, monkeypatch):
    monkeypatch.setattr("edgekde.mqtt.problems.ECHO_PATIENCE_S", 0.2)
    guarded.set_access_list("topic write #")
    link.retain(MOTION, "OFF")
    link.start()
    assert problems(link, "access list denies subscribing to edgekde/test/+/motion")
    guarded.set_access_list(ALL)
    link.retain(MOTION, "ON")
    wait_until(lambda: not link.problems)


@pytest.mark.parametrize("limit", ["max_packet_size 1000", "message_size_limit 1000"])
def test_a_size_limit_costs_only_the_messages_that_are_too_large(
    stopped_broker, link, outbox, caplog, limit, queue_limit
):
    subscriber = stopped_broker.configure(limit, queue_limit).start().subscribe()
    link.retain(DEVICE, "x" * 2000)
    link.retain(MOTION, "OFF")
    link.start()
    subscriber.wait_for(AVAILABLE, "online")
    link.offer(MASK, bytes(2000))
    for payload in ("before", "x" * 2000, "after"):
        link.deliver(EVENTS, payload)
    link.retain(MOTION, "ON")
    subscriber.wait_for(MOTION, "ON")
    wait_until(lambda: not outbox)
    assert (subscriber.texts(EVENTS), outbox.lost) == (["before", "after"], 1)
    assert subscriber.texts(AVAILABLE).count("online") == 1
    assert subscriber.texts(AVAILABLE)[-1] == "online"
    assert problems(link, f"a message on {DEVICE} is too large")
    assert f"a message on {EVENTS} is too large" in caplog.text
    assert "lost the broker" not in caplog.text or (limit, queue_limit) == (
        "message_size_limit 1000",
        "max_queued_messages 0",
    )


def test_the_size_of_a_packet_is_reckoned_to_the_byte(stopped_broker):
    broker = stopped_broker.configure("max_packet_size 300").start()
    session = Session(connect(BrokerSettings(host="127.0.0.1", port=broker.port), "sizes"))
    longest = max(length for length in range(400) if session.fits("é", "x" * length))
    # One byte for the type, two for the length, two and two for the topic, two for the id, and one for no properties.
    assert longest == 300 - 10
    session.publish(Outgoing("é", "x" * longest))
    wait_until(lambda: session.exchange() or session.answers)
    assert session.answers[0].refusal is None
    session.client.disconnect()


def test_it_keeps_to_the_brokers_window_and_to_eight_filters_at_once(stopped_broker, link, monkeypatch):
    requests, subscribe = [], Connection.subscribe
    monkeypatch.setattr(Connection, "subscribe", lambda self, some: requests.append(some) or subscribe(self, some))
    broker = stopped_broker.configure("max_inflight_messages 3").start()
    subscriber, heard = broker.subscribe(), []
    for number in range(20):
        link.subscribe(f"commands/{number}", heard.append)
    link.start()
    subscriber.wait_for(AVAILABLE, "online")
    subscriber.publish("commands/19", "last")
    wait_until(lambda: heard)
    assert max(map(len, requests)) == 8

    broker.freeze()
    for number in range(10):
        link.send(EVENTS, str(number))
    assert len(link._session.client._out_messages) == 3
    broker.thaw()
    subscriber.wait_until(lambda: subscriber.texts(EVENTS) == [str(number) for number in range(10)])


def test_a_broker_without_mqtt_5_is_still_served():
    with embedded_broker(0) as port:
        settings = BrokerSettings(host="127.0.0.1", port=port)
        session = Session(connect(settings, "edgekde-test", will=(AVAILABLE, "offline"), timeout_s=2))
        session.publish(Outgoing(EVENTS, "{}"))
        session.wait_until(lambda: session.answers, 30)
        session.client.disconnect()
    assert (session.client.protocol, session.answers[0].refusal) == (MQTTv311, None)


def test_a_broker_that_was_only_slow_to_answer_is_not_taken_for_an_old_one(broker):
    broker.freeze()
    threading.Timer(3, broker.thaw).start()
    client = connect(BrokerSettings(host="127.0.0.1", port=broker.port), "patient", timeout_s=2.5)
    client.disconnect()
    assert client.protocol == MQTTv5


def test_a_flood_of_invalid_commands_holds_no_memory_and_fills_no_log(broker, link, monkeypatch):
    lines, logger = [], logging.getLogger("edgekde.daemon.commands")
    limit = RateLimit()
    monkeypatch.setattr(logger, "handle", lambda record: limit.filter(record) and lines.append(record.msg))
    commands = Commands(SimpleNamespace(cameras={}), link, take_snapshot=None)
    link.start()
    broker.subscribe().wait_for(AVAILABLE, "online")
    broker.freeze()
    tracemalloc.start()
    for number in range(4000):
        name = f"{number}{'x' * (60 if number % 2 else 6000)}"
        commands._receive(MQTTMessage(topic=f"edgekde/test/{name}/enabled/set".encode()))
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held_bytes < 300_000
    assert len(lines) < 10


@pytest.mark.parametrize(
    ("rules", "found"),
    [
        ([ALL], []),
        (["topic readwrite edgekde/test/#", "topic readwrite homeassistant/#"], []),
        (["topic read #"], ["publishing to edgekde/test/", "publishing to homeassistant/"]),
        (["topic readwrite edgekde/#"], ["publishing to homeassistant/"]),
        (["topic write #"], ["subscribing to edgekde/test/", "subscribing to homeassistant/"]),
        (
            ["topic write #", "topic read +/+/+/probe", "topic read homeassistant/#"],
            ["subscribing to edgekde/test/+/+/set"],
        ),
    ],
)
def test_the_doctors_try_names_what_the_access_list_denies(stopped_broker, rules, found):
    guarded = stopped_broker.configure(access_list=True).set_access_list(*rules).start()
    settings = BrokerSettings(host="127.0.0.1", port=guarded.port)
    # Only a subscription that gets nothing is waited out.
    lines = sorted(try_access(settings, "test", timeout_s=2 if "subscribing" in str(found) else 30))
    assert len(lines) == len(found), lines
    assert all(f"access list denies {text}" in line for text, line in zip(found, lines, strict=True)), lines
    assert not guarded.set_access_list(ALL).retained()


def test_the_doctors_try_names_a_refused_subscription(no_subscriptions):
    lines = try_access(BrokerSettings(host="127.0.0.1", port=no_subscriptions.port, discovery=False), "test", 2)
    assert ["denies subscribing" in line for line in lines] == [True]
