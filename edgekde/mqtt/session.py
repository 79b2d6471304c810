"""One connection to the broker: what has been sent on it, and what the broker has answered."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage, topic_matches_sub
from paho.mqtt.reasoncodes import ReasonCode

from edgekde.mqtt.connect import Connection, exchange, wait_for_traffic

# Causes of a refusal. Any other cause is given in the broker's own words.
DENIED = "Not authorized"
TOO_LARGE = "Packet too large"

# AWS IoT takes no more in one request.
MAX_FILTERS_AT_ONCE = 8
# A broker that has left a message unanswered for this long is behind, and is sent no pictures.
_STALLED_S = 1.0
# Above what 64 cameras use. Replies to commands for cameras that do not exist could add any number.
_MAX_TOPICS = 10_000


class Outgoing(NamedTuple):
    """A message for QoS 1. `key` is its key in the outbox, if it is from there."""

    topic: str
    payload: str
    retain: bool = False
    key: int | None = None


class Answer(NamedTuple):
    """What became of a message. `refusal` is None if the broker took it."""

    message: Outgoing
    refusal: str | None


class Session:
    """Keeps within the broker's limits. Not safe between threads.

    `exchange` adds to `answers` and `received`, which the caller empties.

    Some brokers hang up right after a refusal, which is lost if we are still writing. A `careful` session therefore
    waits for the answer to the first message on each topic before it sends more.
    """

    def __init__(self, client: Connection, careful: bool = False) -> None:
        self.client = client
        self.answers: deque[Answer] = deque()
        self.received: deque[MQTTMessage] = deque()
        self.refused_filters: set[str] = set()
        self.refused_at_s = -math.inf
        self._careful = careful
        self._accepted_topics: set[str] = set()
        self._queued: deque[Outgoing] = deque()
        # By message id: what was sent and when, and the filters of each request to subscribe.
        self._sent: dict[int, tuple[Outgoing, float]] = {}
        self._subscribing: dict[int | None, list[str]] = {}
        # The filters on which nothing has come yet, with the time since which something should have.
        self._unheard: dict[str, float | None] = {}
        client.on_publish = lambda _client, _data, mid, reason, _properties: self._note_answer(mid, reason)
        client.on_subscribe = lambda _client, _data, mid, reasons, _properties: self._note_grants(mid, reasons)
        client.on_message = lambda _client, _data, message: self._note_message(message)

    @property
    def unsettled(self) -> int:
        """The number of messages whose answer has not yet been taken from `answers`."""
        return len(self._queued) + len(self._sent) + len(self.answers)

    @property
    def is_subscribing(self) -> bool:
        return bool(self._subscribing)

    def fits(self, topic: str, payload: str | bytes) -> bool:
        """Whether the packet is within the size that the broker has stated. A larger one would end the connection."""
        # The topic's length, the message id and the empty list of properties take 5 bytes.
        length = 5 + len(topic.encode()) + len(payload.encode() if isinstance(payload, str) else payload)
        # Before them stand the packet's type and its length, at 7 bits to the byte.
        return 1 + -(-length.bit_length() // 7) + length <= self.client.max_packet_bytes

    def publish(self, message: Outgoing) -> None:
        """Sends with QoS 1, in order. It is written to the socket at once, unless the broker's window is full."""
        if self.fits(message.topic, message.payload):
            self._queued.append(message)
            self._send_queued()
        else:
            self.answers.append(Answer(message, TOO_LARGE))

    def offer(self, topic: str, payload: str | bytes) -> bool:
        """Sends with QoS 0, unless the broker is behind."""
        oldest = next(iter(self._sent.values()), None)
        if self.client.want_write() or (oldest and time.monotonic() - oldest[1] > _STALLED_S):
            return False
        return not self.client.publish(topic, payload).rc

    def subscribe(self, topic_filters: Iterable[str]) -> None:
        wanted = list(topic_filters)
        self._unheard |= dict.fromkeys(wanted)
        for start in range(0, len(wanted), MAX_FILTERS_AT_ONCE):
            some = wanted[start : start + MAX_FILTERS_AT_ONCE]
            self._subscribing[self.client.subscribe([(topic_filter, 0) for topic_filter in some])[1]] = some

    def silent_filters(self, patience_s: float) -> list[str]:
        """The filters on which our own messages have not come back within `patience_s`.

        Mosquitto's access list grants every subscription, and then withholds what the login may not read.
        """
        now_s = time.monotonic()
        return [name for name, since_s in self._unheard.items() if since_s and now_s - since_s >= patience_s]

    def exchange(self) -> None:
        exchange(self.client)
        self._send_queued()

    def wait_until(self, condition: Callable[[], object], timeout_s: float) -> None:
        """Exchanges packets until `condition` holds, the time is up or the connection is lost."""
        deadline_s = time.monotonic() + timeout_s
        while not condition() and self.client.socket() and (remaining_s := deadline_s - time.monotonic()) > 0:
            wait_for_traffic(self.client, remaining_s)
            self.exchange()

    def _send_queued(self) -> None:
        while self._queued and len(self._sent) < self.client.window:
            if self._careful and any(sent.topic not in self._accepted_topics for sent, _ in self._sent.values()):
                return
            message = self._queued.popleft()
            mid = self.client.publish(message.topic, message.payload, qos=1, retain=message.retain).mid
            self._sent[mid] = message, time.monotonic()

    def _note_answer(self, mid: int, reason: ReasonCode) -> None:
        if mid not in self._sent:
            return  # paho also calls this when a message with QoS 0 has been written.
        message, _ = self._sent.pop(mid)
        refusal = TOO_LARGE if self.client.was_too_large else str(reason) if reason.is_failure else None
        self.answers.append(Answer(message, refusal))
        if refusal:
            self.refused_at_s = time.monotonic()
            return
        if self._careful and len(self._accepted_topics) < _MAX_TOPICS:
            self._accepted_topics.add(message.topic)
        for topic_filter, since_s in self._unheard.items():
            if not since_s and topic_matches_sub(topic_filter, message.topic):
                self._unheard[topic_filter] = time.monotonic()

    def _note_grants(self, mid: int, reasons: list[ReasonCode]) -> None:
        for topic_filter, reason in zip(self._subscribing.pop(mid, ()), reasons, strict=False):
            if reason.is_failure:
                self.refused_filters.add(topic_filter)
            else:
                self.refused_filters.discard(topic_filter)

    def _note_message(self, message: MQTTMessage) -> None:
        self.received.append(message)
        for topic_filter in [name for name in self._unheard if topic_matches_sub(name, message.topic)]:
            del self._unheard[topic_filter]
