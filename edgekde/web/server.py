"""The page's server, on a thread of its own that sleeps until a request comes."""

import asyncio
import logging
import os
import socket
import threading
from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web
from aiohttp.http import HttpProcessingError

from edgekde.config.web import WebSettings
from edgekde.files import MAX_PASSWORD_LENGTH
from edgekde.types import InputError
from edgekde.web.guard import Guard
from edgekde.web.protocols import Daemon
from edgekde.web.routes import Routes

log = logging.getLogger(__name__)

_SHUTDOWN_S = 0.1
# Room for the longest password: up to 4 bytes a character, and a third more in Base64.
_MAX_HEADER_BYTES = 6 * MAX_PASSWORD_LENGTH


class WebServer:
    """`url` is set once it listens."""

    def __init__(self, settings: WebSettings, daemon: Daemon, node: str) -> None:
        self.url: str | None = None
        self._settings, self._daemon, self._node = settings, daemon, node
        self._thread = threading.Thread(target=self._serve, name="web", daemon=True)

    def start(self) -> None:
        guard, listener = Guard(self._settings), self._listen()
        self._loop = asyncio.new_event_loop()
        application = Routes(self._daemon, self._node, self._loop).application(guard)
        # The library's own log would quote a malformed request, with any password in it.
        quiet = logging.Logger("aiohttp")
        quiet.addHandler(_WithoutRequests())
        self._runner = web.AppRunner(
            application, access_log=None, logger=quiet, shutdown_timeout=_SHUTDOWN_S, max_field_size=_MAX_HEADER_BYTES
        )
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.SockSite(self._runner, listener).start())
        self._thread.start()
        address = ip_address(self._settings.host)
        host = socket.gethostname() if address.is_unspecified else f"[{address}]" if address.version == 6 else address
        self.url = f"http://{host}:{listener.getsockname()[1]}/"
        log.info("the web page is at %s", self.url)

    def stop(self, timeout_s: float) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join(timeout_s)

    def _listen(self) -> socket.socket:
        host, port = self._settings.host, self._settings.port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
        except (OSError, ValueError) as error:
            cause = os.strerror(number) if (number := getattr(error, "errno", None)) else str(error)
            raise InputError(f"the web page cannot listen on {host}, port {port}: {cause}; see [web]") from None

    def _serve(self) -> None:
        loop = self._loop
        loop.run_forever()
        loop.run_until_complete(self._runner.cleanup())
        for task in asyncio.all_tasks(loop):
            task.cancel()
            with suppress(asyncio.CancelledError):
                loop.run_until_complete(task)
        loop.close()


class _WithoutRequests(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if record.levelno >= logging.ERROR and not isinstance(error, HttpProcessingError | ConnectionError):
            log.error("the web page failed to answer a request", exc_info=error)
