"""`edgekde run`: the daemon."""

import argparse
import os

from edgekde.cli import health
from edgekde.cli.options import add_config_arguments, config_from, make_daemon, with_providers_tried
from edgekde.daemon.memory import keep_memory_flat
from edgekde.daemon.supervisor import Process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def run(args: argparse.Namespace) -> int:
    keep_memory_flat()
    Process(lambda: with_providers_tried(config_from(args)), make_daemon, health.address(os.getpid())).serve()
    return 0
