"""The daemon's tie to its broker, through every outage.

paho's own thread and queues are not used. They grow without bound, replay old state after a reconnect, and die of
an exception. Each connection gets a new client instead, and is told the present state. Callers write straight to
the socket under one lock, so ON waits for no other thread.
"""

import logging
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub

from edgekde.monitor.states import STATES
from edgekde.mqtt.connect import BrokerError, abandon, connect, exchange, wait_for_traffic
from edgekde.mqtt.outbox import Outbox
from edgekde.mqtt.payloads import as_text
from edgekde.mqtt.settings import BrokerSettings
from edgekde.mqtt.topics import Topics

log = logging.getLogger(__name__)

_FIRST_RETRY_S, _LAST_RETRY_S = 0.25, 5.0
_STEADY_S = 5.0
_STALLED_S = 1.0
_EVENTS_IN_FLIGHT = 20
_LAST_WORDS = {state.name: as_text(state.when_gone) for state in STATES if state.when_gone is not None}

Handler = Callable[[MQTTMessage], None]


@dataclass
class _Session:
    """What lasts as long as one connection. The dictionaries are by message id."""

    client: Client
    sent_at_s: dict[int, float] = field(default_factory=dict)
    outbox_keys: dict[int, int] = field(default_factory=dict)
    acknowledged: list[int] = field(default_factory=list)
    received: list[MQTTMessage] = field(default_factory=list)
    announced: bool = False


class Link:
    """Safe from any thread, and no call but `close` waits for the network.

    `on_stale` is told each topic of an earlier run that is about to be cleared. It runs under `lock`, as handlers do.
    """

    def __init__(self, settings: BrokerSettings, topics: Topics, outbox: Outbox) -> None:
        self.topics = topics
        self.progress_at_s = time.monotonic()
        self.on_stale: Callable[[str], None] = lambda _topic: None
        self._settings, self._outbox = settings, outbox
        self.lock = threading.RLock()
        self._session: _Session | None = None
        self._state: dict[str, str] = {}
        self._handlers: dict[str, Handler] = {}
        self._closing = False
        self._woken, self._waker = socket.socketpair()
        self._woken.setblocking(False)
        self._waker.setblocking(False)
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)
        for topic_filter in topics.camera_state_filters:
            self.subscribe(topic_filter, self._clear_if_stale)

    def start(self) -> None:
        """Set the first state before this: whatever else the broker retains for a camera is cleared."""
        self._thread.start()

    def retain(self, topic: str, payload: str) -> None:
        """Publish state now, if it has changed, and again on every connect."""
        with self.lock:
            if self._state.get(topic) != payload:
                self._state[topic] = payload
                self._publish(topic, payload, retain=True)

    def repeat(self, topic: str) -> None:
        """Publish this state again."""
        with self.lock:
            self._publish(topic, self._state[topic], retain=True)

    def forget(self, topic: str) -> None:
        """Clear this state from the broker, now or at the next connect."""
        with self.lock:
            self._clear(topic, self._state.pop(topic).encode())

    def send(self, topic: str, payload: str, retain: bool = False) -> None:
        """Publish once, with QoS 1, if connected."""
        with self.lock:
            self._publish(topic, payload, retain)

    def deliver(self, topic: str, payload: str, expendable: bool = False) -> None:
        """Publish in order, and until the broker acknowledges it."""
        with self.lock:
            self._outbox.add(topic, payload, expendable)
            self._send_events()

    def offer(self, topic: str, payload: str | bytes) -> bool:
        """Publish now or never. False if it was dropped, because the broker is away or behind."""
        with self.lock:
            session, now_s = self._session, time.monotonic()
            if not session or session.client.want_write():
                return False
            if now_s - next(iter(session.sent_at_s.values()), now_s) > _STALLED_S:
                return False
            failed = session.client.publish(topic, payload).rc
            self._wake_if_needed(session)
            return not failed

    def subscribe(self, topic_filter: str, handler: Handler) -> None:
        """Holds across connections. `handler` runs under the link's lock: it may publish, and must not wait."""
        with self.lock:
            self._handlers[topic_filter] = handler
            if self._session:
                self._session.client.subscribe(topic_filter)

    def close(self, timeout_s: float) -> None:
        """Send what is waiting and say offline, as far as the broker allows in `timeout_s`."""
        self._closing = True
        self._wake()
        self._thread.join(timeout_s)
        with self.lock:
            if self._session:
                self._publish(self.topics.available, "offline", retain=True)
                abandon(self._session.client)
                self._session = None
        self._wake()

    def _stay_connected(self) -> None:
        retry_s, last_problem = _FIRST_RETRY_S, ""
        while True:
            last_try = self._closing
            self.progress_at_s = began_s = time.monotonic()
            try:
                # With a lasting id, a restart displaces a dead connection, whose will would else follow `online`.
                client_id = self.topics.base.replace("/", "-")
                client = connect(self._settings, client_id, will=(self.topics.available, "offline"))
                log.info("connected to the broker at %s", self._settings.address)
                last_problem = ""
                self._serve(client)
                if self._closing:
                    break
                if time.monotonic() - began_s > _STEADY_S:
                    retry_s = _FIRST_RETRY_S
                    log.warning("lost the broker; detection goes on, and events are kept")
                else:
                    log.warning("lost the broker soon after connecting; if it recurs, do two boards share a node name?")
            except BrokerError as problem:
                if str(problem) != last_problem:
                    log.warning("%s (trying again until it works)", last_problem := str(problem))
            except Exception:
                log.exception("the connection to the broker failed unexpectedly, and starts again")
            if last_try:
                break
            self._drain_wakes()
            if not self._closing:
                # Python 3.10 times a lock's wait by the wall clock, which may be stepped; select is safe.
                select.select([self._woken], [], [], retry_s)
            retry_s = min(2 * retry_s, _LAST_RETRY_S)
        self._woken.close()
        self._waker.close()

    def _serve(self, client: Client) -> None:
        session = _Session(client)
        client.on_publish = lambda _client, _data, mid, _reason, _properties: session.acknowledged.append(mid)
        client.on_message = lambda _client, _data, message: session.received.append(message)
        try:
            with self.lock:
                self._session = session
                client.subscribe([(topic_filter, 0) for topic_filter in self._handlers])
                for topic, payload in self._state.items():
                    self._publish(topic, payload, retain=True)
            said_offline = False
            while client.socket():
                with self.lock:
                    if self._session is not session:
                        break
                    self._take_turn(session)
                    if self._closing and session.announced and not session.sent_at_s:
                        if said_offline:
                            client.disconnect()
                            break
                        # A clean disconnect sends no will.
                        self._publish(self.topics.available, "offline", retain=True)
                        said_offline = True
                wait_for_traffic(client, 1.0, self._woken)
                self._drain_wakes()
        finally:
            with self.lock:
                self._session = None
                abandon(client)

    def _take_turn(self, session: _Session) -> None:
        self.progress_at_s = time.monotonic()
        exchange(session.client)
        while session.acknowledged:
            mid = session.acknowledged.pop()
            session.sent_at_s.pop(mid, None)
            if mid in session.outbox_keys:
                self._outbox.acknowledge(session.outbox_keys.pop(mid))
        while session.received:
            self._hand_over(session.received.pop(0))
        # By now the broker has our state, and has shown us what was stale. Only then may `motion` be believed.
        if not session.announced and not session.sent_at_s:
            session.announced = True
            if not self._closing:
                self._publish(self.topics.available, "online", retain=True)
        self._send_events()

    def _hand_over(self, message: MQTTMessage) -> None:
        for topic_filter, handler in list(self._handlers.items()):
            try:
                if topic_matches_sub(topic_filter, message.topic):
                    handler(message)
            except Exception:
                log.exception("a message on %s could not be handled", topic_filter)

    def _clear_if_stale(self, message: MQTTMessage) -> None:
        """Remove what an earlier run retained for a camera or zone that is no longer configured."""
        if not message.retain or not message.payload or message.topic in self._state:
            return
        self.on_stale(message.topic)
        self._clear(message.topic, message.payload)
        log.info("cleared %s, which is no longer in the config", message.topic)

    def _clear(self, topic: str, payload: bytes | bytearray) -> None:
        # Subscribers that hold the old value may not take an empty message as a change.
        last_word = _LAST_WORDS.get(topic.rpartition("/")[2])
        if last_word and payload != last_word.encode():
            self._publish(topic, last_word, retain=True)
        self._publish(topic, "", retain=True)

    def _send_events(self) -> None:
        session = self._session
        if session and session.announced:
            for message in self._outbox.oldest(_EVENTS_IN_FLIGHT):
                if message.key not in session.outbox_keys.values() and len(session.outbox_keys) < _EVENTS_IN_FLIGHT:
                    session.outbox_keys[self._publish(message.topic, message.payload)] = message.key

    def _publish(self, topic: str, payload: str, retain: bool = False) -> int:
        """Send with QoS 1 if connected, and return the message's id."""
        if not (session := self._session):
            return 0
        mid = session.client.publish(topic, payload, qos=1, retain=retain).mid
        session.sent_at_s[mid] = time.monotonic()
        self._wake_if_needed(session)
        return mid

    def _wake_if_needed(self, session: _Session) -> None:
        if session.client.want_write() or not session.client.socket():
            self._wake()

    def _wake(self) -> None:
        with suppress(OSError):
            self._waker.send(b"\0")

    def _drain_wakes(self) -> None:
        with suppress(BlockingIOError):
            self._woken.recv(4096)
