"""Why subscribers are not hearing everything, in sentences for the log and the page."""

import logging
from collections.abc import Iterable, Mapping

from edgekde.mqtt.connect import MQTT_MAX_PACKET_BYTES
from edgekde.mqtt.refusals import UNREADABLE, explain_refusals
from edgekde.mqtt.session import Session
from edgekde.mqtt.topics import Topics

log = logging.getLogger(__name__)

# Our own messages come back within a round trip, unless we may not read them.
ECHO_PATIENCE_S = 5.0


class Problems:
    """`sentences` may be read from any thread."""

    def __init__(self, topics: Topics, discovery_prefix: str) -> None:
        self._topics, self._trees = topics, (topics.base, discovery_prefix)
        self._by_kind: Mapping[tuple[str, str], str] = {}

    @property
    def sentences(self) -> list[str]:
        return list(self._by_kind.values())

    def clear(self) -> None:
        self._by_kind = {}

    def note_outage(self, cause: str) -> None:
        self._by_kind = {("outage", ""): f"the broker cannot be reached, so events wait for it: {cause}"}

    def note_refusals(self, session: Session, refused: Mapping[str, str]) -> None:
        """Takes the cause for each topic that is refused now. Logs each new problem, and the end of the last."""
        unreadable = {*session.refused_filters, *session.silent_filters(ECHO_PATIENCE_S)}
        causes = [*refused.items(), *((topic_filter, UNREADABLE) for topic_filter in unreadable)]
        if not (self._by_kind or causes):
            return
        before, self._by_kind = self._by_kind, self._explain(session, causes)
        for kind in self._by_kind.keys() - before.keys():
            log.warning("%s", self._by_kind[kind])
        if not self._by_kind:
            log.info("the broker no longer refuses anything")

    def warn_of(self, session: Session, topic: str, cause: str) -> None:
        """For a message that is not tried again. The log's rate limit goes by the first argument, so that is fixed."""
        for sentence in self._explain(session, [(topic, cause)]).values():
            log.warning("%s: %s", self._topics.levels(topic)[-1], sentence)

    def _explain(self, session: Session, causes: Iterable[tuple[str, str]]) -> Mapping[tuple[str, str], str]:
        limit = session.client.max_packet_bytes
        return explain_refusals(causes, self._trees, limit if limit < MQTT_MAX_PACKET_BYTES else None)
