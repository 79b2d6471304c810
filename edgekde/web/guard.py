"""Who may see and drive the page. Other sites that are open in the same browser may not."""

import base64
import hashlib
import hmac
import logging
import socket
import time
from collections import OrderedDict
from collections.abc import Callable
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

from edgekde.config.web import WebSettings

log = logging.getLogger(__name__)

# A browser lets another site's page add a header only after asking the server, which never agrees.
PAGE_HEADER = "X-Edgekde"
MAX_WRONG_PASSWORDS = 10
LOCK_OUT_S = 60.0
_MAX_ADDRESSES = 1024
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="edgekde", charset="UTF-8"'}

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "edgekde",
}


class Guard:
    def __init__(self, settings: WebSettings, clock: Callable[[], float] = time.monotonic) -> None:
        own = socket.gethostname().lower()
        self._proxied = set(settings.names)
        self._names = {"localhost", *settings.names}
        if not ip_address(settings.host).is_loopback:
            self._names |= {own, f"{own.partition('.')[0]}.local"}
        self._password = settings.read_password()
        self._clock = clock
        # By address: the digests of its wrong passwords, and when the first of them came.
        self._wrong: OrderedDict[str | None, tuple[set[bytes], float]] = OrderedDict()

    def check(self, request: web.Request) -> None:
        """Raises the answer to a request that is refused."""
        host = request.headers.get("Host", "").lower()
        # A site can point its own name at this machine (DNS rebinding), but cannot make its name an address or ours.
        if not ((name := _host_name(f"//{host}")) in self._names or _is_address(name)):
            raise web.HTTPForbidden(text="Use this machine's address, or add the name that you used to web.names.")
        if request.path.startswith("/api/") and not (PAGE_HEADER in request.headers and self._is_ours(request, host)):
            raise web.HTTPForbidden(text="Only edgekde's own page may ask for this.")
        # Video players and other programs cannot add the page's header. A link may open a picture in a tab of its own.
        is_opened = request.headers.get("Sec-Fetch-Dest") == "document"
        if request.path.startswith("/media/") and not (is_opened or self._is_ours(request, host)):
            raise web.HTTPForbidden(text="Another site's page may not show this.")
        if self._password is not None:
            self._check_password(request, self._password)

    def _is_ours(self, request: web.Request, host: str) -> bool:
        """False if a browser says that another site made the request."""
        origin = request.headers.get("Origin", f"//{host}").lower()
        return request.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none") and (
            origin.partition("//")[2] == host or _host_name(origin) in self._proxied
        )

    def _check_password(self, request: web.Request, password: str) -> None:
        now_s = self._clock()
        tried, since_s = self._wrong.get(request.remote, (set(), now_s))
        if now_s - since_s >= LOCK_OUT_S:
            tried, since_s = set(), now_s
        if len(tried) >= MAX_WRONG_PASSWORDS:
            raise web.HTTPTooManyRequests(text="Too many wrong passwords. Try again in a minute.")
        if (given := _basic_password(request.headers.get("Authorization", ""))) is not None:
            if hmac.compare_digest(given, password.encode(errors="surrogateescape")):
                return
            # A program that keeps sending an old password is not guessing, and must not lock the owner out.
            if (digest := hashlib.sha256(given).digest()) not in tried:
                self._wrong[request.remote] = tried | {digest}, since_s
                if len(self._wrong) > _MAX_ADDRESSES:
                    self._wrong.popitem(last=False)
                log.warning("%s gave a wrong password for the web page", request.remote)
        # The open page asks to be reloaded. With a challenge, each of its requests would raise a prompt of its own.
        challenge = {} if PAGE_HEADER in request.headers else _CHALLENGE
        raise web.HTTPUnauthorized(text="Give any user name, and the password of the web page.", headers=challenge)


def _host_name(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _basic_password(authorization: str) -> bytes | None:
    scheme, _, login = authorization.partition(" ")
    try:
        return base64.b64decode(login).partition(b":")[2] if scheme.lower() == "basic" else None
    except ValueError:
        return None
