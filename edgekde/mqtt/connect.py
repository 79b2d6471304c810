"""Opening a connection to the broker, and saying why it failed."""

import errno
import secrets
import select
import socket
import ssl
import time
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edgekde.mqtt.settings import BrokerSettings
from edgekde.types import InputError
from edgekde.waker import Waker

CONNECT_TIMEOUT_S = 5.0
# The broker drops larger messages for us. The largest that we need is our own discovery message, coming back.
MAX_INCOMING_BYTES = 1024 * 1024
# MQTT's own limit on a packet, which holds where the broker states none.
MQTT_MAX_PACKET_BYTES = 5 + 2**28 - 1
_MAX_WINDOW = 100
_PACKET_TOO_LARGE, _UNSPECIFIED_ERROR = 0x95, 0x80


class BrokerError(Exception):
    """The message says what is wrong and what to change. It holds no secret."""


class _UnsupportedError(BrokerError):
    """The broker says that it does not speak this version of MQTT."""


class _UnansweredError(BrokerError):
    """The broker hung up or kept silent, as some do that lack this version of MQTT."""


class Connection(Client):
    """A client, with the limits that its broker has stated. `window` is how many messages may await an answer."""

    max_packet_bytes = MQTT_MAX_PACKET_BYTES
    window = _MAX_WINDOW
    # True within `on_publish` if that is why the message was refused.
    was_too_large = False

    def _handle_pubackcomp(self, cmd: Literal["PUBACK", "PUBCOMP"]) -> MQTTErrorCode:
        # Past its message_size_limit, Mosquitto answers with a reason that MQTT does not allow in this packet, and
        # paho would end the connection. It has no public way to be lenient.
        packet = self._in_packet["packet"]
        self.was_too_large = len(packet) > 2 and packet[2] == _PACKET_TOO_LARGE
        if self.was_too_large:
            packet[2] = _UNSPECIFIED_ERROR
        return super()._handle_pubackcomp(cmd)


def connect(
    settings: BrokerSettings,
    client_id: str,
    will: tuple[str, str] | None = None,
    timeout_s: float = CONNECT_TIMEOUT_S,
) -> Connection:
    """A client that the broker has accepted, with no thread of its own. `will` is a retained topic and payload.

    MQTT 5 is tried first, since only it tells of a denied message, or of the broker's limits.
    """
    attempt = partial(_connect, settings, client_id, will, timeout_s)
    try:
        if settings.may_speak_mqtt_5:
            return attempt(MQTTProtocolVersion.MQTTv5)
    except _UnsupportedError:
        pass
    except _UnansweredError:
        attempt(MQTTProtocolVersion.MQTTv311).disconnect()
        # It answers now, so it may only have been starting or stuck before.
        with suppress(_UnansweredError, _UnsupportedError):
            return attempt(MQTTProtocolVersion.MQTTv5)
    return attempt(MQTTProtocolVersion.MQTTv311)


def connect_aside(settings: BrokerSettings, timeout_s: float = CONNECT_TIMEOUT_S) -> Connection:
    """A connection with an id of its own and no will, which disturbs no running daemon."""
    return connect(settings, f"edgekde-probe-{secrets.token_hex(4)}", timeout_s=timeout_s)


def _connect(
    settings: BrokerSettings,
    client_id: str,
    will: tuple[str, str] | None,
    timeout_s: float,
    protocol: MQTTProtocolVersion,
) -> Connection:
    if not settings.host:
        raise BrokerError("no broker is set; give --broker, or host under [mqtt]")
    client = Connection(CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False)
    client.connect_timeout = timeout_s
    client.max_inflight_messages = 0
    our_limits = None
    if protocol == MQTTProtocolVersion.MQTTv5:
        our_limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        our_limits.MaximumPacketSize = MAX_INCOMING_BYTES

    def note_answer(reason: ReasonCode, limits: Properties | None) -> None:
        answers.append(reason)
        client.max_packet_bytes = getattr(limits, "MaximumPacketSize", MQTT_MAX_PACKET_BYTES)
        client.window = min(getattr(limits, "ReceiveMaximum", _MAX_WINDOW), _MAX_WINDOW)

    answers: list[ReasonCode] = []
    client.on_connect = lambda _client, _data, _flags, reason, properties: note_answer(reason, properties)
    client.on_socket_open = _send_without_delay
    if will:
        client.will_set(*will, qos=1, retain=True)
    try:
        # Files are read at each attempt, so a renewed certificate or password needs no restart.
        client.username_pw_set(settings.username, settings.read_password())
        if context := settings.tls_context():
            client.tls_set_context(context)
        client.connect(settings.host, settings.tcp_port, settings.keepalive_s, properties=our_limits)
    except InputError as error:
        raise BrokerError(str(error)) from None
    except (OSError, UnicodeError) as error:
        raise BrokerError(_explain_failure(settings, error)) from None

    deadline = time.monotonic() + timeout_s
    while not answers and client.socket() and (remaining_s := deadline - time.monotonic()) > 0:
        wait_for_traffic(client, remaining_s)
        exchange(client)
    if client.is_connected():
        return client
    hung_up = client.socket() is None
    abandon(client)
    if not answers:
        raise _UnansweredError(_explain_refusal(settings, None, hung_up))
    is_unsupported = str(answers[0]) == "Unsupported protocol version"
    raise (_UnsupportedError if is_unsupported else BrokerError)(_explain_refusal(settings, answers[0], hung_up))


def wait_for_traffic(client: Client, timeout_s: float, *also: Waker) -> None:
    """Sleep until `exchange` has something to do, or one of `also` can be read."""
    connection: Any = client.socket()
    # TLS may hold bytes that it has already taken from the socket.
    if connection is None or (isinstance(connection, ssl.SSLSocket) and connection.pending()):
        return
    # Another thread's failed write may close the socket at any moment; `exchange` then finds it gone.
    with suppress(OSError, ValueError):
        select.select([connection, *also], [connection] if client.want_write() else [], [], timeout_s)


def exchange(client: Client) -> None:
    """Read, write and keep alive, without blocking. Once the connection is lost, `client.socket()` is None."""
    for step in (client.loop_read, client.loop_write, client.loop_misc):
        if client.socket():
            step()


def abandon(client: Client) -> None:
    """Close without a goodbye, so that the broker sends the will."""
    client.on_publish = client.on_subscribe = client.on_message = None
    if connection := client.socket():
        connection.close()


def try_broker(settings: BrokerSettings, timeout_s: float = CONNECT_TIMEOUT_S) -> str | None:
    """Connect once, publishing nothing and disturbing no running daemon. Returns what is wrong, or None."""
    try:
        connect_aside(settings, timeout_s).disconnect()
    except BrokerError as error:
        return str(error)
    return None


def _send_without_delay(_client: Client, _data: None, connection: Any) -> None:
    # Nagle's algorithm would hold ON back for up to 40 ms behind an unacknowledged message.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _explain_failure(settings: BrokerSettings, error: OSError | UnicodeError) -> str:
    address = settings.address
    if isinstance(error, socket.gaierror | UnicodeError):
        return f"the broker's name, {settings.host}, was not found; check mqtt.host"
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"the certificate of {address} cannot be trusted ({error.verify_message.rstrip('.')}); mqtt.ca_file must "
            "hold the authority that signed it, mqtt.host a name that is on it, and this board's clock must be right"
        )
    if isinstance(error, ssl.SSLError) or (settings.uses_tls and error.errno == errno.ECONNRESET):
        return f"TLS with {address} failed; check that this port speaks TLS, and whether it needs mqtt.cert_file"
    if isinstance(error, ConnectionRefusedError):
        return f"nothing listens at {address}; check that the broker runs, and accepts connections from other machines"
    if isinstance(error, TimeoutError):
        return f"{address} does not answer; check the address and any firewall"
    return f"cannot reach {address}: {error.strerror or type(error).__name__}"


def _explain_refusal(settings: BrokerSettings, answer: ReasonCode | None, hung_up: bool) -> str:
    address = settings.address
    if answer is not None and str(answer) in ("Not authorized", "Bad user name or password"):
        # Some brokers also refuse a client whose last will it may not publish.
        also = "and check the broker's access list"
        if settings.username is None:
            return f"the broker at {address} needs a login; set mqtt.username and mqtt.password, {also}"
        return f"the broker at {address} refused the login; check mqtt.username and mqtt.password, {also}"
    if answer is not None:
        return f"the broker at {address} refused the connection: {answer}"
    if not hung_up:
        return f"{address} accepts connections but does not answer; the broker may be stuck, or mqtt.port wrong"
    if settings.uses_tls:
        return f"{address} hung up; it may need a client certificate that it trusts (mqtt.cert_file and mqtt.key_file)"
    return f"{address} hung up; check that it is an MQTT port, and whether it needs mqtt.tls = true"
