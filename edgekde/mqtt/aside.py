"""Trying refused messages again on a broker that hangs up at each refusal."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from edgekde.mqtt.connect import CONNECT_TIMEOUT_S, BrokerError, abandon, connect_aside
from edgekde.mqtt.session import Answer, Outgoing, Session
from edgekde.mqtt.settings import BrokerSettings

# For one round of retries. Other topics wait for the next round.
_MAX_CONNECTIONS = 8


def send_aside(
    settings: BrokerSettings, messages: Iterable[Outgoing], is_stopping: Callable[[], bool]
) -> Iterator[Answer]:
    """Sends them one by one, on connections of their own, so that a refusal does not set off the daemon's will."""
    waiting = deque(messages)
    with suppress(BrokerError):
        for _ in range(_MAX_CONNECTIONS):
            if not waiting or is_stopping():
                return
            session = Session(connect_aside(settings))
            yield from _until_refused(session, waiting)
            session.client.disconnect()
            abandon(session.client)


def _until_refused(session: Session, waiting: deque[Outgoing]) -> Iterator[Answer]:
    while waiting:
        session.publish(waiting.popleft())
        session.wait_until(partial(len, session.answers), CONNECT_TIMEOUT_S)
        if not session.answers:
            return
        yield (answer := session.answers.popleft())
        if answer.refusal:
            return
