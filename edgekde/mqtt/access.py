"""Trying what the broker's access list allows, for `edgekde doctor`."""

from edgekde.mqtt.connect import CONNECT_TIMEOUT_S, BrokerError, connect_aside
from edgekde.mqtt.refusals import UNREADABLE, explain_refusals
from edgekde.mqtt.session import Outgoing, Session
from edgekde.mqtt.settings import BrokerSettings
from edgekde.mqtt.topics import PROBE, Topics


def try_access(settings: BrokerSettings, node: str, timeout_s: float = CONNECT_TIMEOUT_S) -> list[str]:
    """What the broker would refuse the node, and how to mend it. Empty if nothing was found.

    The daemon's own topics have subscribers, so this sends empty messages on topics beside them, and retains none.
    """
    topics = Topics(f"{settings.topic_prefix}/{node}")
    probes = [topics.camera(PROBE, "probe")]
    if settings.discovery:
        probes.append(f"{settings.discovery_prefix}/{PROBE}/probe")
    command = topics.camera(PROBE, "probe/set")
    causes: set[tuple[str, str]] = set()
    # Each on a connection of its own, since a broker may hang up after a refusal.
    for topic in (*probes, command):
        try:
            session = Session(connect_aside(settings, timeout_s))
        except BrokerError as error:
            return [str(error)]
        session.subscribe([topics.command_filter, *topics.camera_state_filters] if topic == command else [topic])
        _send_and_listen(session, topic, timeout_s)
        if not session.answers:
            return [f"the broker at {settings.address} did not answer a test message; check its access list"]
        # The daemon sends no commands, so it need not be allowed to.
        if (refusal := session.answers[0].refusal) and topic != command:
            causes.add((topic, refusal))
        causes |= {
            (topic_filter, UNREADABLE) for topic_filter in (*session.refused_filters, *session.silent_filters(0))
        }
    return list(explain_refusals(sorted(causes), (topics.base, settings.discovery_prefix)).values())


def _send_and_listen(session: Session, topic: str, timeout_s: float) -> None:
    session.wait_until(lambda: not session.is_subscribing, timeout_s)
    session.publish(Outgoing(topic, ""))
    session.wait_until(
        lambda: session.answers and (session.refused_filters or not session.silent_filters(0)), timeout_s
    )
    session.client.disconnect()
