import socket
import threading

from edgekde.mqtt.client import Link
from edgekde.mqtt.connect import connect
from edgekde.mqtt.settings import BrokerSettings
from edgekde.mqtt.topics import Topics
from tests.support.waiting import wait_until

AVAILABLE = "edgekde/test/available"
MOTION = "edgekde/test/door/motion"
EVENTS = "edgekde/test/door/events"
MASK = "edgekde/test/door/mask"


def test_online_comes_after_the_state_that_it_vouches_for(broker, link):
    early = broker.subscribe()
    early.publish(MOTION, "ON", retain=True)
    link.retain(MOTION, "OFF")
    link.start()
    early.wait_for(AVAILABLE, "online")
    assert [message.text for message in early.messages] == ["ON", "OFF", "online"]
    assert broker.retained() == {MOTION: "OFF", AVAILABLE: "online"}


def test_it_starts_with_the_broker_down_and_tells_only_the_present(stopped_broker, link, caplog):
    link.start()
    for state in ("ON", "OFF"):
        link.retain(MOTION, state)
    wait_until(lambda: "nothing listens" in caplog.text)
    subscriber = stopped_broker.start().subscribe()
    subscriber.wait_for(AVAILABLE, "online")
    assert subscriber.texts(MOTION) == ["OFF"]


def test_a_broker_that_forgot_everything_is_told_again(broker, link):
    link.retain(MOTION, "ON")
    link.start()
    broker.subscribe().wait_for(AVAILABLE, "online")
    broker.kill()
    broker.start().subscribe().wait_for(AVAILABLE, "online")
    assert broker.retained() == {MOTION: "ON", AVAILABLE: "online"}


def test_removed_cameras_and_zones_are_cleared_before_online(broker, link):
    early = broker.subscribe()
    stale = {
        "edgekde/test/gone/motion": "ON",
        "edgekde/test/gone/status": "online",
        "edgekde/test/gone/enabled/state": "ON",
        "edgekde/test/door/zones/gone/motion": "ON",
    }
    of_others = {"edgekde/other/door/motion": "ON", "edgekde/test/door/enabled/set": "OFF"}
    for topic, payload in (stale | of_others).items():
        early.publish(topic, payload, retain=True)
    link.retain(MOTION, "OFF")
    link.start()
    assert early.wait_for(AVAILABLE, "online") == early.messages[-1]
    assert early.texts("edgekde/test/gone/motion") == early.texts("edgekde/+/+/zones/#") == ["ON", "OFF", ""]
    assert broker.retained() == {MOTION: "OFF", AVAILABLE: "online", **of_others}


def test_events_of_an_outage_arrive_in_order(stopped_broker, link, outbox):
    broker = stopped_broker.configure(persistent=True).start()
    subscriber = broker.subscribe(lasting=True)
    link.start()
    subscriber.wait_for(AVAILABLE, "online")
    # The first 50 go into a socket that nobody reads, and the rest find no socket at all.
    broker.stop()
    broker.start()
    wait_until(lambda: link.offer(MASK, b""))
    broker.freeze()
    for number in range(100):
        link.deliver(EVENTS, str(number))
        if number == 50:
            broker.kill()
    assert len(outbox) == 100
    broker.start()
    subscriber.wait_for(EVENTS, "99")
    assert subscriber.texts(EVENTS) == [str(number) for number in range(100)]
    wait_until(lambda: len(outbox) == 0)


def test_a_broker_that_falls_silent_is_given_up_and_found_again(broker, outbox, caplog):
    settings = BrokerSettings.model_construct(host="127.0.0.1", port=broker.port, keepalive_s=1)
    subscriber, link = broker.subscribe(), Link(settings, Topics("edgekde/test"), outbox)
    link.start()
    subscriber.wait_for(AVAILABLE, "online")
    broker.freeze()
    link.deliver(EVENTS, "unanswered")
    wait_until(lambda: "lost the broker" in caplog.text)
    broker.thaw()
    subscriber.wait_for(EVENTS, "unanswered")
    wait_until(lambda: len(outbox) == 0 and broker.retained() == {AVAILABLE: "online"})
    link.close(1)


def test_events_from_many_threads_keep_each_threads_order(broker, link):
    subscriber = broker.subscribe()
    link.start()

    def send(name):
        for number in range(200):
            link.deliver(f"edgekde/test/{name}/events", str(number))

    threads = [threading.Thread(target=send, args=[name]) for name in "abcd"]
    for thread in threads:
        thread.start()
    subscriber.wait_until(lambda: len(subscriber.messages) > 800)
    for name in "abcd":
        assert subscriber.texts(f"edgekde/test/{name}/events") == [str(number) for number in range(200)]


def test_masks_are_dropped_and_never_queued(broker, link):
    subscriber = broker.subscribe()
    assert not link.offer(MASK, b"before the connection")
    link.start()
    subscriber.wait_for(AVAILABLE, "online")
    broker.freeze()
    taken = sum(link.offer(MASK, bytes(100_000)) for _ in range(1000))
    assert 0 < taken < 200  # No more than the kernel's buffers hold.
    broker.thaw()
    link.deliver(EVENTS, "after")
    subscriber.wait_for(EVENTS, "after")
    subscriber.catch_up()
    assert len(subscriber.on(MASK)) <= taken


def test_masks_stop_when_the_broker_stops_acknowledging(broker, link):
    link.start()
    broker.subscribe().wait_for(AVAILABLE, "online")
    broker.freeze()
    link.deliver(EVENTS, "unanswered")
    wait_until(lambda: not link.offer(MASK, b"small"), timeout_s=10)


def test_a_clean_stop_sends_what_waits_and_then_offline(broker, link, outbox):
    subscriber = broker.subscribe()
    link.start()
    for number in range(50):
        link.deliver(EVENTS, str(number))
    link.close(30)
    assert len(outbox) == 0
    assert subscriber.wait_for(AVAILABLE, "offline") == subscriber.messages[-1]
    assert len(subscriber.on(EVENTS)) == 50
    wait_until(lambda: "edgekde-test disconnected" in broker.log)


def test_a_stop_tries_the_broker_once_more(stopped_broker, link, outbox, caplog):
    link.deliver(EVENTS, "last")
    link.start()
    wait_until(lambda: "nothing listens" in caplog.text)
    stopped_broker.start()
    link.close(30)
    assert len(outbox) == 0


def test_a_failing_handler_does_not_end_the_connection_and_subscriptions_outlast_it(broker, link):
    heard = []

    def handle(message):
        heard.append(message.payload)
        raise RuntimeError

    link.subscribe("commands/#", handle)
    link.start()
    for payload in (b"before", b"after"):
        subscriber = broker.subscribe()
        subscriber.wait_for(AVAILABLE, "online")
        subscriber.publish("commands/a", payload)
        wait_until(lambda payload=payload: payload in heard)
        link.deliver(EVENTS, "alive")
        subscriber.wait_for(EVENTS, "alive")
        assert subscriber.texts(AVAILABLE) == ["online"]
        broker.kill()
        broker.start()


def test_small_messages_are_not_held_back(broker, link):
    link.start()
    broker.subscribe().wait_for(AVAILABLE, "online")
    assert link._session.client.socket().getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_an_hours_worth_of_retries_logs_one_line(link, monkeypatch, caplog):
    attempts = []

    def counted(*arguments, **options):
        attempts.append(1)
        return connect(*arguments, **options)

    monkeypatch.setattr("edgekde.mqtt.client._FIRST_RETRY_S", 0)
    monkeypatch.setattr("edgekde.mqtt.client.connect", counted)
    link.start()
    wait_until(lambda: len(attempts) > 3600 / 5)
    assert len(caplog.records) == 1
