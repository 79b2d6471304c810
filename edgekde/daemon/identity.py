"""The node's name, and its own folder of state."""

import fcntl
import hashlib
import logging
import os
import re
import secrets
import socket
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from edgekde.files import write_atomically
from edgekde.types import InputError

log = logging.getLogger(__name__)

# Set in the chip of a Pi or Jetson, so it differs between boards that run copies of one card.
SERIAL_NUMBER = Path("/sys/firmware/devicetree/base/serial-number")
_IDENTITY = "identity.json"
_MACHINE_ID = Path("/etc/machine-id")
_INTERFACES = Path("/sys/class/net")


class _Identity(BaseModel):
    """The host name is kept, since a container gets a new one each time that it is made."""

    version: Literal[1] = 1
    host: str = Field(pattern=r"^[a-z0-9_-]{1,40}$")
    seed: str


@dataclass
class Node:
    """No other daemon on this machine has the same name until `release`."""

    name: str
    folder: Path
    _lock_fd: int | None

    def release(self) -> None:
        if self._lock_fd is not None:
            os.close(self._lock_fd)
            self._lock_fd = None


def claim_node(name: str | None, state_dir: Path) -> Node:
    """Take the configured name, or else the board's own."""
    if name:
        if node := _claim(name, state_dir):
            return node
        raise InputError(f"node {name} is already running on this machine; stop it, or set another `node`")
    own = _board_name(state_dir)
    candidates = (own if number == 1 else f"{own}-{number}" for number in count(1))
    node = next(filter(None, (_claim(candidate, state_dir) for candidate in candidates)))
    if node.name != own:
        log.warning("%s is already running, so this is %s; set `node` for a name that lasts", own, node.name)
    return node


def find_node_folder(name: str | None, state_dir: Path) -> Path | None:
    """Where the daemon keeps its state, without claiming or making anything. None if it has never run."""
    if name:
        return state_dir / name
    try:
        return state_dir / _name_of(_Identity.model_validate_json((state_dir / _IDENTITY).read_bytes()))
    except PermissionError as error:
        raise InputError(f"{state_dir} cannot be read: {error.strerror}") from None
    except OSError, ValueError:
        return None


def _claim(name: str, state_dir: Path) -> Node | None:
    folder = state_dir / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock_fd = os.open(folder, os.O_RDONLY)
    except OSError as error:
        log.warning("cannot use %s (%s), so unsent events will not outlast a stop", str(folder), error.strerror)
        return Node(name, folder, None)
    try:
        fcntl.flock(lock_fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock_fd)
        return None
    except OSError:
        pass  # Some network file systems have no locks.
    return Node(name, folder, lock_fd)


def _board_name(state_dir: Path) -> str:
    path = state_dir / _IDENTITY
    host = re.sub(r"[^a-z0-9_-]+", "-", socket.gethostname().lower().partition(".")[0])[:40] or "edgekde"
    try:
        if not path.exists():
            write_atomically(path, _Identity(host=host, seed=secrets.token_hex(16)).model_dump_json(), replace=False)
        identity = _Identity.model_validate_json(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged; delete it for a new one"
        log.warning("cannot use %s (%s), so the node's name comes from the hardware", str(path), cause)
        addresses = sorted(_read(device.with_name("address")) for device in _INTERFACES.glob("*/device"))
        # A USB adapter may come and go, so addresses count only on a board with no serial number.
        seed = _read(SERIAL_NUMBER) or " ".join([_read(_MACHINE_ID), *addresses])
        identity = _Identity(host=host, seed=f"{seed} {state_dir.absolute()}")
    return _name_of(identity)


def _name_of(identity: _Identity) -> str:
    suffix = hashlib.sha256(f"{identity.seed} {_read(SERIAL_NUMBER)}".encode()).hexdigest()[:6]
    return f"{identity.host}-{suffix}"


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="latin-1").strip("\0\n")
    except OSError:
        return ""
