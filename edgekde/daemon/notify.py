"""What a Type=notify service tells systemd. Without NOTIFY_SOCKET, nothing is sent."""

import os
import socket
from contextlib import suppress


def notify(**fields: object) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    # A line break in a user's text would start a field of its own.
    lines = (f"{name}={' '.join(str(value).splitlines()):.1000}" for name, value in fields.items())
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.settimeout(1)
        abstract = address.startswith("@")
        sender.sendto("\n".join(lines).encode(errors="replace"), f"\0{address[1:]}" if abstract else address)


def watchdog_s() -> float | None:
    """How long systemd waits for WATCHDOG=1 before it restarts this process."""
    is_ours = os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
    return int(usec) / 1e6 if is_ours and (usec := os.environ.get("WATCHDOG_USEC")) else None
