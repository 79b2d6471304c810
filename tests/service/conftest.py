import secrets
import socket
import threading
import time
from contextlib import suppress

import pytest

from tests.support.waiting import wait_until


class Systemd:
    """The socket to which a Type=notify service reports."""

    def __init__(self):
        name = f"edgekde-test-{secrets.token_hex(8)}"
        self.env = {"NOTIFY_SOCKET": f"@{name}"}
        self.messages = []
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(f"\0{name}")
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def _listen(self):
        while text := self._socket.recv(4096).decode():
            self.messages.append({"at_s": time.monotonic(), **dict(line.split("=", 1) for line in text.split("\n"))})

    def said(self, field):
        return [message for message in self.messages if field in message]

    def wait_for(self, field, count=1):
        return wait_until(lambda: self.said(field)[count - 1 :], explain=lambda: repr(self.messages))[0]

    def close(self):
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RD)
        self._thread.join()
        self._socket.close()


@pytest.fixture
def systemd():
    stand_in = Systemd()
    yield stand_in
    stand_in.close()
