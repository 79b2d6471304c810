"""Which broker to reach, how to prove who is at each end, and what to publish."""

import re
import ssl
from pathlib import Path
from typing import Any, ClassVar, NoReturn
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator

from edgekde.mqtt.topics import Prefix
from edgekde.passwords import PasswordSettings
from edgekde.types import InputError
from edgekde.types.settings import Settings

PLAIN_PORT = 1883
TLS_PORT = 8883
_HOST_NAME = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?")
_IPV6_ADDRESS = re.compile(r"([0-9a-fA-F]*:){2,}[0-9a-fA-F.]*(%\w+)?")


class PictureSettings(Settings):
    """Which pictures of a camera are published."""

    mask_fps: float = Field(default=2.0, ge=0, le=60)
    snapshots: bool = False
    snapshot_boxes: bool = True


class _Account(Settings):
    """A base of its own, so that the user name is validated before the password that needs it."""

    host: str | None = Field(default=None, max_length=253)
    port: int | None = Field(default=None, ge=1, le=65535)
    username: str | None = Field(default=None, max_length=1000)


class BrokerSettings(PasswordSettings, _Account):
    may_speak_mqtt_5: ClassVar[bool] = True

    tls: bool | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    topic_prefix: Prefix = "edgekde"
    discovery: bool = True
    discovery_prefix: Prefix = "homeassistant"
    keepalive_s: int = Field(default=15, ge=5, le=3600)
    stats_interval_s: float = Field(default=10, ge=0.1, le=86_400)
    outbox_limit: int = Field(default=10_000, ge=1, le=100_000)

    @field_validator("username", mode="before")
    @classmethod
    def _empty_is_unset(cls, value: Any) -> Any:
        return None if value == "" else value

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str | None) -> str | None:
        if host is not None:
            host = host.strip()
            if not (_HOST_NAME.fullmatch(host) or _IPV6_ADDRESS.fullmatch(host)):
                raise ValueError("must be a host name or IP address alone; port, username and tls are separate keys")
        return host

    @field_validator("password", "password_file", "ca_file", "cert_file", "key_file")
    @classmethod
    def _check_companions(cls, value: Any, info: ValidationInfo) -> Any:
        # A key that is itself at fault is absent from `earlier`, and has been reported.
        earlier, key = info.data, info.field_name
        if value is None:
            return value
        if key in ("password", "password_file") and earlier.get("username", "") is None:
            raise ValueError("needs a username too")
        if key in ("ca_file", "cert_file") and earlier.get("tls") is False:
            raise ValueError("would go unused, because tls is false")
        if key == "key_file" and earlier.get("cert_file", "") is None:
            raise ValueError("needs cert_file too")
        return value

    @property
    def uses_tls(self) -> bool:
        return bool(self.ca_file or self.cert_file or self.port == TLS_PORT) if self.tls is None else self.tls

    @property
    def tcp_port(self) -> int:
        return self.port or (TLS_PORT if self.uses_tls else PLAIN_PORT)

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.tcp_port}" if ":" in (self.host or "") else f"{self.host}:{self.tcp_port}"

    def tls_context(self) -> ssl.SSLContext | None:
        """The broker's certificate and name are always verified."""
        if not self.uses_tls:
            return None
        context = trusting(self.ca_file)
        if self.cert_file:
            load_client_certificate(context, self.cert_file, self.key_file)
        return context


def trusting(ca_file: Path | None) -> ssl.SSLContext:
    """A context that trusts the authority in `ca_file`, or else the system's."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError:
        raise InputError(f"{ca_file} holds no certificate in PEM format") from None
    except OSError as error:
        raise InputError(f"cannot read {ca_file}: {error.strerror}") from None
    # From 3.13 Python also refuses authorities that lack optional extensions, as most home-made ones do.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def load_client_certificate(context: ssl.SSLContext, cert_file: Path, key_file: Path | None) -> None:
    def refuse_to_prompt() -> NoReturn:
        raise InputError(f"the key in {key_file or cert_file} has a passphrase; store it without one")

    files = f"{cert_file} and {key_file}" if key_file else str(cert_file)
    try:
        context.load_cert_chain(cert_file, key_file, refuse_to_prompt)
    except ssl.SSLError:
        raise InputError(f"found no certificate with a matching key, in PEM format, in {files}") from None
    except OSError as error:
        raise InputError(f"cannot read {files}: {error.strerror}") from None


def parse_address(text: str) -> dict[str, Any]:
    """The keys that `HOST[:PORT]` sets. `mqtts://` before it asks for TLS."""
    text = text.strip()
    if "@" in text:
        raise InputError("set EDGEKDE_MQTT__USERNAME and EDGEKDE_MQTT__PASSWORD; other users can read a command line")
    if _IPV6_ADDRESS.fullmatch(text):
        return {"host": text, "port": None}
    malformed = InputError("must be HOST or HOST:PORT, with a port from 1 to 65535; mqtts:// before it asks for TLS")
    try:
        url = urlsplit(text if "://" in text else f"mqtt://{text}")
        keys = {"host": url.hostname, "port": url.port}
    except ValueError:
        raise malformed from None
    if url.scheme not in ("mqtt", "mqtts") or not url.hostname or url.path.strip("/") or url.query or url.fragment:
        raise malformed
    return {**keys, "tls": True} if url.scheme == "mqtts" else keys
