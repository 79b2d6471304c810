"""`edgekde health`: asks running daemons whether their loops turn. It runs often, so it loads no library."""

import argparse
import re
import socket
from pathlib import Path

# As long as the unit's watchdog: looking up the broker's name can take a minute when no name server answers.
STALLED_S = 90.0
_ANSWER_S = 3.0
_SOCKETS = Path("/proc/net/unix")


def address(pid: int) -> str:
    """An abstract socket, which needs no file. Containers on the host's network share these, and process ids too."""
    return f"\0{_prefix()}{pid}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pid", type=int, help="ask only this process (default: all on this machine or container)")
    parser.add_argument(
        "--stalled-s",
        type=float,
        default=STALLED_S,
        metavar="N",
        help="fail if a loop has stood still for longer (default: %(default)g)",
    )


def run(args: argparse.Namespace) -> int:
    pids = _running() if args.pid is None else [args.pid]
    if not pids:
        print("unhealthy: no daemon is running")
    troubles = {pid: _trouble(pid, args.stalled_s) for pid in pids}
    for pid, trouble in troubles.items():
        print(f"unhealthy: process {pid} {trouble}" if trouble else f"healthy: process {pid}")
    return int(not pids or any(troubles.values()))


def _prefix() -> str:
    return f"edgekde-health/{Path('/proc/self/ns/pid').stat().st_ino}/"


def _running() -> list[int]:
    return sorted(set(map(int, re.findall(f" @{_prefix()}([0-9]+)$", _SOCKETS.read_text("latin-1"), re.MULTILINE))))


def _trouble(pid: int, limit_s: float) -> str | None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_ANSWER_S)
        try:
            connection.connect(address(pid))
            stalled_s = float(connection.recv(64))
        except ConnectionRefusedError:
            return "is not a running daemon"
        except OSError, ValueError:
            return "does not answer"
    return None if stalled_s <= limit_s else f"has a loop that has stood still for {stalled_s:g} s"
