"""What a broker refuses, when to try it again, and how to tell the user."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping

from edgekde.mqtt.session import DENIED, TOO_LARGE, Outgoing

# A subscription that was refused, or on which the broker withholds messages.
UNREADABLE = "Unreadable"
# The pause between tries grows with the age of the trouble, so a lasting one does not fill the broker's log.
FIRST_RETRY_S, LAST_RETRY_S = 5.0, 60.0
_PAUSE_PER_AGE = 0.25


class Refusals:
    """The topics on which the broker refused the last message. Nothing is sent on them but the retries.

    This outlasts a connection, because some brokers hang up after each refusal, as Mosquitto does if its
    max_queued_messages is 0.

    `too_large_bytes` is the smallest payload that was refused for its size, where the broker states no limit.
    """

    def __init__(self) -> None:
        self.causes: dict[str, str] = {}
        self.broker_hangs_up = False
        self.too_large_bytes = math.inf
        self._held: dict[str, Outgoing] = {}
        self._since_s = self._retried_at_s = time.monotonic()

    def add(self, message: Outgoing, cause: str) -> None:
        """The topic goes to the back of the line for retries."""
        if not self.causes:
            self._since_s = self._retried_at_s = time.monotonic()
        self.causes.pop(message.topic, None)
        self.causes[message.topic] = cause
        self._held.setdefault(message.topic, message)

    def remove(self, topic: str) -> Outgoing | None:
        """Returns the latest message that was held back on the topic."""
        self.causes.pop(topic, None)
        return self._held.pop(topic, None)

    def hold(self, message: Outgoing) -> bool:
        """True if the message's topic is refused. It then replaces the one that waits to be tried again."""
        if is_refused := message.topic in self.causes:
            self._held[message.topic] = message
        return is_refused

    def take_due(self) -> list[Outgoing] | None:
        """One message for each topic, or None if it is not yet time to try again."""
        now_s = time.monotonic()
        age_s = now_s - self._since_s if self.causes else 0
        if now_s - self._retried_at_s < min(max(FIRST_RETRY_S, _PAUSE_PER_AGE * age_s), LAST_RETRY_S):
            return None
        self._retried_at_s = now_s
        return [self._held[topic] for topic in self.causes]


def explain_refusals(
    causes: Iterable[tuple[str, str]], trees: Iterable[str], max_packet_bytes: int | None = None
) -> Mapping[tuple[str, str], str]:
    """One sentence for each cause in each tree of topics, by that pair.

    `causes` pairs each topic or filter with the cause of its refusal. `trees` are the topics under which the daemon
    works: the node's own, and Home Assistant's.
    """
    longest_first = sorted(trees, key=len, reverse=True)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for topic, cause in causes:
        groups[cause, next((tree for tree in longest_first if topic.startswith(f"{tree}/")), topic)].append(topic)
    return {(cause, tree): _explain(cause, tree, topics, max_packet_bytes) for (cause, tree), topics in groups.items()}


def _explain(cause: str, tree: str, topics: list[str], max_packet_bytes: int | None) -> str:
    which = min(topics) + (f" and {len(topics) - 1} more" if len(topics) > 1 else "")
    allow = f"let edgekde's login read and write {tree}/#"
    if cause == DENIED:
        return f"the broker's access list denies publishing to {which}; {allow}"
    if cause == UNREADABLE:
        return f"the broker's access list denies subscribing to {which}; {allow}"
    if cause == TOO_LARGE:
        limit = f"packet size limit of {max_packet_bytes} bytes" if max_packet_bytes else "message size limit"
        return f"a message on {which} is too large for the broker's {limit}, and is left out; raise that limit"
    return f"the broker refuses messages on {which}: {cause}"
