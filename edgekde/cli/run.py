"""`edgekde run`: the daemon."""

import argparse
import ctypes
import os
import platform

from edgekde.cli import health
from edgekde.cli.options import add_config_arguments, config_from, make_daemon, with_providers_tried
from edgekde.daemon.supervisor import Process

_M_ARENA_MAX = -8  # from glibc's malloc.h


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def _share_one_heap() -> None:
    """glibc gives each thread a heap, which stays as large as it ever was. With four cameras that wastes 10 MB."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def run(args: argparse.Namespace) -> int:
    _share_one_heap()
    Process(lambda: with_providers_tried(config_from(args)), make_daemon, health.address(os.getpid())).serve()
    return 0
