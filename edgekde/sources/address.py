"""What a `source` names, and which part of it is secret. No error raised here repeats a secret."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from edgekde.types import InputError

Kind = Literal["file", "usb", "rtsp", "http", "rpicam", "jetson"]

MAX_SOURCE_LENGTH = 2000
# FFmpeg silently cuts `user:password` to these lengths.
_MAX_LOGIN = {"rtsp": 127, "http": 1023}

_SCHEMES: dict[str, Kind] = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "http", "https": "http"}
_HOST = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?(?=[/?]|$)")
_NUMERIC_HOST = re.compile(r"(\[[0-9a-fA-F]*:[0-9a-fA-F:.]+\]|[0-9]{1,3}(\.[0-9]{1,3}){3})(:[0-9]+)?[/?]")
_DOTTED_HOST = re.compile(r"[\w-]+(\.[\w-]+)+(:[0-9]+)?/")
_EXAMPLE = "rtsp://user:password@192.168.1.20:554/stream"


@dataclass(frozen=True)
class Address:
    """`target` is a path, a device, a camera's number, or a URL without its login, which stays as it was typed."""

    kind: Kind
    target: str = field(repr=False)
    shown: str
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)


def parse_source(source: str) -> Address:
    source = source.strip()
    if not source:
        raise InputError("the source is empty")
    if len(source) > MAX_SOURCE_LENGTH:
        raise InputError(f"the source is longer than {MAX_SOURCE_LENGTH} characters")
    if re.search(r"[\x00-\x1f\x7f]", source):
        raise InputError("the source holds a line break or another control character")
    if re.fullmatch(r"[0-9]{1,3}", source):
        source = f"/dev/video{int(source)}"
    if re.fullmatch(r"/dev/(v4l/.+|[^/]+)", source):
        return Address("usb", source, source)
    if board := re.fullmatch(r"(rpicam|jetson)(?::\s*([0-9]{1,2}))?", source.lower()):
        number = str(int(board[2] or 0))
        return Address("rpicam" if board[1] == "rpicam" else "jetson", number, f"{board[1]}:{number}")
    if url := re.fullmatch(r"([a-zA-Z][a-zA-Z0-9+.-]*)://(.*)", source):
        return _parse_url(url[1].lower(), url[2])
    return _parse_path(source)


def _parse_path(source: str) -> Address:
    try:
        path = Path(source).expanduser()
        # "No such file" would show the password of a mistyped URL.
        mistyped_url = re.search(r":.*[@=]|\?.*=|^\W*(rtsp|http)s?[:/;]", source, re.I) and not path.exists()
        device = path.is_char_device()
    except OSError, RuntimeError:
        raise InputError("the source is a path that cannot be reached; check it and its permissions") from None
    if mistyped_url:
        raise InputError(f"the source is neither a file nor a URL such as {_EXAMPLE}")
    return Address("usb" if device else "file", str(path), source)


def _parse_url(scheme: str, rest: str) -> Address:
    if scheme not in _SCHEMES:
        raise InputError("a camera's URL must begin with rtsp://, rtsps://, http:// or https://")
    login, location = _split_login(rest)
    host = _HOST.match(location)
    if not host or not 0 < int(host[2] or 1) <= 65535:
        raise InputError(f"the URL has no valid host and port; write it as {_EXAMPLE}")
    path = location[host.end() :]
    username, colon, password = login.partition(":")
    return Address(
        _SCHEMES[scheme],
        f"{scheme}://{host[0]}{path.replace(' ', '%20')}",
        # Many cameras take a password or a token in the path or query, so neither is ever shown.
        f"{scheme}://{host[0]}{'/...' if path.strip('/') else ''}",
        username if login else None,
        password if colon else None,
    )


def _split_login(rest: str) -> tuple[str, str]:
    """The last @ ends the login, since a password may hold anything; unless a host plainly came before it."""
    if not re.search("[:@]", rest.partition("/")[0]):
        return "", rest
    *earlier, last = [0, *(at.end() for at in re.finditer("@", rest))]
    start = next((start for start in earlier if _NUMERIC_HOST.match(rest, start)), last)
    if start == last and any(_DOTTED_HOST.match(rest, other) for other in earlier):
        # A wrong guess would send the password to a stranger.
        raise InputError("the URL can be read in two ways; write each @ as %40, except the one before the host")
    return rest[: max(start - 1, 0)], rest[start:]


def login_urls(address: Address, username: str | None, password: str | None) -> list[str]:
    """The URLs to try in turn, while the camera refuses the login.

    Only the camera knows whether `%40` in a password is an escaped @ or those three characters, and whether a
    space at its end is stray. The likelier reading comes first: escaped inside a URL, literal in a setting of its own.
    """
    if address.kind not in _MAX_LOGIN or (username is None and address.username is None):
        return [address.target]

    def readings(own: str | None, in_url: str | None) -> tuple[str, ...]:
        text = (in_url or "") if own is None else own
        unescaped = unquote(text, errors="surrogateescape")
        return (unescaped, text) if own is None else (text, text.strip(), unescaped)

    def escape(text: str) -> str:
        return quote(text, safe="!$&'()*,;=", errors="surrogateescape")

    name = escape(readings(username, address.username)[0].strip())
    logins = dict.fromkeys(f"{name}:{escape(word)}" for word in readings(password, address.password))
    most = _MAX_LOGIN[address.kind]
    fitting = [login for login in logins if len(login) <= most]
    if not fitting:
        raise InputError(f"the user name and password are too long: {address.kind.upper()} takes {most} characters")
    return [address.target.replace("://", f"://{login}@", 1) for login in fitting]
