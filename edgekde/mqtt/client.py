"""The daemon's tie to its broker, through every outage.

paho's own thread and queues are not used. They grow without bound, replay old state after a reconnect, and die of
an exception. Each connection gets a new client instead, and is told the present state. Callers write straight to
the socket under one lock, so ON waits for no other thread.
"""

import logging
import math
import threading
import time
from collections.abc import Callable

from paho.mqtt.client import MQTTMessage, topic_matches_sub
from paho.mqtt.enums import MQTTProtocolVersion

from edgekde.monitor.states import STATES
from edgekde.mqtt.aside import send_aside
from edgekde.mqtt.connect import BrokerError, Connection, abandon, connect, wait_for_traffic
from edgekde.mqtt.outbox import Outbox
from edgekde.mqtt.payloads import as_text
from edgekde.mqtt.problems import Problems
from edgekde.mqtt.refusals import Refusals
from edgekde.mqtt.session import TOO_LARGE, Answer, Outgoing, Session
from edgekde.mqtt.settings import BrokerSettings
from edgekde.mqtt.topics import Topics
from edgekde.waker import Waker

log = logging.getLogger(__name__)

_FIRST_RETRY_S, _LAST_RETRY_S = 0.25, 5.0
_STEADY_S = 5.0
# A connection that ends this soon after a refusal was ended because of it.
_HANG_UP_S = 1.0
# With this many messages unanswered, commands get no reply. A flood of them then holds no memory, nor delays ON.
MAX_UNSETTLED_FOR_REPLY = 64
# Nor do they once this many topics are refused, since each reply may have a topic of its own.
_MAX_REFUSED_FOR_REPLY = 1000
_EVENTS_IN_FLIGHT = 20
_LAST_WORDS = {state.name: as_text(state.when_gone) for state in STATES if state.when_gone is not None}

Handler = Callable[[MQTTMessage], None]


class _Session(Session):
    """What the link knows for as long as one connection lasts."""

    def __init__(self, client: Connection, careful: bool) -> None:
        super().__init__(client, careful)
        self.outbox_keys: set[int] = set()
        self.has_told_state = False
        self.availability: str | None = None
        self.said_goodbye = False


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
        self._refusals = Refusals()
        self._problems = Problems(topics, settings.discovery_prefix)
        self._waker = Waker()
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)
        for topic_filter in topics.camera_state_filters:
            self.subscribe(topic_filter, self._clear_if_stale)

    @property
    def problems(self) -> list[str]:
        """Why subscribers are not hearing everything just now. Empty if nothing is known to be wrong."""
        return self._problems.sentences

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

    def reply(self, topic: str, payload: str) -> None:
        """Like `send`, but dropped if the broker is behind."""
        with self.lock:
            is_behind = not self._session or self._session.unsettled >= MAX_UNSETTLED_FOR_REPLY
            if not is_behind and len(self._refusals.causes) < _MAX_REFUSED_FOR_REPLY:
                self._publish(topic, payload)

    def deliver(self, topic: str, payload: str, expendable: bool = False) -> None:
        """Publish in order, and until the broker acknowledges it."""
        with self.lock:
            self._outbox.add(topic, payload, expendable)
            self._send_events()

    def offer(self, topic: str, payload: str | bytes) -> bool:
        """Publish now or never. False if it was dropped, because it is too large or the broker is away or behind."""
        with self.lock:
            if not (session := self._session):
                return False
            if len(payload) >= self._refusals.too_large_bytes or not session.fits(topic, payload):
                self._problems.warn_of(session, topic, TOO_LARGE)
                return False
            taken = session.offer(topic, payload)
            self._wake_if_needed(session)
            return taken

    def subscribe(self, topic_filter: str, handler: Handler) -> None:
        """Holds across connections. `handler` runs under the link's lock: it may publish, and must not wait."""
        with self.lock:
            self._handlers[topic_filter] = handler
            if self._session:
                self._session.subscribe([topic_filter])

    def close(self, timeout_s: float) -> None:
        """Send what is waiting and say offline, as far as the broker allows in `timeout_s`."""
        self._closing = True
        self._waker.wake()
        self._thread.join(timeout_s)
        with self.lock:
            if self._session:
                self._publish(self.topics.available, "offline", retain=True)
                abandon(self._session.client)
                self._session = None
        self._waker.wake()

    def _stay_connected(self) -> None:
        retry_s, last_problem, careful, was_refusal = _FIRST_RETRY_S, "", False, False
        while True:
            last_try = self._closing
            self.progress_at_s = began_s = time.monotonic()
            try:
                # With a lasting id, a restart displaces a dead connection, whose will would else follow `online`.
                client_id = self.topics.base.replace("/", "-")
                client = connect(self._settings, client_id, will=(self.topics.available, "offline"))
                if not was_refusal:
                    self._note_connection(client)
                last_problem = ""
                session = _Session(client, careful)
                self._serve(session)
                careful = bool(session.unsettled) or self._refusals.broker_hangs_up
                # What made the broker hang up will not be sent again, so there is no need to wait.
                if was_refusal := time.monotonic() - session.refused_at_s < _HANG_UP_S and not session.said_goodbye:
                    careful = self._refusals.broker_hangs_up = True
                    continue
                if self._closing:
                    break
                self._problems.note_outage("the connection was lost")
                if time.monotonic() - began_s > _STEADY_S:
                    retry_s = _FIRST_RETRY_S
                    log.warning("lost the broker; detection goes on, and events are kept")
                else:
                    log.warning(
                        "lost the broker soon after connecting; if it recurs, two boards may share a node name, or "
                        "the broker may hang up on a message that is too large or that its access list denies"
                    )
            except BrokerError as problem:
                was_refusal = False
                self._problems.note_outage(str(problem))
                if str(problem) != last_problem:
                    log.warning("%s (trying again until it works)", last_problem := str(problem))
            except Exception:
                log.exception("the connection to the broker failed unexpectedly, and starts again")
            if last_try:
                break
            self._waker.clear()
            if not self._closing:
                self._waker.sleep(retry_s)
            retry_s = min(2 * retry_s, _LAST_RETRY_S)
        self._waker.close()

    def _note_connection(self, client: Connection) -> None:
        log.info("connected to the broker at %s", self._settings.address)
        if client.protocol != MQTTProtocolVersion.MQTTv5:
            log.info("the connection uses MQTT 3.1.1, in which a broker cannot say that it denies a message")
        self._problems.clear()
        self._refusals.too_large_bytes = math.inf  # it may have been restarted with a higher limit

    def _serve(self, session: _Session) -> None:
        client = session.client
        try:
            with self.lock:
                self._session = session
                session.subscribe(self._handlers)
                for topic, payload in self._state.items():
                    self._publish(topic, payload, retain=True)
            said_offline = False
            while client.socket():
                with self.lock:
                    if self._session is not session:
                        break
                    self._take_turn(session)
                    if self._closing and session.has_told_state and not session.unsettled:
                        if said_offline:
                            session.said_goodbye = True
                            client.disconnect()
                            break
                        # A clean disconnect sends no will.
                        self._publish(self.topics.available, "offline", retain=True)
                        said_offline = True
                        self._waker.wake()
                if session.has_told_state and not self._closing and client.socket():
                    self._retry_refused(session)
                wait_for_traffic(client, 1.0, self._waker)
                self._waker.clear()
        finally:
            with self.lock:
                self._session = None
                abandon(client)

    def _take_turn(self, session: _Session) -> None:
        self.progress_at_s = time.monotonic()
        session.exchange()
        while session.answers:
            self._settle(session, session.answers.popleft())
        while session.received:
            self._hand_over(session.received.popleft())
        # By now the broker has our state, and has shown us what was stale. Only then may `motion` be believed.
        session.has_told_state |= not (session.unsettled or session.is_subscribing)
        if session.has_told_state and not self._closing:
            self._say_whether_available(session)
            self._problems.note_refusals(session, self._refusals.causes)
        self._send_events()

    def _settle(self, session: _Session, answer: Answer) -> None:
        message, refusal = answer
        refusals, size = self._refusals, len(message.payload.encode())
        if message.key is not None:
            session.outbox_keys.discard(message.key)
        if refusal == TOO_LARGE and session.fits(message.topic, message.payload):
            refusals.too_large_bytes = min(refusals.too_large_bytes, size)
        if refusal == TOO_LARGE and message.key is not None:
            # It can never be sent, and would hold up all the events behind it.
            self._outbox.give_up(message.key)
            self._problems.warn_of(session, message.topic, refusal)
            refusals.remove(message.topic)
        elif refusal:
            refusals.add(message, refusal)
        else:
            if size >= refusals.too_large_bytes:
                refusals.too_large_bytes = math.inf
            held = refusals.remove(message.topic)
            if message.key is not None:
                self._outbox.acknowledge(message.key)
            elif held and (latest := self._latest(held)) != message:
                self._publish(latest.topic, latest.payload, latest.retain)

    def _latest(self, held: Outgoing) -> Outgoing:
        """The state may have changed while a message was on its way to being refused."""
        return held._replace(payload=self._state.get(held.topic, held.payload))

    def _retry_refused(self, session: _Session) -> None:
        """Where a refusal costs the connection, another one is used, so that `available` is not disturbed."""
        with self.lock:
            if (due := self._refusals.take_due()) is None:
                return
            session.subscribe(session.refused_filters)
            retries = [self._latest(held) for held in due if session.fits(held.topic, held.payload)]
            if not self._refusals.broker_hangs_up:
                for message in retries:
                    session.publish(message)
                self._wake_if_needed(session)
                return
        for answer in send_aside(self._settings, retries, lambda: self._closing):
            with self.lock:
                self._settle(session, answer)
            self._waker.wake()

    def _say_whether_available(self, session: _Session) -> None:
        # What the broker retains on a sensor's topic that we cannot write may be an old ON.
        unheard = (topic for topic in self._refusals.causes if topic.rpartition("/")[2] in _LAST_WORDS)
        availability = "offline" if any(topic in self._state for topic in unheard) else "online"
        if availability != session.availability:
            session.availability = availability
            self._publish(self.topics.available, availability, retain=True)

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
        if not (session := self._session) or not session.has_told_state:
            return
        # Events wait behind a refused one on their own topic, but not behind another camera's.
        for key, topic, payload, _ in self._outbox.oldest(_EVENTS_IN_FLIGHT, without=self._refusals.causes):
            if key not in session.outbox_keys and len(session.outbox_keys) < _EVENTS_IN_FLIGHT:
                session.outbox_keys.add(key)
                self._send(session, Outgoing(topic, payload, key=key))

    def _publish(self, topic: str, payload: str, retain: bool = False) -> None:
        """Send with QoS 1 if connected."""
        message = Outgoing(topic, payload, retain)
        if not self._refusals.hold(message) and self._session:
            self._send(self._session, message)

    def _send(self, session: _Session, message: Outgoing) -> None:
        if len(message.payload.encode()) >= self._refusals.too_large_bytes:
            session.answers.append(Answer(message, TOO_LARGE))
        else:
            session.publish(message)
        self._wake_if_needed(session)

    def _wake_if_needed(self, session: _Session) -> None:
        if session.answers or session.client.want_write() or not session.client.socket():
            self._waker.wake()
