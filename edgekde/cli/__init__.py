"""The `edgekde` command. Each subcommand is a module here with `add_arguments(parser)` and `run(args) -> int`."""

import argparse
import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

COMMANDS = {
    "run": "watch cameras and publish motion over MQTT",
    "events": "list the events that have been recorded",
    "scan": "list the events in a video file or image folder",
    "check": "list every fault in a config file",
    "doctor": "try the cameras and the broker, and say what to fix",
    "demo": "run on a generated scene, and show what a subscriber receives",
    "evaluate": "score masks against labelled footage",
    "bench": "time each stage on this machine",
    "health": "exit with 0 if a daemon is running and is not stuck",
}

# Pictures are small, so a pool only spins and takes memory. Each library reads its variable once, as it loads.
_THREAD_POOLS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse repeats misplaced arguments, and a camera's address may hold its password.
        super().error(re.sub(r"://.*@", "://***@", message))


class _Version(argparse.Action):
    def __call__(self, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"edgekde {version('edgekde')}")
        sys.exit(0)


def main(argv: Sequence[str] | None = None) -> int:
    for variable in _THREAD_POOLS:
        os.environ[variable] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A camera's name need not fit the locale.
    argv = sys.argv[1:] if argv is None else argv
    # A container's first process ignores SIGTERM unless it has a handler. For the daemon, a stop is no failure.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(0 if "run" in argv[:1] else 128 + number))
    try:
        return _dispatch(_parse(argv))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="edgekde", description="Turns a camera into a motion sensor that publishes over MQTT.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if argv and argv[0] == name:
            module = import_module(f"edgekde.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser.parse_args(argv or ["--help"])


def _dispatch(args: argparse.Namespace) -> int:
    try:
        status: int = args.run_command(args)
        sys.stdout.flush()
    except ValueError as error:
        # Not loaded sooner, since a health check would spend most of its time on them.
        from edgekde.config import ConfigError
        from edgekde.types import InputError

        if not isinstance(error, InputError):
            raise
        for fault in error.faults if isinstance(error, ConfigError) else [error]:
            print(f"edgekde: {fault}", file=sys.stderr)
        # Its own status lets a service manager tell that a restart will not help.
        return os.EX_CONFIG if isinstance(error, ConfigError) else 1
    return status
