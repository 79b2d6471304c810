"""`edgekde run`: the daemon."""

import argparse

from edgekde.cli.options import add_config_arguments, config_from
from edgekde.daemon import Daemon
from edgekde.daemon.logs import start_logging
from edgekde.daemon.process import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    start_logging(config.log_level)
    serve(Daemon(config))
    return 0
