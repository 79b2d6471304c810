"""Opening a connection to the broker, and saying why it failed."""

import errno
import secrets
import select
import socket
import ssl
import time
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edgekde.mqtt.settings import BrokerSettings
from edgekde.types import InputError

CONNECT_TIMEOUT_S = 5.0


class BrokerError(Exception):
    """The message says what is wrong and what to change. It holds no secret."""


def connect(
    settings: BrokerSettings,
    client_id: str,
    will: tuple[str, str] | None = None,
    timeout_s: float = CONNECT_TIMEOUT_S,
) -> Client:
    """A client that the broker has accepted, with no thread of its own. `will` is a retained topic and payload."""
    if not settings.host:
        raise BrokerError("no broker is set; give --broker, or host under [mqtt]")
    client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
    client.connect_timeout = timeout_s
    client.max_inflight_messages = 0
    answers: list[ReasonCode] = []
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
    client.on_socket_open = _send_without_delay
    if will:
        client.will_set(*will, qos=1, retain=True)
    try:
        # Files are read at each attempt, so a renewed certificate or password needs no restart.
        client.username_pw_set(settings.username, settings.read_password())
        if context := settings.tls_context():
            client.tls_set_context(context)
        client.connect(settings.host, settings.tcp_port, settings.keepalive_s)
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
    raise BrokerError(_explain_refusal(settings, answers[0] if answers else None, hung_up))


def wait_for_traffic(client: Client, timeout_s: float, *also: socket.socket) -> None:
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
    client.on_publish = client.on_message = None
    if connection := client.socket():
        connection.close()


def try_broker(settings: BrokerSettings, timeout_s: float = CONNECT_TIMEOUT_S) -> str | None:
    """Connect once, publishing nothing and disturbing no running daemon. Returns what is wrong, or None."""
    try:
        connect(settings, f"edgekde-probe-{secrets.token_hex(4)}", timeout_s=timeout_s).disconnect()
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
        if settings.username is None:
            return f"the broker at {address} needs a login; set mqtt.username and mqtt.password"
        return f"the broker at {address} refused the login; check mqtt.username and mqtt.password"
    if answer is not None:
        return f"the broker at {address} refused the connection: {answer}"
    if not hung_up:
        return f"{address} accepts connections but does not answer; the broker may be stuck, or mqtt.port wrong"
    if settings.uses_tls:
        return f"{address} hung up; it may need a client certificate that it trusts (mqtt.cert_file and mqtt.key_file)"
    return f"{address} hung up; check that it is an MQTT port, and whether it needs mqtt.tls = true"
